// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Mends the entries of a list where what the server meant is plain.
//!
//! Most clients never compile a schema, so servers ship ones that do not compile. And a client that
//! does check an entry's fields discards the whole list over one, with every other server's entries
//! if it came through a proxy.

use mcp_catalog::{Object, Schema, SpecError, ToolSpec};
use serde_json::{Value, json};

/// Fields of an entry that may be absent, but not null.
const OPTIONAL: [&str; 10] = [
    "_meta",
    "annotations",
    "arguments",
    "description",
    "execution",
    "icons",
    "mimeType",
    "required",
    "size",
    "title",
];

/// Keywords whose value is a schema, or a list of them.
const NESTED: [&str; 13] = [
    "additionalItems",
    "additionalProperties",
    "allOf",
    "anyOf",
    "contains",
    "else",
    "if",
    "items",
    "not",
    "oneOf",
    "prefixItems",
    "propertyNames",
    "then",
];

/// Keywords whose value is a schema for each name.
const NAMED: [&str; 4] = ["$defs", "definitions", "patternProperties", "properties"];

/// Removes the nulls that stand for absent fields.
pub(crate) fn entry(fields: &mut Object) {
    fields.retain(|key, value| !(value.is_null() && OPTIONAL.contains(&key.as_str())));
    if let Some(Value::Object(annotations)) = fields.get_mut("annotations") {
        annotations.retain(|_, value| !value.is_null());
    }
    if let Some(Value::Array(arguments)) = fields.get_mut("arguments") {
        arguments.iter_mut().filter_map(Value::as_object_mut).for_each(entry);
    }
}

/// Reads a tool. A schema is changed only if it cannot be used as it is.
pub(crate) fn tool(mut fields: Object) -> Result<ToolSpec, SpecError> {
    ToolSpec::try_from(fields.clone()).or_else(|_| {
        let input = fields.entry("inputSchema").or_insert(Value::Null);
        if input.is_null() {
            *input = json!({});
        }
        if let Value::Object(root) = input {
            root.entry("type").or_insert_with(|| "object".into());
        }
        for key in ["inputSchema", "outputSchema"] {
            if let Some(root) = fields.get_mut(key).filter(|root| !compiles(root)) {
                let dialect = root.get("$schema").and_then(Value::as_str).map(str::to_owned);
                schema(root, dialect.as_deref().unwrap_or("2020-12"));
            }
        }
        ToolSpec::try_from(fields)
    })
}

fn compiles(schema: &Value) -> bool {
    Schema::new(schema.clone()).is_ok()
}

fn schema(value: &mut Value, dialect: &str) {
    let keywords = match value {
        Value::Object(keywords) => keywords,
        Value::Array(list) => return list.iter_mut().for_each(|item| schema(item, dialect)),
        _ => return,
    };
    keywords.retain(|keyword, value| match (keyword.as_str(), &*value) {
        ("const" | "default", _) => true,
        (_, Value::Null) | ("required", Value::Bool(_)) => false,
        // PHP writes an empty object so.
        ("properties", Value::Array(list)) => !list.is_empty(),
        // In the syntax of the server's own language, and so left for it to check.
        ("pattern", Value::String(_)) => compiles(&json!({"pattern": value})),
        _ => true,
    });
    list_required(keywords);
    if !dialect.contains("draft-04") {
        restate_exclusive(keywords, "exclusiveMinimum", "minimum");
        restate_exclusive(keywords, "exclusiveMaximum", "maximum");
    }
    if dialect.contains("2020-12") && keywords.get("items").is_some_and(Value::is_array) {
        rename(keywords, "items", "prefixItems");
        rename(keywords, "additionalItems", "items");
    }
    for (keyword, value) in keywords {
        match value {
            Value::Object(named) if NAMED.contains(&keyword.as_str()) => {
                named.values_mut().for_each(|value| schema(value, dialect));
            }
            nested if NESTED.contains(&keyword.as_str()) => schema(nested, dialect),
            _ => {}
        }
    }
}

/// Draft 3 says `required: true` on the property itself.
fn list_required(keywords: &mut Object) {
    let properties = keywords.get("properties").and_then(Value::as_object).into_iter().flatten();
    let marked: Vec<Value> = properties
        .filter(|(_, property)| property.get("required") == Some(&Value::Bool(true)))
        .map(|(name, _)| name.as_str().into())
        .collect();
    for name in marked {
        if let Value::Array(required) = keywords.entry("required").or_insert_with(|| json!([]))
            && !required.contains(&name)
        {
            required.push(name);
        }
    }
}

/// Draft 4 has a flag beside the bound, where later ones have a bound of another name.
fn restate_exclusive(keywords: &mut Object, exclusive: &str, inclusive: &str) {
    let Some(&Value::Bool(is_exclusive)) = keywords.get(exclusive) else { return };
    keywords.remove(exclusive);
    if is_exclusive {
        rename(keywords, inclusive, exclusive);
    }
}

fn rename(keywords: &mut Object, old: &str, new: &str) {
    if let Some(value) = keywords.remove(old) {
        keywords.insert(new.to_owned(), value);
    }
}
