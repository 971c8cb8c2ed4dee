// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Old and new values, a line for each leaf that differs.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

use super::steps::Sign;
use crate::output::style;

const HIDDEN: &str = "(hidden)";

type Leaves<'a> = BTreeMap<Vec<&'a str>, &'a Value>;

pub(super) fn compare(old: &Map<String, Value>, new: &Map<String, Value>) -> Vec<String> {
    let [old, new] = [old, new].map(|fields| {
        let mut leaves = Leaves::new();
        collect(&[], fields, &mut leaves);
        leaves
    });
    let paths: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    let line = |path: &Vec<&str>| {
        let show = |value| shown(path, value);
        let (sign, values) = match (old.get(path), new.get(path)) {
            (Some(old), Some(new)) if old != new => {
                (Sign::Change, format!("{} -> {}", show(old), show(new)))
            }
            (None, Some(new)) => (Sign::Add, show(new)),
            (Some(old), None) => (Sign::Remove, show(old)),
            _ => return None,
        };
        Some(format!("{} {}", sign.mark(), style::plain(format!("{} = {values}", path.join(".")))))
    };
    paths.into_iter().filter_map(line).collect()
}

fn collect<'a>(parent: &[&'a str], fields: &'a Map<String, Value>, leaves: &mut Leaves<'a>) {
    for (key, value) in fields {
        let path = [parent, &[key.as_str()]].concat();
        match (path.as_slice(), value) {
            // A bare list and `{tools: …}` are one role, and an empty family is none.
            (["roles", _, _], Value::Array(patterns)) if patterns.is_empty() => {}
            (["roles", _, "tools"], _) => drop(leaves.insert(parent.to_vec(), value)),
            // A parameter's schema reads best whole, and an empty `shell` still adds a tool.
            (["tools", _, "params", _], _) => drop(leaves.insert(path, value)),
            (_, Value::Object(inner)) if !inner.is_empty() || key != "shell" => {
                collect(&path, inner, leaves);
            }
            _ => drop(leaves.insert(path, value)),
        }
    }
}

/// A plan ends up in scrollback and CI logs, so the usual hiding places of a secret stay hidden.
fn shown(path: &[&str], value: &Value) -> String {
    match (path, value) {
        (["env", _], Value::String(text)) if !house_tools::env::is_reference(text) => HIDDEN.into(),
        (["endpoint" | "url"], Value::String(url)) => Value::from(without_secrets(url)).to_string(),
        _ => spaced(value),
    }
}

fn without_secrets(url: &str) -> String {
    let (address, query) = url.split_once('?').map_or((url, None), |(a, query)| (a, Some(query)));
    let (scheme, rest) = address.split_once("://").unwrap_or_default();
    // Parsers end the host at either slash, and the host that is shown must be the one they read.
    let host_end = rest.find(['/', '\\', '#']).unwrap_or(rest.len());
    let mut shown = match rest.split_at(host_end).0.rfind('@') {
        Some(at) => format!("{scheme}://{HIDDEN}{}", rest.split_at(at).1),
        None => address.to_owned(),
    };
    shown.extend(query.map(|_| format!("?{HIDDEN}")));
    shown
}

/// JSON on one line, with room to breathe.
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
