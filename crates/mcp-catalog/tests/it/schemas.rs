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
fn a_mismatch_of_any_of_is_that_of_the_branch_for_the_values_type() {
    let one = json!({"type": "string", "enum": ["red", "blue"]});
    let either = spec(json!({"colour": {"anyOf": [one, {"type": "array", "items": one}]}}));
    let message = |spec: &ToolSpec, colour| {
        spec.prepare(&mut json!({"colour": colour})).unwrap_err().message().to_owned()
    };
    assert_eq!(message(&either, json!("a")), message(&spec(json!({"colour": one})), json!("a")));
    assert!(message(&either, json!(["red", 1])).contains("`colour.1`"));
    assert!(message(&either, json!(true)).contains("anyOf"));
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

/// `{"and": [{"and": [... leaf]}]}`
fn nested(depth: usize, leaf: Value) -> Value {
    json!({"filter": (0..depth).fold(leaf, |inner, _| json!({"and": [inner]}))})
}

/// Each of these doubles its errors with every level of the value.
#[test]
fn a_recursive_schema_explains_a_deep_mistake_within_bounds() {
    let shape = json!({"type": "object", "properties": {"and": {"items": {"$ref": "#/$defs/f"}}}});
    let mut other = shape.clone();
    other["required"] = json!(["or"]);
    for filter in [
        json!({"anyOf": [shape, other]}),
        json!({"oneOf": [shape, other]}),
        json!({"allOf": [shape, shape]}),
        json!({"if": true, "then": shape, "allOf": [shape]}),
        json!({"anyOf": [shape, shape], "unevaluatedProperties": false}),
    ] {
        let json = json!({"properties": {"filter": {"$ref": "#/$defs/f"}}, "$defs": {"f": filter}});
        let schema = Schema::new(json).unwrap();
        assert_eq!(schema.check(&nested(3, json!({}))), Ok(()), "{filter}");
        let mismatch = schema.check(&nested(50, json!(1))).unwrap_err().to_string();
        assert!(mismatch.starts_with("`filter"), "{filter}: {mismatch}");
        let shallow = schema.check(&nested(2, json!(1))).unwrap_err().to_string();
        assert!(shallow.contains("is not"), "{filter}: {shallow}");
    }
}

#[test]
fn a_schema_that_doubles_by_itself_is_explained_within_bounds() {
    let mut definitions = json!({"d40": {"type": "string"}});
    for level in 0..40 {
        let next = json!({"$ref": format!("#/$defs/d{}", level + 1)});
        definitions[format!("d{level}")] = json!({"anyOf": [next, next]});
    }
    let json = json!({"properties": {"a": {"$ref": "#/$defs/d0"}}, "$defs": definitions});
    let mismatch = Schema::new(json).unwrap().check(&json!({"a": 1})).unwrap_err();
    assert_eq!(mismatch.to_string(), "`a`: value does not fit its schema");
}

#[test]
fn very_many_mistakes_or_very_long_paths_leave_the_first_mistake() {
    let schema = Schema::new(json!({"additionalProperties": {"items": {"type": "string"}}}));
    for (key, count) in [("rows".to_owned(), 100_000), ("k".repeat(1 << 20), 5000)] {
        let mismatch = schema.as_ref().unwrap().check(&json!({key: vec![1; count]})).unwrap_err();
        assert_eq!(mismatch.to_string().matches("is not of type").count(), 1, "{mismatch}");
    }
}

#[test]
fn checking_stops_when_it_takes_far_more_steps_than_the_value_has_parts() {
    let rules: Vec<_> =
        (0..2000).map(|rule| json!({"not": {"const": format!("{rule}")}})).collect();
    let schema = Schema::new(json!({"items": {"allOf": rules}})).unwrap();
    assert_eq!(schema.check(&json!(vec![1; 100])), Ok(()));
    let mismatch = schema.check(&json!(vec![1; 2000])).unwrap_err();
    assert!(mismatch.to_string().contains("too many steps"), "{mismatch}");
}

#[test]
fn a_deferred_schema_checks_alike_and_one_that_does_not_compile_takes_nothing() {
    let number = mcp_catalog::Schema::deferred(json!({"type": "number"})).unwrap();
    assert!(number.check(&json!(1)).is_ok() && number.check(&json!("1")).is_err());
    let broken = mcp_catalog::Schema::deferred(json!({"type": "nothing"})).unwrap();
    assert!(broken.check(&json!(1)).is_err());
}
