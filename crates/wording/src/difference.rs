// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Where two versions of a JSON value differ.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::Shown;

/// One place at which two values differ.
#[derive(Clone, Debug)]
pub struct Difference {
    /// The keys that lead to it, joined by dots and safe to print. Empty for the value as a whole.
    pub path: String,
    /// What was there, if anything was.
    pub before: Option<Shown>,
    /// What is there now, if anything is.
    pub after: Option<Shown>,
}

/// Each place at which `after` differs from `before`, whole. With no `before`, each of its keys.
pub fn differences(before: Option<&Value>, after: &Value) -> Vec<Difference> {
    let nothing = after.is_object().then(|| Value::Object(serde_json::Map::new()));
    let mut found = Vec::new();
    compare("", before.or(nothing.as_ref()), Some(after), &mut found);
    found
}

fn compare(path: &str, before: Option<&Value>, after: Option<&Value>, found: &mut Vec<Difference>) {
    if let (Some(Value::Object(before)), Some(Value::Object(after))) = (before, after) {
        for key in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
            let separator = if path.is_empty() { "" } else { "." };
            let path = format!("{path}{separator}{}", Shown::name(key).text());
            compare(&path, before.get(key), after.get(key), found);
        }
    } else if before != after {
        let (before, after) = (before.map(Shown::json), after.map(Shown::json));
        found.push(Difference { path: path.to_owned(), before, after });
    }
}
