// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Restates one subschema's keywords in the form that its dialect has for them.

use mcp_catalog::Object;
use serde_json::{Value, json};

use super::walk::{LISTED, NAMED, SINGLE};

/// OpenAPI 3.0 allows null with `nullable: true`, which JSON Schema would ignore.
pub(super) fn restate_nullable(keywords: &mut Object) {
    if keywords.get("nullable") != Some(&Value::Bool(true)) {
        return;
    }
    keywords.remove("nullable");
    if let Some(name @ Value::String(_)) = keywords.get_mut("type") {
        *name = json!([name.take()]);
    }
    for (keyword, null) in [("type", json!("null")), ("enum", Value::Null)] {
        if let Some(Value::Array(list)) = keywords.get_mut(keyword)
            && !list.contains(&null)
        {
            list.push(null);
        }
    }
    let others = ["$ref", "allOf", "anyOf", "const", "oneOf"];
    let others: Object = others.into_iter().filter_map(|key| keywords.remove_entry(key)).collect();
    if !others.is_empty() {
        keywords.insert("anyOf".to_owned(), json!([others, {"type": "null"}]));
    }
}

/// Mends the forms of other drafts and languages.
pub(super) fn restate(keywords: &mut Object, dialect: &str) {
    keywords.retain(|keyword, value| match (keyword.as_str(), &*value) {
        ("const" | "default", _) => true,
        (_, Value::Null) | ("required", Value::Bool(_)) => false,
        _ => true,
    });
    restate_type(keywords);
    restate_required(keywords);
    if !dialect.contains("draft-04") {
        restate_exclusive(keywords, "exclusiveMinimum", "minimum");
        restate_exclusive(keywords, "exclusiveMaximum", "maximum");
    }
    if dialect.contains("2020-12") && keywords.get("items").is_some_and(Value::is_array) {
        rename(keywords, "items", "prefixItems");
        rename(keywords, "additionalItems", "items");
    }
    keywords.retain(|keyword, value| restate_subschemas(keyword, value));
}

/// Whether a `type` says that an object will do.
pub(super) fn allows_object(name: &Value) -> bool {
    match name {
        Value::Array(names) => names.iter().any(allows_object),
        name => name.as_str().and_then(type_named) == Some("object"),
    }
}

pub(super) fn rename(keywords: &mut Object, old: &str, new: &str) {
    if let Some(value) = keywords.remove(old) {
        keywords.insert(new.to_owned(), value);
    }
}

fn type_named(name: &str) -> Option<&'static str> {
    Some(match name.to_ascii_lowercase().as_str() {
        "string" | "str" => "string",
        "integer" | "int" | "long" => "integer",
        "number" | "float" | "double" => "number",
        "boolean" | "bool" => "boolean",
        "array" | "list" => "array",
        "object" | "dict" => "object",
        "null" | "none" => "null",
        _ => return None,
    })
}

fn restate_type(keywords: &mut Object) {
    let restate = |name: &mut Value| {
        if let Some(known) = name.as_str().and_then(type_named) {
            *name = known.into();
        }
    };
    match keywords.get_mut("type") {
        Some(Value::Array(names)) => {
            names.iter_mut().for_each(restate);
            keep_each_name_once(names);
        }
        Some(name) => restate(name),
        None => {}
    }
}

/// Draft 3 says `required: true` on the property itself.
fn restate_required(keywords: &mut Object) {
    let mut names = match keywords.remove("required") {
        Some(Value::Array(names)) => names,
        other => Vec::from_iter(other),
    };
    let properties = keywords.get("properties").and_then(Value::as_object).into_iter().flatten();
    let marked = properties.filter(|(_, it)| it.get("required") == Some(&Value::Bool(true)));
    names.extend(marked.map(|(name, _)| name.as_str().into()));
    keep_each_name_once(&mut names);
    if !names.is_empty() {
        keywords.insert("required".to_owned(), names.into());
    }
}

fn keep_each_name_once(names: &mut Vec<Value>) {
    let mut seen = std::collections::HashSet::new();
    names.retain(|name| name.as_str().is_some_and(|name| seen.insert(name.to_owned())));
}

/// Draft 4 has a flag beside the bound, where later ones have a bound of another name.
fn restate_exclusive(keywords: &mut Object, exclusive: &str, inclusive: &str) {
    let Some(&Value::Bool(is_exclusive)) = keywords.get(exclusive) else { return };
    keywords.remove(exclusive);
    if is_exclusive {
        rename(keywords, inclusive, exclusive);
    }
}

/// Makes a schema of whatever stands in the place of one. Returns `false` for a keyword that holds
/// none, such as the `[]` that PHP writes for an empty object.
fn restate_subschemas(keyword: &str, value: &mut Value) -> bool {
    let restate = |schema: &mut Value| match schema {
        Value::Object(_) | Value::Bool(_) => {}
        Value::String(name) => *schema = json!({"type": name}),
        _ => *schema = json!({}),
    };
    match value {
        Value::Object(named) if NAMED.contains(&keyword) => named.values_mut().for_each(restate),
        Value::Array(list)
            if !list.is_empty() && (LISTED.contains(&keyword) || keyword == "items") =>
        {
            list.iter_mut().for_each(restate);
        }
        _ if NAMED.contains(&keyword) || LISTED.contains(&keyword) => return false,
        schema if SINGLE.contains(&keyword) => restate(schema),
        _ => {}
    }
    true
}
