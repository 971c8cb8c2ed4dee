// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The grammar as a JSON Schema, for editors.

use serde_json::{Map, Value, json};

use crate::grammar::{KIND_NAMES, KINDS, Key, ROLE, ROOT, SANDBOX, Shape, TESTS, TUNNEL};

/// A JSON Schema (draft 7) of the file, with a description for every key.
///
/// It accepts every file that plans without errors, and rejects wrong types and unknown, misplaced
/// or missing keys. Names, patterns and grants are checked by planning alone.
pub fn json_schema() -> Value {
    let mut schema = record(ROOT.iter());
    schema.extend([
        ("$schema".into(), json!("http://json-schema.org/draft-07/schema#")),
        ("title".into(), json!("housekey.yaml")),
        ("type".into(), json!("object")),
    ]);
    schema.into()
}

fn of(shape: Shape, may_be_empty: bool) -> Value {
    let or_null = |name: &str| if may_be_empty { json!([name, "null"]) } else { json!(name) };
    match shape {
        Shape::Text | Shape::Folder => json!({"type": or_null("string")}),
        Shape::Word => json!({"type": ["string", "number", "boolean"]}),
        Shape::Reference => {
            json!({"type": or_null("string"), "pattern": r"^\$\{env:[A-Za-z_][A-Za-z0-9_]*\}$"})
        }
        Shape::Grant => json!({"type": "string", "pattern": "^[^:]*(:approval)?$"}),
        Shape::Bool => json!({"type": or_null("boolean")}),
        Shape::Milliseconds => json!({"type": or_null("integer"), "minimum": 0}),
        Shape::Choice(words) | Shape::OpenChoice(words) => {
            let words = words.iter().map(|&word| json!(word));
            json!({"enum": words.chain(may_be_empty.then_some(Value::Null)).collect::<Value>()})
        }
        Shape::List(item) => json!({"type": "array", "items": of(*item, false)}),
        Shape::Named(value) => {
            json!({"type": or_null("object"), "additionalProperties": of(*value, true)})
        }
        Shape::Record(keys) => {
            let mut schema = record(keys.iter());
            let has_defaults = keys.iter().all(|key| !key.required);
            let types = if has_defaults { or_null("object") } else { json!("object") };
            schema.insert("type".into(), types);
            schema.into()
        }
        Shape::Service => service(),
        Shape::Sandbox => {
            let mut schema = record(SANDBOX.iter());
            schema.insert("type".into(), json!(["boolean", "object"]));
            schema.into()
        }
        Shape::Role => json!({
            "type": ["array", "object", "null"],
            "items": {"type": "string"},
            "properties": ROLE.iter().map(|key| (key.name, described(key, false))).collect::<Value>(),
            "additionalProperties": false,
        }),
        Shape::Conditions => json!({"type": "object", "additionalProperties": condition()}),
        Shape::Limit => {
            json!({"type": "string", "pattern": r"^\s*\+?[0-9]+\s*/\s*(minute|hour|day)\s*$"})
        }
        Shape::JsonSchema => json!({"type": or_null("object")}),
    }
}

/// `if` and `then` rather than `oneOf`, so that an editor blames the key and not the service.
fn service() -> Value {
    let by_kind = KINDS.iter().map(|kind| {
        let condition = if kind.name == TUNNEL.name {
            json!({"properties": {"kind": {"enum": [kind.name, null]}}})
        } else {
            json!({"properties": {"kind": {"const": kind.name}}, "required": ["kind"]})
        };
        json!({"if": condition, "then": record(kind.all_keys())})
    });
    json!({
        "type": ["object", "null"],
        "properties": {"kind": of(Shape::Choice(KIND_NAMES), true)},
        "allOf": by_kind.collect::<Value>(),
    })
}

fn condition() -> Value {
    let tests = TESTS.iter().map(|&(name, kind, about)| {
        let schema = match kind {
            "any" => json!({"description": about}),
            "list" => {
                json!({"type": ["array", "string"], "items": {"type": "string"}, "description": about})
            }
            _ => json!({"type": kind, "description": about}),
        };
        (name, schema)
    });
    let tests: Value = tests.collect();
    json!({"anyOf": [
        {"const": "any", "description": "Anything, or nothing."},
        {"type": "object", "properties": tests, "additionalProperties": false},
    ]})
}

fn described(key: &Key, may_be_empty: bool) -> Value {
    let mut schema = of(key.shape, may_be_empty);
    if let Some(schema) = schema.as_object_mut() {
        schema.insert("description".into(), json!(key.about));
    }
    schema
}

fn record(keys: impl Iterator<Item = &'static Key> + Clone) -> Map<String, Value> {
    let properties = keys.clone().map(|key| (key.name, described(key, !key.required)));
    let mut schema = Map::from_iter([
        ("properties".into(), properties.collect()),
        ("additionalProperties".into(), json!(false)),
    ]);
    let required: Vec<_> = keys.filter(|key| key.required).map(|key| key.name).collect();
    if !required.is_empty() {
        schema.insert("required".into(), json!(required));
    }
    schema
}
