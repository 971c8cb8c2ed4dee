// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What `ToolSpec::with_leniency` converts, and what it leaves alone.

use mcp_catalog::ToolSpec;
use serde_json::{Value, json};

fn strict(parameter: &Value) -> ToolSpec {
    let tree = json!({"type": "array", "items": {"$ref": "#/$defs/Tree"}});
    let defined = json!({"Count<1>": {"type": "integer"}, "Tree": tree});
    let properties = json!({"a": parameter, "n": {"type": "integer"}});
    ToolSpec::new("t", json!({"type": "object", "properties": properties, "$defs": defined}))
        .unwrap()
}

/// `n` always needs converting, so that `a` is looked at even if it is valid.
fn prepared(parameter: &Value, sent: &Value) -> Option<Value> {
    let mut arguments = json!({"a": sent, "n": "1"});
    strict(parameter).with_leniency().prepare(&mut arguments).ok()?;
    Some(arguments.get("a").unwrap().clone())
}

#[test]
fn text_is_converted_where_it_has_one_reading() {
    let integer = json!({"type": "integer"});
    let tagged = |tag, kind| json!({"properties": {"is": {"const": tag}, "v": {"type": kind}}});
    let union = json!({"oneOf": [tagged("n", "number"), tagged("s", "string")]});
    let record = json!({"type": "object", "properties": {"b": integer}});
    let cases = json!([
        [integer, " 10", 10],
        [{"type": "number"}, "-1.5", -1.5],
        [{"type": "boolean"}, "false", false],
        [{"type": "array"}, "[\"1\"]", ["1"]],
        [{"type": ["integer", "boolean"]}, "true", true],
        [{"enum": [1, 2]}, "2", 2],
        [{"anyOf": [integer, {"type": "null"}]}, "null", null],
        [{"allOf": [{"minimum": 1}, {"$ref": "#/$defs/Count%3C1%3E"}]}, "3", 3],
        [{"anyOf": [record, {"type": "null"}]}, "{\"b\": \"1\", \"c\": \"2\"}", {"b": 1, "c": "2"}],
        [{"prefixItems": [{"type": "string"}], "items": integer}, ["1", "2"], ["1", 2]],
        [{"additionalProperties": integer}, {"b": "1"}, {"b": 1}],
        [{"$ref": "#/$defs/Tree"}, [["[\"[]\"]"]], [[[[]]]]],
        [union, {"is": "n", "v": "1"}, {"is": "n", "v": 1}],
        [{"properties": {"b": {"default": 1}}, "type": "object"}, "{}", {"b": 1}],
        // Text is allowed in these.
        [union, {"is": "s", "v": "1"}, {"is": "s", "v": "1"}],
        [{"type": ["integer", "string"]}, "1", "1"],
        [{"anyOf": [integer, {"type": "string"}]}, "1", "1"],
        [{"minimum": 1}, "1", "1"],
        [{"patternProperties": {"^b": {}}, "additionalProperties": integer}, {"b": "1"}, {"b": "1"}],
    ]);
    for case in cases.as_array().unwrap() {
        assert_eq!(prepared(&case[0], &case[1]).as_ref(), Some(&case[2]), "{case}");
    }
}

#[test]
fn nothing_is_guessed() {
    let cases = json!([
        [{"type": "integer"}, ["", "1.5", "0x10", "010", "1 2", "true", "null", "\"1\""]],
        [{"type": "boolean"}, ["yes", "1", 1]],
        [{"type": "array"}, ["a", "a,b", "['a']", "{}"]],
        [{"type": "string"}, [1, true]],
        [{"type": "integer", "maximum": 5}, ["6"]],
        [{"anyOf": [{"type": "integer"}, {"const": "auto"}]}, ["1"]],
    ]);
    for case in cases.as_array().unwrap() {
        for sent in case[1].as_array().unwrap() {
            assert_eq!(prepared(&case[0], sent), None, "{sent} for {}", case[0]);
        }
    }
}

#[test]
fn a_tool_is_strict_unless_it_says_otherwise() {
    assert!(strict(&json!({})).prepare(&mut json!({"n": "1"})).is_err());
}

#[test]
fn text_that_would_cost_too_much_stays_text() {
    let tree = json!({"$ref": "#/$defs/Tree"});
    let nest = |depth, inside: &str| format!("{}{inside}{}", "[".repeat(depth), "]".repeat(depth));
    let twice = |depth| json!(nest(depth, &json!(nest(depth, "")).to_string()));
    assert!(prepared(&tree, &twice(20)).is_some());
    assert_eq!(prepared(&tree, &twice(50)), None);

    let list = |length| json!(format!("[{}0]", "0,".repeat(length)));
    assert!(prepared(&json!({"type": "array"}), &list(10_000)).is_some());
    assert_eq!(prepared(&json!({"type": "array"}), &list(1_000_000)), None);
}

#[test]
fn a_schema_that_branches_without_end_is_given_up_on() {
    let again = json!({"$ref": "#/properties/a"});
    let endless = json!({"type": "array", "items": {"anyOf": [again, again, again]}});
    let sent = (0..40).fold(json!("x"), |inside, _| json!([inside]));
    assert_eq!(prepared(&endless, &sent), None);
}

#[test]
fn text_that_the_json_reader_would_take_for_something_else_stays_text() {
    for (kind, text) in [
        ("array", r#"[{"$serde_json::private::RawValue": "[1]"}]"#),
        ("array", r#"["\"", {"\u0024serde_json::private::RawValue": "[1]"}]"#),
        ("integer", r#"{"$serde_json::private::Number": "1"}"#),
    ] {
        assert_eq!(prepared(&json!({"type": kind}), &json!(text)), None, "{text}");
    }
    assert!(prepared(&json!({"type": "object"}), &json!(r#"{"$ref": "\u003c"}"#)).is_some());
}
