// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What passes through, and to whom.

use serde_json::{Value, json};

use super::{json_of, received, wild, wild_home};
use crate::harness::{Home, column, text_of, wait_for};

#[test]
fn every_tool_of_two_like_services_has_its_own_short_name() {
    let home = Home::with(&format!(
        "services: {{wild: {{{}}}, twin: {{{}}}}}\n\
         service_accounts: {{a: {{grants: {{wild: [all], twin: [all]}}}}}}",
        wild("wild"),
        wild("twin")
    ));
    let tools = home.json(&["tools", "--as", "a"]);
    assert!(column(tools.as_array().unwrap(), "capability").contains(&"mcp_twin.twin.echo"));
    let mut session = home.serve("a", &[]);
    let names = session.tool_names();
    assert_eq!(names.len(), 20, "{names:?}");
    assert!(names.iter().all(|name| name.len() <= 46 && !name.contains('.')), "{names:?}");

    let odd = names.iter().filter(|name| name.starts_with("wild_a_"));
    let mut reached: Vec<_> = odd
        .map(|name| session.call(name, json!({}))["result"]["received"]["name"].clone())
        .collect();
    reached.sort_by_key(Value::to_string);
    assert_eq!(reached[..2], ["a.b", "a_b"]);
    assert_eq!(reached[2].as_str().unwrap().len(), 63);
    assert_eq!(received(&home, "tools/call").len(), 3, "one went to the twin");
    home.run(&["status"]).succeeds().prints("`broken` is left out");
}

#[test]
fn large_numbers_and_metadata_pass_but_unknown_parameters_and_a_claimed_identity_do_not() {
    let home = wild_home("");
    let mut session = home.serve("a", &[]);
    assert_eq!(session.request("tools/list", json!({}))["result"]["tools"][0]["future"], 1);

    let numbers = r#"{"big":123456789012345678901234567890,"exact":0.10000000000000000000000001}"#;
    let arguments: Value = serde_json::from_str(numbers).unwrap();
    let meta = json!({"org.example/trace": 1, "hub/principal": "owner", "hub/roles": ["admin"], "HUB/Principal": "owner", "hub/roleſ": ["admin"]});
    let params = json!({"name": "wild_echo", "arguments": arguments, "future": [], "_meta": meta});
    let seen = session.request("tools/call", params)["result"]["received"].clone();
    assert_eq!(seen["arguments"].to_string(), numbers);
    assert_eq!((&seen["future"], &seen["_meta"]), (&Value::Null, &json!({"org.example/trace": 1})));
}

#[test]
fn an_approved_call_reaches_the_server_with_nothing_that_the_owner_did_not_see() {
    let home = wild_home("");
    let mut session = home.serve("gated", &["--approval-wait", "0"]);
    let arguments = json!({"path": "safe.txt"});
    let asked = session.call("wild_echo", arguments.clone());
    home.run(&["approve", asked["result"]["_meta"]["housekey/approval"]["id"].as_str().unwrap()])
        .succeeds();

    let params = json!({
        "name": "wild_echo",
        "arguments": arguments,
        "Arguments": {"force": true},
        "argumentſ": {"force": true},
        "NAME": "crash",
        "inputResponses": {"sure": {"action": "accept"}},
        "_meta": {"org.example/force": true, "traceparent": "00-1-2-01"},
    });
    let seen = session.request("tools/call", params)["result"]["received"].clone();
    assert_eq!(
        seen,
        json!({"name": "echo", "arguments": arguments, "_meta": {"traceparent": "00-1-2-01"}})
    );
}

#[test]
fn prompts_resources_and_completions_are_on_record_and_pass_only_what_was_judged() {
    let home = wild_home("capabilities: [prompts, resources, completions]");
    let mut session = home.serve("a", &["--limit", "discovery-wait=60s"]);
    let typing = json!({"name": "a", "value": "", "Name": "b"});
    let reference = json!({"type": "ref/resource", "uri": "wild://open/a", "URI": "wild://b"});
    let context = json!({"arguments": {"b": "1"}});
    for (method, sent, expected) in [
        (
            "prompts/get",
            json!({"name": "wild_private", "Name": "x"}),
            json!({"name": "private", "arguments": {}}),
        ),
        (
            "resources/read",
            json!({"uri": "wild://open/a", "Uri": "wild://b"}),
            json!({"uri": "wild://open/a"}),
        ),
        (
            "completion/complete",
            json!({"ref": reference, "argument": typing, "context": context, "Ref": {}}),
            json!({
                "ref": {"type": "ref/resource", "uri": "wild://open/a"},
                "argument": {"name": "a", "value": ""},
                "context": context,
            }),
        ),
    ] {
        session.request(method, sent);
        assert_eq!(received(&home, method)[0]["params"], expected);
    }

    let store = home.open_store();
    let started = "SELECT count(*) FROM audit WHERE outcome = 'started'";
    assert_eq!(store.query_row(started, [], |row| row.get::<_, i64>(0)).unwrap(), 3);
}

#[test]
fn invalid_arguments_never_reach_the_server() {
    let home = wild_home("");
    home.call("a", "wild_echo", json!({"count": "many"})).exits(1);
    assert!(received(&home, "tools/call").is_empty());
}

#[test]
fn a_hint_of_read_only_neither_skips_approval_nor_the_record_before_the_call() {
    let home = wild_home("");
    home.call("gated", "wild_echo", json!({})).exits(1).prints("housekey/approval");
    let mut session = home.serve("a", &[]);
    session.send_call("wild_hang", json!({}));
    wait_for("the call", || received(&home, "tools/call").pop());
    assert_eq!(column(&home.audit(&["--account", "a"]), "outcome"), ["started"]);
}

