// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Mends the entries of a list where what the server meant is plain.
//!
//! Most clients never compile a schema, so servers ship ones that do not compile. And a client that
//! does check an entry's fields discards the whole list over one, with every other server's entries
//! if it came through a proxy.

mod keywords;
mod unchecked;
mod walk;

use mcp_catalog::internal::ToolReader;
use mcp_catalog::{Object, Schema, SpecError, ToolSpec};
use serde_json::{Value, json};

use self::walk::each_subschema;

const SCHEMAS: [&str; 2] = ["inputSchema", "outputSchema"];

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

/// Reads a tool. Except for `nullable`, a schema is changed only if it cannot be used as it is.
pub(crate) fn tool(mut fields: Object, reader: &mut ToolReader) -> Result<ToolSpec, SpecError> {
    for key in SCHEMAS {
        if let Some(root @ Value::Object(_)) = fields.get_mut(key) {
            // Neither arguments nor, for most clients, structured content can be null as a whole.
            root.as_object_mut().and_then(|keywords| keywords.remove("nullable"));
            each_subschema(root, &mut keywords::restate_nullable);
        }
    }
    reader.read(fields.clone()).or_else(|_| {
        fields.retain(|key, value| !SCHEMAS.contains(&key.as_str()) || value.is_object());
        if let Value::Object(root) = fields.entry("inputSchema").or_insert_with(|| json!({}))
            && root.get("type").is_none_or(|name| name.is_null() || keywords::allows_object(name))
        {
            root.insert("type".to_owned(), "object".into());
        }
        for key in SCHEMAS {
            if let Some(root) = fields.get_mut(key).filter(|root| !compiles(root)) {
                schema(root);
            }
        }
        reader.read(fields)
    })
}

fn compiles(schema: &Value) -> bool {
    Schema::new(schema.clone()).is_ok()
}

/// Changes no more than it takes to make `root` compile.
fn schema(root: &mut Value) {
    if let Value::Object(keywords) = root {
        keywords
            .retain(|keyword, value| keyword != "$schema" || compiles(&json!({keyword: value})));
    }
    let dialect = root.get("$schema").and_then(Value::as_str).unwrap_or("2020-12").to_owned();
    each_subschema(root, &mut |subschema| keywords::restate(subschema, &dialect));
    if !compiles(root) {
        unchecked::drop_unusable(root);
    }
    if !compiles(root) {
        *root = unchecked::outline(root);
    }
}
