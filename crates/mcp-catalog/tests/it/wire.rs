// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use mcp_catalog::{Completion, Prompt, Question, Resource, ToolResult, ToolSpec};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

fn assert_survives<T: Serialize + DeserializeOwned>(json: Value) {
    let read: T = serde_json::from_value(json.clone()).unwrap();
    assert_eq!(serde_json::to_value(read).unwrap(), json);
}

#[test]
fn unknown_fields_survive() {
    assert_survives::<ToolSpec>(json!({
        "name": "t",
        "inputSchema": {"type": "object", "x-note": 1},
        "outputSchema": {"type": "array"},
        "annotations": {"readOnlyHint": true, "newHint": 2},
        "future": [u64::MAX],
    }));
    assert_survives::<ToolResult>(json!({
        "content": [
            {"type": "text", "text": "a"},
            {"type": "text", "text": "b", "future": 1},
            {"type": "hologram", "depth": 3},
        ],
        "isError": false,
        "future": {"a": null},
    }));
    assert_survives::<Prompt>(json!({"name": "p", "arguments": [{"name": "a", "future": 1}]}));
    assert_survives::<Resource>(json!({"uri": "a://b", "name": "b", "future": 1}));
}

#[test]
fn a_missing_field_is_named() {
    let error = serde_json::from_value::<Resource>(json!({"name": "b"})).unwrap_err();
    assert!(error.to_string().contains("`uri`"), "{error}");
}

#[test]
fn completions_stop_at_a_hundred() {
    let completion = Value::from(Completion::new((0..150).map(|n| n.to_string())));
    assert_eq!(completion["completion"]["values"].as_array().unwrap().len(), 100);
    assert_eq!(completion["completion"]["total"], 150);
    assert_eq!(completion["completion"]["hasMore"], true);
}

#[test]
fn a_question_needs_the_capability_for_its_mode() {
    let form = Question::form("?", json!({"type": "object"}));
    let url = Question::url("?", "https://example.org");
    let with_tools = Question::sampling("?", 1).with_param("tools", json!([]));
    let cases = [
        (&form, json!({"elicitation": {}}), None),
        (&form, json!({"elicitation": {"url": {}}}), Some(json!({"elicitation": {"form": {}}}))),
        (&form, json!({}), Some(json!({"elicitation": {}}))),
        (&url, json!({"elicitation": {}}), Some(json!({"elicitation": {"url": {}}}))),
        (&with_tools, json!({"sampling": {}}), Some(json!({"sampling": {"tools": {}}}))),
        (&Question::roots(), json!({"roots": {}}), None),
    ];
    for (question, declared, required) in cases {
        let error = question.check_capabilities(declared.as_object().unwrap()).err();
        let found = error.map(|error| error.data().unwrap()["requiredCapabilities"].clone());
        assert_eq!(found, required, "{declared}");
    }
}
