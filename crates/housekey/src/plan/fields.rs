// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Old and new values, a line for each leaf that differs.

use std::collections::{BTreeMap, BTreeSet};

use house_model::hide_secrets;
use serde_json::{Map, Value};

use super::steps::Sign;
use crate::output::style;

const HIDDEN: &str = "(hidden)";

type Leaves<'a> = BTreeMap<Vec<&'a str>, &'a Value>;

/// A plan ends up in scrollback and CI logs, so secrets are hidden. They are compared first, so
/// that a change in one still gets its line.
pub(super) fn compare(old: &Map<String, Value>, new: &Map<String, Value>) -> Vec<String> {
    let (old_hidden, new_hidden) = (hide_secrets(old, HIDDEN), hide_secrets(new, HIDDEN));
    let (old_shown, new_shown) = (leaves(&old_hidden), leaves(&new_hidden));
    let (old, new) = (leaves(old), leaves(new));
    let paths: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    let mut lines = Vec::new();
    for path in paths {
        if old.get(path) == new.get(path) {
            continue;
        }
        let (sign, values) = match (old_shown.get(path), new_shown.get(path)) {
            (Some(old), Some(new)) => (Sign::Change, format!("{} -> {}", show(old), show(new))),
            (None, Some(new)) => (Sign::Add, show(new)),
            (Some(old), None) => (Sign::Remove, show(old)),
            (None, None) => continue,
        };
        let text = style::plain(format!("{} = {values}", path.join(".")));
        lines.push(format!("{} {text}", sign.mark()));
    }
    lines
}

fn leaves(fields: &Map<String, Value>) -> Leaves<'_> {
    let mut leaves = Leaves::new();
    collect(&[], fields, &mut leaves);
    leaves
}

fn collect<'a>(parent: &[&'a str], fields: &'a Map<String, Value>, leaves: &mut Leaves<'a>) {
    for (key, value) in fields {
        let path = [parent, &[key.as_str()]].concat();
        let leaf = match (path.as_slice(), value) {
            // An empty list of a role's prompts or resources means the same as no list.
            (["roles", _, _], Value::Array(patterns)) if patterns.is_empty() => continue,
            // A bare list and `{tools: …}` are two spellings of one role.
            (["roles", _, "tools"], _) => parent.to_vec(),
            // A parameter's schema reads best whole, and so do an argument's tests.
            (["tools", _, "params", _] | ["roles", _, "when", _], _) => path,
            // An empty `shell` still adds a tool, and an empty `when` allows no arguments.
            (["shell"] | ["roles", _, "when"], Value::Object(inner)) if inner.is_empty() => path,
            (_, Value::Object(inner)) => {
                collect(&path, inner, leaves);
                continue;
            }
            _ => path,
        };
        leaves.insert(leaf, value);
    }
}

fn show(value: &Value) -> String {
    if value == HIDDEN { HIDDEN.to_owned() } else { spaced(value) }
}

/// JSON on one line, with a space after each comma and colon.
fn spaced(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(spaced)).join(", ")),
        Value::Object(fields) => {
            let entries = fields.iter().map(|(key, value)| format!("{key}: {}", spaced(value)));
            format!("{{{}}}", Vec::from_iter(entries).join(", "))
        }
        _ => value.to_string(),
    }
}