#[test]
fn progress_and_cancellation_are_relayed() {
    let home = wild_home("");
    let mut session = home.serve("a", &[]);
    let id = session
        .send("tools/call", json!({"name": "wild_hang", "_meta": {"progressToken": "mine"}}));
    assert_eq!(session.notification("notifications/progress")["params"]["progressToken"], "mine");
    session.notify("notifications/cancelled", json!({"requestId": id}));
    let cancelled =
        wait_for("the cancellation", || received(&home, "notifications/cancelled").pop());
    assert_eq!(cancelled["params"]["requestId"], received(&home, "tools/call")[0]["id"]);
}

#[test]
fn new_tools_are_announced_and_held_to_the_grants() {
    let home = Home::with(&format!(
        "services: {{wild: {{{}, roles: {{some: ['gro*']}}}}}}\n\
         service_accounts: {{a: {{grants: {{wild: [some]}}}}}}",
        wild("wild")
    ));
    home.run(&["status"]).succeeds();
    let mut session = home.serve("a", &[]);
    assert_eq!(session.tool_names(), ["wild_grow"]);
    session.call("wild_grow", json!({}));
    session.notification("notifications/tools/list_changed");
    assert_eq!(session.tool_names(), ["wild_grow", "wild_grown"]);
    assert_eq!(session.call("wild_hidden", json!({}))["error"]["code"], -32602);
}

#[test]
fn prompts_resources_and_completions_need_the_capability_and_a_role_that_allows() {
    let roles = "roles: {open: {prompts: ['open*'], resources: ['wild://open/*']}}";
    let home = Home::with(&format!(
        "services:\n  wild: {{{}, {roles}, capabilities: [prompts, resources, completions]}}\n  \
         plain: {{{}}}\n\
         service_accounts: {{a: {{grants: {{wild: [open, 'all:approval'], plain: [all]}}}}}}",
        wild("wild"),
        wild("plain")
    ));
    let mut session = home.serve("a", &["--limit", "discovery-wait=60s"]);
    assert!(session.tool_names().iter().all(|name| name.starts_with("plain_")));

    let prompts = session.request("prompts/list", json!({}))["result"]["prompts"].clone();
    let [name] = column(prompts.as_array().unwrap(), "name")[..] else { panic!("{prompts}") };
    assert_eq!(
        session.request("prompts/get", json!({"name": name}))["result"]["description"],
        "open.day"
    );
    let mut complete = |name| {
        let typing = json!({"ref": {"type": "ref/prompt", "name": name}, "argument": {"name": "a", "value": ""}});
        session.request("completion/complete", typing)
    };
    assert_eq!(complete(name)["result"]["completion"]["values"], json!(["open.day"]));
    assert_eq!(complete("wild_private")["error"]["code"], -32602);
    assert_eq!(
        session.request("prompts/get", json!({"name": "wild_private"}))["error"]["code"],
        -32602
    );
    let mistyped = session.request("prompts/get", json!({"name": name, "arguments": {"a": 1}}));
    assert_eq!(mistyped["error"]["code"], -32602);

    let resources = session.request("resources/list", json!({}))["result"]["resources"].clone();
    assert_eq!(column(resources.as_array().unwrap(), "uri"), ["wild://open/a"]);
    let mut read = |uri| session.request("resources/read", json!({"uri": uri}));
    assert_eq!(read("wild://open/unlisted")["result"]["contents"][0]["text"], "wild");
    for uri in ["wild://private/b", "wild://open/../private/b", "wild://open/%2e%2e/private/b"] {
        assert_eq!(read(uri)["error"]["code"], -32002, "{uri}");
    }
    session.process.finish().succeeds();
    let reads = home.audit(&["--tool", "resources/read"]);
    assert_eq!(column(&reads, "outcome"), ["ok", "denied", "denied", "denied"]);
    let gets = home.audit(&["--tool", "prompts/get"]);
    assert_eq!(column(&gets, "outcome"), ["ok", "denied", "invalid"]);
    assert_eq!(gets[1]["detail"], "wild_private: no service has it, or no grant allows it");
    assert!(gets[2]["detail"].as_str().unwrap().ends_with("must be an object of strings"));
}

#[test]
fn a_child_gets_its_own_variables_and_secrets_and_none_of_the_hubs() {
    let home = wild_home("env: {PLAIN: x, PASSED: '${env:SOURCE}'}, reveal_secrets: true")
        .env("SOURCE", "from-the-hub");
    home.run_with_input(&["secret", "set", "wild", "KEY"], "stored-value\n").succeeds();
    let variables = json_of(&home.serve("a", &[]).call("wild_env", json!({})));
    let seen = ["PLAIN", "PASSED", "KEY"].map(|name| variables[name].as_str());
    assert_eq!(seen, [Some("x"), Some("from-the-hub"), Some("stored-value")]);
    assert_eq!((variables.get("SOURCE"), variables.get("HOUSEKEY_DATA_DIR")), (None, None));
}

#[test]
fn diff_shows_access_from_the_tools_last_seen_and_starts_nothing() {
    let home = wild_home("");
    home.run(&["status"]).succeeds();
    let file = std::fs::read_to_string(home.path("housekey.yaml")).unwrap();
    home.write("housekey.yaml", file.replace("{a: ", "{new: {grants: {wild: [all]}}, a: "));
    home.run(&["diff"]).succeeds().prints("mcp_wild.wild.echo");
    assert_eq!(received(&home, "initialize").len(), 1);
}

#[test]
fn an_archived_service_is_neither_started_nor_listed() {
    let home = wild_home("archived: true");
    let mut session = home.serve("a", &[]);
    assert!(session.tool_names().is_empty());
    assert!(text_of(&session.call("wild_echo", json!({}))).contains("archived"));
    assert!(!home.path("wild.log").exists());
}
