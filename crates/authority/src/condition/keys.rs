// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Finding an argument that `when` does not name.

use icu_normalizer::ComposingNormalizerBorrowed;
use serde_json::{Map, Value};

/// In `when`, the keys that are not named.
pub(super) const OTHERS: &str = "*";

/// How much of a key is repeated in a message.
const SHOWN_KEY_BYTES: usize = 64;

/// The dotted path of the first key that must not be in `fields`. `named` holds the keys of `when`
/// from this depth on, and `others_pass` says that a `*` stands further up.
pub(super) fn first_unnamed(
    fields: &Map<String, Value>,
    named: &[&str],
    others_pass: bool,
) -> Option<String> {
    let others_pass = others_pass || named.contains(&OTHERS);
    for (key, value) in fields {
        let shown = || key.get(..key.floor_char_boundary(SHOWN_KEY_BYTES)).unwrap_or_default();
        let deeper: Vec<_> = named.iter().filter_map(|path| after(path, key)).collect();
        if !deeper.is_empty() {
            if let Some(inner) = first_unnamed_in(value, &deeper, others_pass) {
                return Some(format!("{}.{inner}", shown()));
            }
        } else if !named.contains(&key.as_str()) && (!others_pass || resembles(key, named)) {
            return Some(shown().to_owned());
        }
    }
    None
}

fn first_unnamed_in(value: &Value, named: &[&str], others_pass: bool) -> Option<String> {
    match value {
        Value::Object(fields) => first_unnamed(fields, named, others_pass),
        Value::Array(items) => {
            items.iter().find_map(|item| first_unnamed_in(item, named, others_pass))
        }
        _ => None,
    }
}

/// The rest of `path`, if it leads through `key`.
fn after<'a>(path: &'a str, key: &str) -> Option<&'a str> {
    path.strip_prefix(key)?.strip_prefix('.')
}

/// Whether a server could take `key` for a named one, or for a way into a named one. Go's JSON
/// reader, for one, matches keys without regard to case, and reads `ſ` as `s`.
fn resembles(key: &str, named: &[&str]) -> bool {
    let key = fold(key);
    named.iter().filter(|path| **path != OTHERS).any(|path| {
        let path = fold(path);
        path == key || after(&path, &key).is_some() || after(&key, &path).is_some()
    })
}

fn fold(key: &str) -> String {
    /// Lowercasing `İ` leaves this after the `i`.
    const DOT_ABOVE: char = '\u{307}';
    if key.is_ascii() {
        return key.to_ascii_lowercase();
    }
    let plain = ComposingNormalizerBorrowed::new_nfkc().normalize(key);
    plain.to_lowercase().to_uppercase().to_lowercase().replace(DOT_ABOVE, "")
}
