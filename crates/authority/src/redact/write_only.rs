// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Finding the values that a JSON Schema marks `writeOnly`.
//!
//! Nothing is validated here: a value is hidden if any branch that could describe it is marked.

use std::collections::HashSet;
use std::ptr;

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::hide;

pub(super) fn appears_in(schema: &Value) -> bool {
    match schema {
        Value::Object(fields) => is_marked(schema) || fields.values().any(appears_in),
        Value::Array(items) => items.iter().any(appears_in),
        _ => false,
    }
}

pub(super) fn hide_marked(value: &mut Value, root: &Value, hidden: &mut Vec<String>) {
    let mut pending = vec![(value, vec![root])];
    while let Some((value, schemas)) = pending.pop() {
        // A reference that cannot be followed might lead to a mark.
        let Some(schemas) = expand(schemas, root).filter(|all| !all.iter().any(|s| is_marked(s)))
        else {
            hide(value, hidden);
            continue;
        };
        match value {
            _ if schemas.is_empty() => {}
            Value::Object(fields) => pending.extend(fields.iter_mut().map(|(key, field)| {
                (field, schemas.iter().flat_map(|schema| of_field(schema, key)).collect())
            })),
            Value::Array(items) => {
                pending.extend(items.iter_mut().enumerate().map(|(at, item)| {
                    (item, schemas.iter().flat_map(|schema| of_item(schema, at)).collect())
                }))
            }
            _ => {}
        }
    }
}

fn is_marked(schema: &Value) -> bool {
    schema.get("writeOnly") == Some(&Value::Bool(true))
}

/// `pending` and every schema that they apply to the same value, each once, so cycles end.
fn expand<'a>(mut pending: Vec<&'a Value>, root: &'a Value) -> Option<Vec<&'a Value>> {
    let mut seen = HashSet::new();
    let mut schemas = Vec::new();
    while let Some(schema) = pending.pop() {
        let Value::Object(keywords) = schema else { continue };
        if !seen.insert(ptr::from_ref(schema)) {
            continue;
        }
        schemas.push(schema);
        for (keyword, operand) in keywords {
            match (keyword.as_str(), operand) {
                ("allOf" | "anyOf" | "oneOf", Value::Array(branches)) => pending.extend(branches),
                ("if" | "then" | "else", _) => pending.push(operand),
                ("dependentSchemas" | "dependencies", Value::Object(branches)) => {
                    pending.extend(branches.values());
                }
                ("$ref" | "$dynamicRef" | "$recursiveRef", Value::String(target)) => {
                    let pointer =
                        percent_decode_str(target.strip_prefix('#')?).decode_utf8().ok()?;
                    pending.push(root.pointer(&pointer)?);
                }
                _ => {}
            }
        }
    }
    Some(schemas)
}

fn of_field<'a>(schema: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    let named = schema.get("properties").and_then(|properties| properties.get(key));
    let own = named
        .or_else(|| schema.get("additionalProperties"))
        .or_else(|| schema.get("unevaluatedProperties"));
    // Their patterns are not evaluated: too much is hidden rather than too little.
    let patterned = schema.get("patternProperties").and_then(Value::as_object);
    own.into_iter().chain(patterned.into_iter().flat_map(|patterns| patterns.values()))
}

fn of_item(schema: &Value, index: usize) -> impl Iterator<Item = &Value> {
    let positional = ["prefixItems", "items"].into_iter().find_map(|k| schema.get(k)?.get(index));
    let own = positional.or_else(|| {
        ["items", "additionalItems", "unevaluatedItems"]
            .into_iter()
            .find_map(|keyword| schema.get(keyword).filter(|rest| rest.is_object()))
    });
    own.into_iter().chain(schema.get("contains"))
}
