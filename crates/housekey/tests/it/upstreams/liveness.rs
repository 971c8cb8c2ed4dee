// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Servers that take long to start, and servers that hang.

use std::fs;

use serde_json::json;

use super::scripted::{calls, home_with, lines};
use crate::harness::{Home, Session, text_of, wait_for};

#[test]
fn a_server_that_has_hung_is_restarted_and_the_call_is_not_repeated() {
    let home = home_with(json!({"inputSchema": {"type": "object"}}), "timeout_ms: 2000", "all");
    home.write("block", "");
    let mut session = home.serve("a", &["--limit", "hang-wait=500ms"]);
    assert!(text_of(&session.call("s_t", json!({"n": 1}))).starts_with("TIMEOUT"));
    wait_for("the restart", || (lines(&home, "starts").len() > 1).then_some(()));
    fs::remove_file(home.path("block")).unwrap();
    wait_for("an answer", || (text_of(&session.call("s_t", json!({}))) == "done").then_some(()));
    assert_eq!(calls(&home).iter().filter(|call| call["n"] == 1).count(), 1);
}

#[test]
fn a_server_that_waits_for_the_answer_to_its_question_is_left_alone() {
    let home = home_with(json!({"inputSchema": {"type": "object"}}), "timeout_ms: 2000", "all");
    home.write("ask", "");
    let process = home.start(&["serve", "--as", "a", "--limit", "hang-wait=100ms"]);
    let mut session = Session::open_with(process, json!({"elicitation": {}}));
    let asking = session.send_call("s_t", json!({}));
    let question = session.notification("elicitation/create");
    // The first has the hub check on the server, and the others outlast that check.
    for _ in 0..3 {
        let reply = session.call("s_t", json!({}));
        assert!(text_of(&reply).starts_with("TIMEOUT"), "{reply}");
    }
    let answer = json!({"jsonrpc": "2.0", "id": question["id"], "result": {"action": "decline"}});
    session.process.write(&format!("{answer}\n"));
    assert_eq!(text_of(&session.reply(asking)), "done");
    assert_eq!(lines(&home, "starts").len(), 1);
}

#[test]
fn a_start_is_given_up_after_start_timeout_ms() {
    let home = Home::with(
        "services: {s: {kind: stdio, start_timeout_ms: 1500, \
         command: [sh, -c, 'echo still loading >&2; exec sleep 600']}}",
    );
    let status = home.run(&["status", "--limit", "start-wait=10m"]);
    status.prints("did not answer within 1.5s").prints("still loading");
}

#[test]
fn a_call_waits_for_as_long_as_start_timeout_ms_allows() {
    let home = Home::with(&format!(
        "services: {{wild: {{{}, start_timeout_ms: 600000}}}}\n\
         service_accounts: {{a: {{grants: {{wild: [all]}}}}}}",
        super::wild("wild")
            .replace("command: [", r#"command: [sh, -c, 'sleep 1; exec "$0" "$1"', "#)
    ));
    home.run(&["--limit", "start-wait=1ms", "call", "--as", "a", "wild_echo", "{}"]).succeeds();
}
