// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Servers that are slow, dead or dying, and what they leave behind.

use std::fs;

use rustix::process::{Pid, Signal, test_kill_process};
use serde_json::json;

use super::{json_of, received, wild, wild_home};
use crate::harness::{Home, column, is_error, text_of, wait_for};

#[test]
fn a_silent_server_and_a_dead_one_hold_up_no_other_and_status_says_why() {
    let home = Home::with(&format!(
        "services:\n  wild: {{{}}}\n  silent: {{kind: stdio, command: [sleep, 600]}}\n  \
         dead: {{kind: stdio, command: [sh, -c, 'echo no licence for $KEY >&2; exit 1'], env: {{KEY: '${{env:KEY}}'}}}}\n  \
         unset: {{kind: stdio, command: [cat], env: {{A: '${{env:NOT_SET}}'}}}}\n\
         service_accounts: {{a: {{grants: {{wild: [all], silent: [all], dead: [all], unset: [all]}}}}}}",
        wild("wild")
    ))
    .env("KEY", "canary-4417");
    // A wait for `silent` would outlast the harness's patience.
    let mut session = home.serve("a", &["--limit", "start-wait=10m"]);
    assert!(!is_error(&session.call("wild_echo", json!({}))));
    assert_eq!(session.tool_names().len(), 10);
    let refusal = session.call("unset_any", json!({}));
    assert!(text_of(&refusal).contains("`unset`") && text_of(&refusal).contains("`NOT_SET`"));
    assert!(!text_of(&session.call("dead_any", json!({}))).contains("licence"));

    let status = wait_for("the tail", || {
        let status = home.run(&["status", "--limit", "start-wait=2s"]);
        status.stdout.contains("no licence for").then_some(status)
    });
    assert!(!format!("{status:?}{:?}", session.process.finish()).contains("canary-4417"));
}

#[test]
fn a_list_that_is_never_answered_does_not_keep_the_tools_down() {
    let deaf = r#"command: [sh, -c, 'while read -r line; do case $line in *resources/templates*) ;; *) printf "%s\n" "$line";; esac; done | "$0" "$1"', "#;
    let settings = wild("wild").replace("command: [", deaf);
    let home = Home::with(&format!(
        "services: {{wild: {{{settings}, capabilities: [tools, resources]}}}}\n\
         service_accounts: {{a: {{grants: {{wild: [all]}}}}}}"
    ));
    let mut session = home.serve("a", &["--limit", "discovery-wait=1s"]);
    let reply = session.call("wild_echo", json!({}));
    assert!(!is_error(&reply), "{reply}");
    let status = home.run(&["status", "--limit", "discovery-wait=1s"]);
    status.prints("its resource templates are not known");
}

#[test]
fn a_secret_that_a_server_repeats_in_an_error_does_not_reach_the_agent() {
    let home = Home::empty().env("KEY", "canary-5208");
    let script = r#"
        while read -r line; do
          id=${line#*\"id\":}; id=${id%%,*}
          case $line in
            *notifications/*) continue;;
            *'"initialize"'*) body='"result":{"protocolVersion":"2025-06-18","capabilities":{"resources":{}}}';;
            *tools/list*) body='"result":{"tools":[{"name":"t","inputSchema":{"type":"object"}}]}';;
            *) body='"error":{"code":-32000,"message":"bad key '$KEY'","data":["'$KEY'"]}';;
          esac
          printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$body"
        done"#;
    home.write("server.sh", script);
    home.apply(
        "services: {s: {kind: stdio, cwd: ., command: [sh, server.sh], env: {KEY: '${env:KEY}'}, capabilities: [tools, resources]}}\n\
         service_accounts: {a: {grants: {s: [all]}}}",
    );
    let mut session = home.serve("a", &[]);
    let call = session.call("s_t", json!({}));
    for reply in [call, session.request("resources/read", json!({"uri": "a://b"}))] {
        let text = reply.to_string();
        assert!(text.contains("bad key") && !text.contains("canary-5208"), "{text}");
    }
}

#[test]
fn a_call_that_kills_its_server_fails_at_once_is_not_repeated_and_the_server_returns() {
    let home = wild_home("");
    let mut session = home.serve("a", &[]);
    let crashed = session.call("wild_crash", json!({}));
    assert!(is_error(&crashed) && text_of(&crashed).contains("outcome is unknown"), "{crashed}");
    wait_for("the restart", || (!is_error(&session.call("wild_echo", json!({})))).then_some(()));
    let calls = received(&home, "tools/call");
    assert_eq!(column(calls.iter().map(|call| &call["params"]), "name"), ["crash", "echo"]);
    session.process.finish().succeeds();
    assert_eq!(column(&home.audit(&["--tool", "wild_crash"]), "outcome"), ["unknown"]);
}

#[test]
fn a_call_past_its_deadline_is_cancelled_and_its_outcome_unknown() {
    let home = wild_home("timeout_ms: 1000");
    home.call("a", "wild_hang", json!({})).exits(1).prints("TIMEOUT").prints("outcome is unknown");
    assert_eq!(column(&home.audit(&["--tool", "wild_hang"]), "outcome"), ["timeout"]);
}

#[test]
fn a_server_that_is_down_keeps_its_tools_and_opens_no_approval() {
    let home = Home::empty();
    home.write("up", "");
    let command =
        wild("wild").replace("command: [", r#"command: [sh, -c, 'test -e up && exec "$0" "$1"', "#);
    home.apply(&format!(
        "services: {{wild: {{{command}}}}}\nservice_accounts: {{gated: {{grants: {{wild: ['all:approval']}}}}}}"
    ));
    home.run(&["status"]).succeeds();
    fs::remove_file(home.path("up")).unwrap();
    assert_eq!(home.serve("gated", &[]).tool_names().len(), 10);
    home.call("gated", "wild_echo", json!({})).exits(1).prints("is down");
    assert_eq!(home.json(&["approvals"]), json!([]));
}

#[test]
fn no_child_or_grandchild_outlives_the_hub_or_its_service() {
    let is_running = |id: i32| {
        let stat = fs::read_to_string(format!("/proc/{id}/stat")).unwrap_or_default();
        test_kill_process(Pid::from_raw(id).unwrap()).is_ok() && !stat.contains(") Z ")
    };
    for ending in ["end of input", "SIGTERM", "SIGKILL", "deletion"] {
        let home = wild_home("");
        let mut session = home.serve("a", &[]);
        let ids: Vec<i32> =
            serde_json::from_value(json_of(&session.call("wild_spawn", json!({})))).unwrap();
        assert!(ids.iter().all(|&id| is_running(id)));
        match ending {
            "SIGTERM" => session.process.signal(Signal::TERM),
            "SIGKILL" => session.process.signal(Signal::KILL),
            "deletion" => home.apply("services: {}\nservice_accounts: {a: {}}"),
            _ => drop(session.process.finish()),
        }
        wait_for(ending, || ids.iter().all(|&id| !is_running(id)).then_some(()));
    }
}
