// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A state as a file.

use house_model::{Account, Kind, Service, State};
use serde_json::{Map, Value, json};

use crate::grammar::{self, Key, ROLE, ROOT, SANDBOX, Shape};
use crate::yaml::{self, Doc};

/// `state` as a file that plans no step against it. Keys that have their default are left out.
pub fn export(state: &State) -> String {
    export_with_comments(state, |_| None)
}

/// Like [`export`], with a comment above each key for which `comment` returns one. It is given the
/// key's path, such as `["services", "notes", "roles"]`.
pub fn export_with_comments(state: &State, comment: impl Fn(&[&str]) -> Option<String>) -> String {
    fragment(&content(state), &comment)
}

/// The file's keys for `state`.
pub(crate) fn content(state: &State) -> Map<String, Value> {
    let services: Map<_, _> = state.services.values().map(service).collect();
    let accounts: Map<_, _> = state.accounts.values().map(account).collect();
    let mut content = Map::from_iter([("services".to_owned(), services.into())]);
    if !accounts.is_empty() {
        content.insert("service_accounts".to_owned(), accounts.into());
    }
    content
}

/// Any of the file's keys, in the grammar's order.
pub(crate) fn fragment(
    content: &Map<String, Value>,
    comment: &dyn Fn(&[&str]) -> Option<String>,
) -> String {
    yaml::write(&record(content, ROOT.iter()), comment)
}

fn service(service: &Service) -> (String, Value) {
    let blank = Kind::named(service.kind.name()).unwrap_or_default();
    let required = blank.required_keys();
    let defaults = Service::new(&service.slug, blank).create_args();
    let mut fields = service.create_args();
    fields.retain(|key, value| {
        let is_kind = key == "kind" && service.kind != Kind::Tunnel;
        is_kind || required.contains(&key.as_str()) || defaults.get(key) != Some(value)
    });
    if service.archived {
        fields.insert("archived".to_owned(), true.into());
    }
    (service.slug.clone(), fields.into())
}

fn account(account: &Account) -> (String, Value) {
    let fields = [
        (account.name != account.slug).then(|| ("name", json!(account.name))),
        (!account.description.is_empty()).then(|| ("description", json!(account.description))),
        (!account.grants.is_empty()).then(|| ("grants", json!(account.grants))),
    ];
    (account.slug.clone(), fields.into_iter().flatten().collect())
}

/// Puts the keys of records in the grammar's order.
fn ordered(value: &Value, shape: Shape) -> Doc<'_> {
    let Value::Object(fields) = value else { return Doc::Json(value) };
    Doc::Mapping(match shape {
        Shape::Named(shape) => {
            fields.iter().map(|(name, value)| (name.as_str(), ordered(value, *shape))).collect()
        }
        Shape::Record(keys) => record(fields, keys.iter()),
        Shape::Sandbox => record(fields, SANDBOX.iter()),
        Shape::Service => {
            let kind = fields.get("kind").and_then(Value::as_str).and_then(grammar::Kind::named);
            match kind {
                Some(kind) => record(fields, kind.all_keys()),
                // It is a tunnel, or else the roles and shell rules to merge into some service.
                None => {
                    record(fields, grammar::TUNNEL.all_keys().chain(grammar::PROCESS_KIND.keys))
                }
            }
        }
        Shape::Role
            if ["except", "entities", "when", "limit"]
                .iter()
                .any(|key| fields.contains_key(*key)) =>
        {
            record(fields, ROLE.iter())
        }
        _ => return Doc::Json(value),
    })
}

pub(crate) fn record(
    fields: &Map<String, Value>,
    keys: impl Iterator<Item = &'static Key>,
) -> Vec<(&str, Doc<'_>)> {
    keys.filter_map(|key| Some((key.name, ordered(fields.get(key.name)?, key.shape)))).collect()
}
