// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use std::net::TcpListener;

use mcp_catalog::{ErrorKind, Schema, SpecError, ToolList, ToolSpec};
use serde_json::{Value, json};

fn spec(properties: Value) -> ToolSpec {
    ToolSpec::new("t", json!({"type": "object", "properties": properties})).unwrap()
}

#[test]
fn defaults_are_filled_in_at_every_depth() {
    let schema = json!({
        "type": "object",
        "properties": {
            "count": {"default": 10},
            "given": {"default": 1},
            "rows": {"items": {"$ref": "#/$defs/row"}},
            "absent": {"$ref": "#/$defs/row"},
        },
        "$defs": {"row": {"properties": {"width": {"default": 80}}}},
    });
    let mut arguments = json!({"given": null, "rows": [{}, {"width": 1}]});
    ToolSpec::new("t", schema).unwrap().prepare(&mut arguments).unwrap();
    assert_eq!(
        arguments,
        json!({"count": 10, "given": null, "rows": [{"width": 80}, {"width": 1}]})
    );
}

#[test]
fn a_mismatch_names_the_field_and_not_its_value() {
    let spec = spec(json!({"login": {"properties": {"pin": {"type": "integer"}}}}));
    let error = spec.prepare(&mut json!({"login": {"pin": "hunter2"}})).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidArguments);
    assert!(error.message().contains("`login.pin`"), "{error}");
    assert!(!error.message().contains("hunter2"), "{error}");
}

#[test]
fn a_mismatch_is_short_whatever_the_input() {
    let spec = spec(json!({"rows": {"items": {"type": "string"}}}));
    let error = spec.prepare(&mut json!({"rows": vec![1; 10_000]})).unwrap_err();
    assert!(error.message().len() < 1000, "{error}");
}

#[test]
fn a_reference_is_fetched_from_neither_network_nor_disk() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, r#"{"type": "string"}"#).unwrap();

    let address = listener.local_addr().unwrap();
    for target in [format!("http://{address}/s.json"), format!("file://{}", file.path().display())]
    {
        for keyword in ["$ref", "$schema"] {
            let error = Schema::new(json!({keyword: target})).unwrap_err();
            assert!(matches!(error, SpecError::Schema(_)), "{error}");
        }
    }
    assert!(listener.accept().is_err(), "somebody connected");
}

#[test]
fn a_declared_dialect_is_honoured() {
    let tuple =
        json!({"$schema": "http://json-schema.org/draft-07/schema#", "items": [{"const": 1}]});
    let schema = Schema::new(tuple).unwrap();
    assert!(schema.check(&json!([1, 2])).is_ok());
    assert!(schema.check(&json!([2, 1])).is_err());
}

#[test]
fn a_schema_that_refers_to_itself_does_not_overflow() {
    let looping = json!({"$ref": "#/$defs/a", "$defs": {"a": {"$ref": "#/$defs/b"}, "b": {"$ref": "#/$defs/a"}}, "type": "object"});
    let schema = Schema::new(looping).unwrap();
    assert!(schema.check(&json!(1)).is_err());
}

#[test]
fn unusable_tools_are_refused() {
    let deep = (0..200).fold(json!({}), |inner, _| json!({"not": inner}));
    assert!(Schema::new(deep).unwrap_err().to_string().contains("nested"));
    assert_eq!(ToolSpec::new("", json!({"type": "object"})).unwrap_err(), SpecError::Unnamed);
    let error = ToolSpec::new("t", json!({"type": "string"})).unwrap_err();
    assert_eq!(error, SpecError::InputNotObject("t".into()));
    let error = ToolList::new([spec(json!({})), spec(json!({}))]).unwrap_err();
    assert_eq!(error, SpecError::Duplicate("t".into()));
}
