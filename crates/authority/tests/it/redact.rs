// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use authority::{MASKED, Mask, Redactions, Secrets};
use serde_json::{Value, from_value, json};

use crate::text_of;

fn masked(mask: &Mask, mut value: Value) -> Value {
    mask.apply(&mut value);
    value
}

#[test]
fn paths_of_every_matching_key_go_through_arrays() {
    let declared = json!({"create_*": ["items.key"], "*": ["auth.token"], "other": ["kept"]});
    let mask = Redactions::new(&from_value(declared).unwrap()).unwrap().mask("create_x");
    let arguments = json!({
        "items": [{"key": 1, "keys": 2}, [{"key": {"deep": 3}}], 4],
        "auth": {"token": "t"}, "auth.token": "t", "kept": 5,
    });
    let expected = json!({
        "items": [{"key": MASKED, "keys": 2}, [{"key": MASKED}], 4],
        "auth": {"token": MASKED}, "auth.token": MASKED, "kept": 5,
    });
    assert_eq!(masked(&mask, arguments), expected);
}

#[test]
fn a_key_that_cannot_answer_masks() {
    let declared = json!({r"(a|aa|(?=a)a)+\1(?=b)": ["key"]});
    let redactions = Redactions::new(&from_value(declared).unwrap()).unwrap();
    assert!(!redactions.mask(&"a".repeat(60)).is_empty());
    assert!(redactions.mask("b").is_empty());
}

#[test]
fn write_only_is_found_through_references_branches_and_cycles() {
    let schema = json!({
        "$defs": {"secret": {"writeOnly": true}, "loop": {"$ref": "#/$defs/loop"}},
        "properties": {
            "pin": {"anyOf": [{"$ref": "#/$defs/secret"}, {"type": "null"}]},
            "children": {"items": {"$ref": "#"}},
            "pair": {"prefixItems": [{}, {"writeOnly": true}]},
            "env": {"properties": {"home": {}}, "additionalProperties": {"writeOnly": true}},
            "looped": {"$ref": "#/$defs/loop"},
            "remote": {"$ref": "other.json"},
        },
    });
    let with = |secret: &str| {
        json!({
            "pin": secret, "children": [{"pin": secret, "name": "n"}], "pair": ["user", secret],
            "env": {"home": "h", "key": secret}, "looped": 1, "remote": secret,
        })
    };
    assert_eq!(masked(&Mask::default().with_schema(&schema), with("s")), with(MASKED));
    assert!(Mask::default().with_schema(&json!({"writeOnly": false})).is_empty());
}

#[test]
fn a_masked_result_repeats_the_value_nowhere() {
    let original = json!({
        "content": [{"type": "text", "text": "the key is hunter2"}],
        "structuredContent": {"key": "hunter2", "note": "use hunter2"},
        "isError": false,
    });
    let mut result = original.clone();
    Mask::default().apply_to_result(&mut result);
    assert_eq!(result, original);

    Mask::default().with_path("key").apply_to_result(&mut result);
    let structured = json!({"key": MASKED, "note": "use [redacted]"});
    assert_eq!(result, json!({"content": [], "structuredContent": structured, "isError": false}));
}

#[test]
fn a_hidden_argument_can_be_masked_in_the_output() {
    let hidden = Mask::default().with_path("code").apply(&mut json!({"code": 4711}));
    assert_eq!(hidden.mask_text("wrong code 4711"), "wrong code [redacted]");
}

#[test]
fn secrets_are_masked_in_each_spelling_and_place() {
    let secrets = Secrets::new(["p\"w d/1", "Bearer abc123", "on"]).union(&Secrets::new(["9876"]));
    let mut value =
        json!({"abc123": ["p\"w d/1", r#"p\"w d/1"#, "?k=p%22w%20d%2F1", 9876, "on", 12]});
    secrets.mask_json(&mut value);
    assert_eq!(value, json!({MASKED: [MASKED, MASKED, "?k=[redacted]", MASKED, "on", 12]}));
    assert!(!format!("{secrets:?}").contains("abc123"));
}

#[test]
fn exactly_the_text_outside_every_occurrence_survives() {
    let mut rng = fastrand::Rng::with_seed(5);
    for _ in 0..500 {
        let values: Vec<_> = (0..3).map(|_| text_of(&mut rng, &["x", "y"], 8)).collect();
        let text = text_of(&mut rng, &["x", "y"], 40);
        let is_secret = |at: usize| {
            values.iter().filter(|value| value.len() >= 4).any(|value| {
                (0..=at).any(|from| from + value.len() > at && text[from..].starts_with(value))
            })
        };
        let kept: String = text.char_indices().filter(|c| !is_secret(c.0)).map(|c| c.1).collect();
        assert_eq!(Secrets::new(&values).mask_text(&text).replace(MASKED, ""), kept, "{values:?}");
    }
}
