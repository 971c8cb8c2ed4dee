// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Taking out of Home Assistant's data what an agent must not see.

use serde_json::Value;

use super::HouseSettings;
use super::entity::is_entity_id;

/// Parts of the keys of credentials, of pictures, whose URLs need no login, and of positions.
const PRIVATE_KEYS: &[&str] = &[
    "token",
    "password",
    "passcode",
    "passphrase",
    "secret",
    "credential",
    "apikey",
    "api_key",
    "private_key",
    "entity_picture",
    "thumbnail",
    "latitude",
    "longitude",
];
const PRIVATE_EXACT_KEYS: &[&str] = &["code", "pin", "key", "psk", "gps", "user_id"];
/// Parts of the names of query parameters that make a URL work without a login.
const SIGNING_PARAMETERS: &[&str] = &["token", "sig", "auth", "key", "secret", "pass", "pwd"];
/// Parts of the keys whose values name entities.
const ENTITY_KEYS: &[&str] = &["entit", "member", "person", "tracker"];

/// Removes secrets at any depth, and the ids of entities that are not listed.
pub(super) fn strip(value: &mut Value, settings: &HouseSettings) {
    keep(value, "", settings);
}

/// Whether `text` holds a URL with a login or a signature in it.
pub(super) fn is_signed(text: &str) -> bool {
    let has_login = text.split("://").skip(1).any(|rest| {
        rest.split(['/', '?', ' ']).next().is_some_and(|authority| authority.contains('@'))
    });
    let query = text.split_once('?').map_or("", |(_, query)| query).to_lowercase();
    let mut names = query.split(['&', '?', ';']).filter_map(|pair| Some(pair.split_once('=')?.0));
    has_login || names.any(|name| SIGNING_PARAMETERS.iter().any(|part| name.contains(part)))
}

/// Strips what is inside `value`, and says whether `value` itself may stay.
fn keep(value: &mut Value, key: &str, settings: &HouseSettings) -> bool {
    match value {
        Value::String(text) => {
            let names_entity =
                ENTITY_KEYS.iter().any(|part| key.contains(part)) && is_entity_id(text);
            return !is_signed(text) && (!names_entity || settings.lists(text));
        }
        Value::Array(items) => items.retain_mut(|item| keep(item, key, settings)),
        Value::Object(fields) => {
            fields.retain(|key, value| !is_private(key) && keep(value, key, settings))
        }
        _ => {}
    }
    true
}

fn is_private(key: &str) -> bool {
    let key = key.to_lowercase();
    // A service's response is keyed by entity id, which may hold any word.
    !is_entity_id(&key)
        && (PRIVATE_EXACT_KEYS.contains(&key.as_str())
            || PRIVATE_KEYS.iter().any(|part| key.contains(part)))
}
