// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! One handler asks its client in both eras.

use std::task::Poll;
use std::time::Duration;

use mcp_core::Revision;
use serde_json::{Value, json};

use crate::client::{Client, ELAPSED, LEGACY, MODERN, finish, poll};
use crate::host::Host;

fn accepted(word: impl Into<Value>) -> Value {
    json!({"action": "accept", "content": {"word": word.into()}})
}

fn sampled() -> Value {
    json!({"role": "assistant", "model": "m", "content": {"type": "text", "text": "world"}})
}

/// Answers the one question that is open, and returns it.
fn answer(client: &Client, key: &str, body: Value) -> Value {
    let [question] = &client.received()[..] else { panic!("not exactly one question") };
    assert_eq!(client.send(json!({"jsonrpc": "2.0", "id": question["id"], key: body})), None);
    question.clone()
}

#[test]
fn a_session_is_asked_and_the_handler_waits() {
    let client = Client::open(&Host::serve().1, LEGACY);
    let mut work = client.start("tools/call", json!({"name": "ask"}));
    assert_eq!(answer(&client, "result", accepted("hello"))["method"], "elicitation/create");
    assert_eq!(poll(&mut work), Poll::Pending);
    assert_eq!(answer(&client, "result", sampled())["method"], "sampling/createMessage");
    assert_eq!(finish(&mut work).unwrap()["result"]["content"][0]["text"], r#""hello" world"#);
}

#[test]
fn a_stateless_client_returns_with_each_answer_and_the_handler_acts_once() {
    let (host, server) = Host::serve();
    let client = Client::open(&server, MODERN);
    let again = |previous: &Value, answers: Value| {
        let state = &previous["requestState"];
        let params = json!({"name": "ask", "requestState": state, "inputResponses": answers});
        client.result("tools/call", params)
    };
    let first = client.call("ask");
    assert_eq!(first["resultType"], "input_required");
    assert_eq!(again(&first, json!({"other": 1}))["inputRequests"], first["inputRequests"]);

    let second = again(&first, json!({"first": accepted("hello")}));
    assert_eq!(second["inputRequests"]["second"]["method"], "sampling/createMessage");
    let done = again(&second, json!({"first": accepted("changed"), "second": sampled()}));
    assert_eq!(done["content"][0]["text"], r#""hello" world"#);
    assert_eq!(host.events(), ["acted"]);
    assert!(client.received().is_empty());
}

#[test]
fn state_is_good_for_one_caller_and_request_until_it_expires() {
    let (host, server) = Host::serve();
    let client = |caller| Client::new(&server, caller, MODERN, json!({"elicitation": {}}));
    let original = json!({"name": "relay", "arguments": {"a": 1, "b": 2}});
    let issued = client("ann").result("tools/call", original.clone())["requestState"].clone();
    let retry = |caller, mut params: Value, state: &str| {
        params["requestState"] = state.into();
        client(caller).error_code("tools/call", params)
    };
    let state = issued.as_str().unwrap();

    assert_eq!(retry("ann", original.clone(), state), Value::Null);
    assert_eq!(retry("bob", original.clone(), state), -32602);
    assert_eq!(
        retry("ann", json!({"name": "relay", "arguments": {"a": 1, "b": 3}}), state),
        -32602
    );
    assert_eq!(retry("ann", json!({"name": "ask", "arguments": {"a": 1, "b": 2}}), state), -32602);
    assert_eq!(host.events(), ["refused relay", "refused relay", "refused ask"]);
    for at in 0..state.len() {
        let mut altered = state.to_owned();
        altered.replace_range(at..=at, if &state[at..=at] == "A" { "B" } else { "A" });
        assert_eq!(retry("ann", original.clone(), &altered), -32602, "byte {at}");
    }
    ELAPSED.set(Duration::from_mins(16));
    assert_eq!(retry("ann", original, state), -32602);
}

#[test]
fn a_client_is_not_asked_what_it_did_not_declare() {
    let server = Host::serve().1;
    let stateless = Client::new(&server, (), MODERN, json!({"sampling": {}}));
    let error = stateless.request("tools/call", json!({"name": "ask"}))["error"].clone();
    assert_eq!(error["code"], -32021);
    assert_eq!(error["data"], json!({"requiredCapabilities": {"elicitation": {}}}));

    // These declare elicitation, but their revisions lack it or its URL mode.
    for (revision, tool) in [(Revision::V2025_03_26, "ask"), (Revision::V2025_06_18, "url")] {
        let client = Client::open(&server, revision);
        assert_eq!(client.call(tool)["isError"], true);
        assert!(client.received().is_empty());
    }
}

#[test]
fn only_one_revision_has_elicitation_ids() {
    let server = Host::serve().1;
    let client = Client::open(&server, LEGACY);
    let _work = client.start("tools/call", json!({"name": "url"}));
    assert!(client.received()[0]["params"]["elicitationId"].is_string());
    let round = Client::open(&server, MODERN).call("url");
    let params = json!({"mode": "url", "message": "?", "url": "https://example.org"});
    assert_eq!(round["inputRequests"]["open"]["params"], params);
}

#[test]
fn a_wrong_answer_an_error_or_a_departure_fails_the_call() {
    let client = Client::open(&Host::serve().1, LEGACY);
    let ask = || client.start("tools/call", json!({"name": "ask"}));

    let mut work = ask();
    answer(&client, "result", accepted(7));
    assert!(finish(&mut work).unwrap()["error"]["message"].as_str().unwrap().contains("`word`"));

    let mut work = ask();
    answer(&client, "error", json!({"code": -1, "message": "no thanks"}));
    assert!(finish(&mut work).unwrap()["error"]["message"].as_str().unwrap().contains("no thanks"));

    let mut work = ask();
    client.session.close();
    assert_eq!(finish(&mut work).unwrap()["error"]["code"], -32603);
}

#[test]
fn cancelling_a_call_withdraws_its_question() {
    let client = Client::open(&Host::serve().1, LEGACY);
    let mut work = client.start("tools/call", json!({"name": "ask"}));
    client.cancel();
    assert_eq!(finish(&mut work), None);
    let received = client.received();
    assert_eq!(received[1]["method"], "notifications/cancelled");
    assert_eq!(received[1]["params"]["requestId"], received[0]["id"]);
}
