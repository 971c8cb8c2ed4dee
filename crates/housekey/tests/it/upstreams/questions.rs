// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A server's questions reach the client, with either era on either side.

use std::sync::atomic::Ordering;

use serde_json::{Value, json};

use super::proxy::{Web, web_home};
use super::{call_statelessly, json_of, received, wild, wild_home};
use crate::harness::{Home, Session, is_error, text_of, wait_for};

fn accepted() -> Value {
    json!({"action": "accept", "content": {}})
}

/// The parameters that answer the one question of `round`.
fn answer(tool: &str, round: &Value) -> Value {
    assert_eq!(round["result"]["resultType"], "input_required", "{round}");
    let key = round["result"]["inputRequests"].as_object().unwrap().keys().next().unwrap();
    let state = &round["result"]["requestState"];
    json!({"name": tool, "requestState": state, "inputResponses": {key: accepted()}})
}

/// Calls `tool` in a session that accepts each of its `questions`.
fn call_in_a_session(home: &Home, tool: &str, questions: usize) -> Value {
    let process = home.start(&["serve", "--as", "a"]);
    let mut session = Session::open_with(process, json!({"elicitation": {}}));
    let id = session.send_call(tool, json!({}));
    for _ in 0..questions {
        let question = session.notification("elicitation/create");
        let response = json!({"jsonrpc": "2.0", "id": question["id"], "result": accepted()});
        session.process.write(&format!("{response}\n"));
    }
    session.reply(id)
}

/// A session of `gated`, whose first call of `tool` is approved.
fn approved_session(home: &Home, tool: &str) -> Session {
    home.call("gated", tool, json!({})).exits(1);
    home.run(&["approve", &home.pending_approval()]).succeeds();
    home.serve("gated", &["--approval-wait=0"])
}

#[test]
fn a_session_is_asked_by_a_server_of_either_era() {
    assert_eq!(json_of(&call_in_a_session(&wild_home(""), "wild_ask", 1)), accepted());
    let web = Web::start("127.0.0.1:0");
    assert_eq!(text_of(&call_in_a_session(&web_home(web.address, "", ""), "web_ask", 2)), "0");
}

#[test]
fn a_server_that_asks_a_client_that_cannot_answer_is_told_so() {
    let home = wild_home("");
    assert_eq!(json_of(&home.serve("a", &[]).call("wild_ask", json!({}))), Value::Null);
}

#[test]
fn an_approved_call_finishes_its_rounds_with_a_stateless_server_and_cannot_be_replayed() {
    let web = Web::start("127.0.0.1:0");
    let home = web_home(web.address, "", "");
    let mut session = approved_session(&home, "web_ask");
    let mut call = |params: &Value| call_statelessly(&mut session, params.clone());
    let start = json!({"name": "web_ask"});
    let second = answer("web_ask", &call(&start));
    let third = answer("web_ask", &call(&second));
    assert_eq!(text_of(&call(&third)), "0");
    for replay in [&third, &second, &start] {
        assert!(call(replay)["result"]["_meta"]["housekey/approval"].is_object());
    }
    assert_eq!(web.acted.load(Ordering::Relaxed), 1);
}

#[test]
fn an_older_servers_call_waits_for_a_stateless_client_and_is_continued_once() {
    let home = wild_home("");
    let sessions = [home.serve("a", &[]), approved_session(&home, "wild_ask")];
    for mut session in sessions {
        let mut call = |params: &Value| call_statelessly(&mut session, params.clone());
        let mut unanswered = answer("wild_ask", &call(&json!({"name": "wild_ask"})));
        unanswered["inputResponses"] = json!({});
        let answered = answer("wild_ask", &call(&unanswered));
        assert_eq!(json_of(&call(&answered)), accepted());
        assert!(is_error(&call(&answered)));
    }
    assert_eq!(received(&home, "tools/call").len(), 2);
}

#[test]
fn an_open_question_ends_with_the_grant() {
    let home = wild_home("");
    let mut stateless = home.serve("a", &[]);
    let round = call_statelessly(&mut stateless, json!({"name": "wild_ask"}));
    let process = home.start(&["serve", "--as", "a"]);
    let mut session = Session::open_with(process, json!({"elicitation": {}}));
    let id = session.send_call("wild_ask", json!({}));
    session.notification("elicitation/create");

    home.apply(&format!(
        "services: {{wild: {{{}}}}}\n\
         service_accounts: {{a: {{}}, gated: {{grants: {{wild: ['all:approval']}}}}}}",
        wild("wild")
    ));
    let ended = session.reply(id).to_string();
    assert!(ended.contains("stopped while it waited"), "{ended}");
    let both_are_cancelled = || received(&home, "notifications/cancelled").len() == 2;
    wait_for("the server to be told", || both_are_cancelled().then_some(()));
    assert!(call_statelessly(&mut stateless, answer("wild_ask", &round))["error"].is_object());
}
