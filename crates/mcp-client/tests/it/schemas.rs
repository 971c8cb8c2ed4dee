// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What a sloppy schema takes and refuses once it has been listed.

use mcp_catalog::ToolSpec;
use serde_json::{Value, json};

use crate::options;
use crate::wire::Wire;

async fn listed(mut tool: Value) -> ToolSpec {
    tool["name"] = "t".into();
    let (client, mut wire) = Wire::legacy(options()).await;
    let answer = wire.answer("tools/list", json!({"tools": [tool]}));
    let mut listing = tokio::join!(client.list_tools(), answer).0.unwrap();
    listing.items.pop().unwrap_or_else(|| panic!("{:?}", listing.skipped))
}

#[tokio::test]
async fn what_is_plain_is_checked_and_the_rest_is_left_to_the_server() {
    let gone = json!({"$ref": "#/$defs/Gone"});
    // A parameter's schema, values that it takes, and values that it refuses.
    let cases = json!([
        [{"type": "string", "nullable": true}, [null, "x"], [1]],
        [{"type": "string", "enum": ["x"], "nullable": true}, [null, "x"], ["y"]],
        [{"$ref": "#/$defs/Count", "nullable": true}, [null, 1], ["x"]],
        [{"allOf": [{"$ref": "#/$defs/Count"}], "nullable": true}, [null, 1], ["x"]],
        [{"items": {"type": "integer", "nullable": true}}, [[null]], [["x"]]],
        [{"type": "string", "nullable": false}, ["x"], [null]],
        [{"required": ["b", "b"]}, [{"b": 1}], [{}]],
        [{"required": "b"}, [{"b": 1}], [{}]],
        [{"type": "str"}, ["x"], [1]],
        [{"type": ["INTEGER", "int", "None"]}, [1, null], ["x"]],
        [{"type": "any"}, [1, "x"], []],
        [{"type": "integer", "minimum": "2", "examples": 3}, [2], [1]],
        ["string", ["x"], [1]],
        [[], [1], []],
        [gone, [1, "x"], []],
        [{"$ref": "https://schemas.invalid/a.json", "type": "object"}, [{}], [1]],
        [{"$ref": "#/definitions/Count"}, [1], ["x"]],
        [{"oneOf": [gone, {"type": "integer"}]}, [1, "x"], []],
        [{"not": gone, "type": "integer"}, [1], ["x"]],
        [{"if": gone, "then": false}, [1], []],
        [{"anyOf": [], "type": "integer"}, [1], ["x"]],
        [{"patternProperties": {"(": {}}, "additionalProperties": false}, [{"b": 1}], []],
    ]);
    for case in cases.as_array().unwrap() {
        let schema = json!({
            "type": "object",
            "properties": {"a": case[0], "n": {"$ref": "#/$defs/Count"}},
            "$defs": {"Count": {"type": "integer"}},
        });
        let tool = listed(json!({"inputSchema": schema, "outputSchema": schema})).await;
        for schema in [tool.input_schema(), tool.output_schema().unwrap()] {
            assert!(schema.check(&json!({"n": "x"})).is_err(), "{schema:?}");
            for (values, fits) in [(&case[1], true), (&case[2], false)] {
                for value in values.as_array().unwrap() {
                    let checked = schema.check(&json!({"a": value}));
                    assert_eq!(checked.is_ok(), fits, "{value} in {schema:?}");
                }
            }
        }
    }
}

#[tokio::test]
async fn a_root_that_is_sloppy_about_its_type_or_dialect_is_an_object() {
    for mut schema in [
        json!({"type": ["object", "null"]}),
        json!({"type": "OBJECT"}),
        json!({"type": "object", "nullable": true}),
        json!({"type": "object", "$schema": "https://schemas.invalid/dialect"}),
    ] {
        schema["required"] = json!(["a"]);
        let tool = listed(json!({"inputSchema": schema})).await;
        assert_eq!(tool.input_schema().json(), &json!({"type": "object", "required": ["a"]}));
    }
}

#[tokio::test]
async fn a_schema_beyond_mending_keeps_its_parameters_and_what_is_write_only() {
    let mut deep = json!({"writeOnly": true});
    for _ in 0..105 {
        deep = json!({"items": deep});
    }
    let properties = json!({"deep": deep, "a": {"type": "integer", "description": "A"}});
    let schema = json!({"type": "object", "properties": properties, "required": ["a"]});
    let tool = listed(json!({"inputSchema": schema})).await;
    let kept = json!({"deep": {"writeOnly": true}, "a": {"type": "integer", "description": "A"}});
    let expected = json!({"type": "object", "properties": kept, "required": ["a"]});
    assert_eq!(tool.input_schema().json(), &expected);
}

#[tokio::test]
async fn a_part_that_is_dropped_leaves_its_value_write_only() {
    let secret = json!({"properties": {"pin": {"writeOnly": true}}});
    for parameter in [
        json!({"if": true, "then": secret}),
        json!({"if": true, "else": {"$ref": "#/$defs/Secret"}}),
        json!({"anyOf": [secret], "oneOf": [true]}),
        json!({"patternProperties": {"(": secret}}),
        json!({"$ref": "#secret"}),
    ] {
        let properties = json!({"a": parameter, "b": {"type": "string", "pattern": "("}});
        let mut defined = secret.clone();
        defined["$anchor"] = "secret".into();
        let schema = json!({"properties": properties, "$defs": {"Secret": defined}});
        let tool = listed(json!({"inputSchema": schema})).await;
        let kept = &tool.input_schema().json()["properties"];
        assert_eq!(kept["a"]["writeOnly"], true, "{parameter} became {kept}");
        assert_eq!(kept["b"], json!({"type": "string"}));
    }
}
