// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The keys of an entry that its service has no place for.

use serde_json::Value;

/// The dotted path of each value in `fields` that neither is in `used` nor lies under one that is.
pub(super) fn keys(fields: &Value, used: &[String]) -> Vec<String> {
    let mut dropped = Vec::new();
    collect(fields, "", used, &mut dropped);
    dropped
}

fn collect(fields: &Value, prefix: &str, used: &[String], dropped: &mut Vec<String>) {
    for (key, value) in fields.as_object().into_iter().flatten() {
        let path = format!("{prefix}{key}");
        let inner = format!("{path}.");
        let is_empty = value.is_null()
            || value.as_array().is_some_and(Vec::is_empty)
            || value.as_object().is_some_and(|table| table.is_empty());
        if is_empty || used.contains(&path) {
            continue;
        }
        if value.is_object() && used.iter().any(|used| used.starts_with(&inner)) {
            collect(value, &inner, used, dropped);
        } else {
            dropped.push(path);
        }
    }
}
