// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Arguments, schemas and results whose form is off, but whose meaning is plain.

use serde_json::{Value, json};

use super::scripted::{answer_with, calls, home_with};
use crate::harness::{Home, is_error, text_of};

fn search() -> Value {
    json!({"inputSchema": {"type": "object", "properties": {
        "limit": {"type": "integer"},
        "tags": {"type": "array", "items": {"type": "string"}},
        "query": {"type": "string"},
    }}})
}

#[test]
fn what_is_judged_approved_recorded_and_sent_is_the_converted_call() {
    let role = "{tools: [t], when: {limit: {maximum: 10}, '*': any}}";
    let settings = format!("log_bodies: true, roles: {{few: {role}}}");
    let home = home_with(search(), &settings, "few, 'all:approval'");
    let mut session = home.serve("a", &["--approval-wait", "0"]);
    let as_text = |limit: &str| json!({"limit": limit, "tags": "[\"a\"]", "query": "7"});
    let converted = |limit: u32| json!({"limit": limit, "tags": ["a"], "query": "7"});
    assert_eq!(text_of(&session.call("s_t", as_text("10"))), "done");

    assert!(is_error(&session.call("s_t", as_text("11"))));
    let approval = &home.json(&["approvals"])[0];
    assert_eq!(approval["arguments"], converted(11));
    home.run(&["approve", approval["id"].as_str().unwrap()]).succeeds();
    assert_eq!(text_of(&session.call("s_t", as_text("11"))), "done");

    let refusal = session.call("s_t", as_text("ten")).to_string();
    assert!(refusal.contains("`limit`") && !refusal.contains("`tags`"), "{refusal}");
    assert_eq!(calls(&home), [converted(10), converted(11)]);
    session.process.finish().succeeds();
    assert_eq!(home.audit(&["--tool", "s_t"])[0]["arguments"], converted(10));
}

#[test]
fn text_is_converted_at_a_services_own_address_and_through_call_tool() {
    let home = home_with(search(), "on_demand: true", "all");
    let call = json!({"name": "s_t", "arguments": r#"{"limit": "1"}"#});
    assert_eq!(text_of(&home.serve("a", &[]).call("call_tool", call)), "done");
    let alone = home.listen(&[]).call("/mcp/s", &home.token("a"), "t", json!({"limit": "2"}));
    assert_eq!(text_of(&alone.json()), "done");
    assert_eq!(calls(&home), [json!({"limit": 1}), json!({"limit": 2})]);
}

#[test]
fn text_is_converted_for_a_command_and_then_held_to_its_bounds() {
    let home = Home::with(
        "services: {p: {kind: process, tools: {say: {argv: [echo, '{n}'], \
         params: {n: {type: integer, maximum: 5}}}}}}\n\
         service_accounts: {a: {grants: {p: [all]}}}",
    );
    home.call("a", "p_say", json!({"n": "5"})).succeeds().prints(r#""5\n""#);
    home.call("a", "p_say", json!({"n": "6"})).exits(1).prints("maximum");
}

#[test]
fn a_masked_value_inside_converted_text_stays_out_of_the_trail() {
    let properties = json!({"auth": {"type": "object"}});
    let tool = json!({"inputSchema": {"type": "object", "properties": properties}});
    let home = home_with(tool, "log_bodies: true, redact: {t: [auth.pin]}", "all");
    home.call("a", "s_t", json!({"auth": r#"{"pin": "canary-7731"}"#})).succeeds();
    assert_eq!(
        home.audit(&["--tool", "s_t"])[0]["arguments"],
        json!({"auth": {"pin": "[redacted]"}})
    );
}

#[test]
fn a_sloppy_schema_costs_neither_the_tool_nor_the_checks_that_are_plain() {
    let schema = json!({"type": "object", "required": ["n", "n"], "properties": {
        "n": {"type": "integer"},
        "note": {"type": "string", "nullable": true},
        "filter": {"$ref": "#/$defs/Gone"},
    }});
    let home = home_with(json!({"inputSchema": schema}), "", "all");
    let mut session = home.serve("a", &[]);
    let good = [json!({"n": 1, "note": null}), json!({"n": 1, "filter": [2]})];
    for arguments in &good {
        assert_eq!(text_of(&session.call("s_t", arguments.clone())), "done");
    }
    for arguments in [json!({}), json!({"n": 1, "note": 2})] {
        assert!(session.call("s_t", arguments).to_string().contains("invalid arguments"));
    }
    assert_eq!(calls(&home), good);
}

#[test]
fn a_result_that_breaks_its_schema_keeps_its_text_and_its_data() {
    let output = json!({"type": "object", "properties": {"due": {"type": "string"}}});
    let tool = json!({"inputSchema": {"type": "object"}, "outputSchema": output});
    let home = home_with(tool, "", "all");
    let content = json!([{"type": "text", "text": "created"}]);
    answer_with(&home, &json!({"content": content, "structuredContent": {"id": 41, "due": null}}));
    let reply = home.serve("a", &[]).call("s_t", json!({}));
    let blocks = reply["result"]["content"].as_array().unwrap();
    assert_eq!(blocks.get(1), Some(&content[0]), "{reply}");
    assert_eq!(blocks[2]["text"], r#"{"due":null,"id":41}"#);
    assert!(text_of(&reply).contains("`s_t` ran") && text_of(&reply).contains("`due`"), "{reply}");
    // The official clients discard a success that lacks structured content or has the wrong one.
    assert!(is_error(&reply) && reply["result"].get("structuredContent").is_none(), "{reply}");
}
