// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Where a schema has subschemas.

use mcp_catalog::Object;
use serde_json::Value;

/// Keywords whose value is a schema. Before 2020-12, that of `items` may be a list of them.
pub(super) const SINGLE: [&str; 11] = [
    "additionalItems",
    "additionalProperties",
    "contains",
    "else",
    "if",
    "items",
    "not",
    "propertyNames",
    "then",
    "unevaluatedItems",
    "unevaluatedProperties",
];

/// Keywords whose value is a list of schemas.
pub(super) const LISTED: [&str; 4] = ["allOf", "anyOf", "oneOf", "prefixItems"];

/// Keywords whose value is a schema for each name.
pub(super) const NAMED: [&str; 5] =
    ["$defs", "definitions", "dependentSchemas", "patternProperties", "properties"];

pub(super) fn holds_schemas(keyword: &str) -> bool {
    SINGLE.contains(&keyword) || LISTED.contains(&keyword) || NAMED.contains(&keyword)
}

/// Has `change` see the keywords of `schema`, and then those of each subschema that it has left.
/// The parser has bounded the depth.
pub(super) fn each_subschema(schema: &mut Value, change: &mut impl FnMut(&mut Object)) {
    let Value::Object(keywords) = schema else { return };
    change(keywords);
    for (keyword, value) in keywords.iter_mut().filter(|(keyword, _)| holds_schemas(keyword)) {
        match value {
            Value::Object(named) if NAMED.contains(&keyword.as_str()) => {
                named.values_mut().for_each(|schema| each_subschema(schema, change));
            }
            Value::Array(list) => list.iter_mut().for_each(|schema| each_subschema(schema, change)),
            schema => each_subschema(schema, change),
        }
    }
}
