// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Rounds of questions, and whose a legacy server's request is.

use std::sync::mpsc;

use mcp_catalog::{Cancellation, LogLevel};
use mcp_client::{Asked, Client, Error, ErrorKind, Request, Round};
use serde_json::{Value, json};
use tokio::task::JoinHandle;

use crate::wire::Wire;
use crate::{options, options_with, result, soon, text, until};

fn roots(id: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": "roots/list"})
}

async fn call_as(
    party: &str,
    client: &Client,
    wire: &mut Wire,
) -> JoinHandle<Result<Round, Error>> {
    let (client, request) = (client.clone(), Request::call_tool("t", json!({})).with_party(party));
    let call = tokio::spawn(async move { client.round(request).await });
    wire.expect("tools/call").await;
    call
}

#[tokio::test]
async fn a_result_is_read_by_its_type_and_never_by_its_shape() {
    let (client, mut wire) = Wire::modern(options()).await;
    let (reply, ()) = tokio::join!(client.call_tool("t", json!({})), async {
        let again =
            json!({"resultType": "input_required", "requestState": "s", "_meta": {"a/b": 1}});
        let first = wire.answer("tools/call", again).await;
        let mut done = text("done");
        done["requestState"] = json!("only a field");
        let second = wire.answer("tools/call", done).await;
        assert_ne!(first["id"], second["id"]);
        assert_eq!(second["params"]["requestState"], "s");
        assert_eq!(second["params"].get("inputResponses"), None);
    });
    assert_eq!(reply.unwrap().to_text(), "done");
}

#[tokio::test]
async fn rounds_are_capped_and_an_undeclared_question_is_an_error() {
    let options =
        options_with(|limits| limits.rounds = 1).with_handler(|_| async { Ok(json!({})) });
    let (client, mut wire) = Wire::modern(options).await;
    let again = json!({"resultType": "input_required", "requestState": "s"});
    let (reply, _) = tokio::join!(client.call_tool("t", json!({})), async {
        wire.answer("tools/call", again.clone()).await;
        wire.answer("tools/call", again.clone()).await
    });
    assert_eq!(reply.unwrap_err().kind(), ErrorKind::Limit);

    let ask =
        json!({"resultType": "input_required", "inputRequests": {"r": {"method": "roots/list"}}});
    let (reply, _) = tokio::join!(client.call_tool("t", json!({})), wire.answer("tools/call", ask));
    assert_eq!(reply.unwrap_err().kind(), ErrorKind::Unanswered);
}

#[tokio::test]
async fn a_question_that_might_be_another_partys_goes_to_nobody() {
    let (client, mut wire) = Wire::legacy(options()).await;
    let calls = [call_as("a", &client, &mut wire).await, call_as("b", &client, &mut wire).await];
    wire.send(roots("q")).await;
    assert_eq!(wire.next().await.unwrap()["error"]["code"], -32601);
    assert!(calls.iter().all(|call| !call.is_finished()));
}

#[tokio::test(start_paused = true)]
async fn a_question_that_crosses_a_cancellation_does_not_reach_the_next_party() {
    let (client, mut wire) = Wire::legacy(options()).await;
    call_as("a", &client, &mut wire).await.abort();
    wire.expect("notifications/cancelled").await;
    let call = call_as("b", &client, &mut wire).await;
    wire.send(roots("for a")).await;
    assert_eq!(wire.next().await.unwrap()["error"]["code"], -32601);

    tokio::time::sleep(std::time::Duration::from_secs(6)).await;
    wire.send(roots("for b")).await;
    assert!(matches!(call.await.unwrap(), Ok(Round::Asked(_))));
}

#[tokio::test]
async fn one_partys_calls_share_its_questions_and_a_dropped_one_is_refused() {
    let (client, mut wire) = Wire::legacy(options()).await;
    let calls = [call_as("a", &client, &mut wire).await, call_as("a", &client, &mut wire).await];
    wire.send(roots("q1")).await;
    wire.send(roots("q2")).await;
    wire.expect_silence().await;
    for (call, id) in calls.into_iter().zip(["q1", "q2"]) {
        let Round::Asked(asked) = call.await.unwrap().unwrap() else { panic!("no question") };
        assert_eq!(asked.questions()[id].method(), "roots/list");
        drop(asked);
        let refusal = wire.next().await.unwrap();
        assert!(refusal["id"] == id && refusal["error"].is_object(), "{refusal}");
        wire.expect("notifications/cancelled").await;
    }
}

fn notification(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "method": method, "params": params})
}

/// Starts a call of `party`, at which the server asks the question `id`.
async fn asked_as(party: &str, id: &str, client: &Client, wire: &mut Wire) -> Box<Asked> {
    let call = call_as(party, client, wire).await;
    wire.send(roots(id)).await;
    wire.expect_silence().await;
    let Round::Asked(asked) = soon(call).await.unwrap().unwrap() else { panic!("no question") };
    assert!(asked.questions().contains_key(id));
    asked
}

#[tokio::test]
async fn a_call_that_waits_for_an_answer_does_not_block_another_partys_question() {
    let (client, mut wire) = Wire::legacy(options()).await;
    let _first = asked_as("a", "for a", &client, &mut wire).await;
    let _second = asked_as("b", "for b", &client, &mut wire).await;
    let third = call_as("c", &client, &mut wire).await;
    wire.send(roots("for a")).await;
    wire.expect_silence().await;
    assert!(!third.is_finished());
}

#[tokio::test]
async fn a_call_whose_question_was_withdrawn_may_be_asking_again() {
    let (client, mut wire) = Wire::legacy(options()).await;
    let _parked = asked_as("a", "first", &client, &mut wire).await;
    let _other = call_as("b", &client, &mut wire).await;
    wire.send(notification("notifications/cancelled", json!({"requestId": "first"}))).await;
    wire.send(roots("second")).await;
    assert_eq!(wire.next().await.unwrap()["error"]["code"], -32601);
}

#[tokio::test]
async fn with_a_server_that_asks_while_it_waits_every_call_may_be_asking() {
    let (client, mut wire) = Wire::legacy(options()).await;
    let _parked = asked_as("a", "first", &client, &mut wire).await;
    wire.send(roots("second")).await;
    wire.expect_silence().await;
    let _other = call_as("b", &client, &mut wire).await;
    wire.send(roots("third")).await;
    assert_eq!(wire.next().await.unwrap()["error"]["code"], -32601);
}

#[tokio::test]
async fn a_report_on_a_finished_call_does_not_reach_another_party() {
    let (client, mut wire) = Wire::legacy(options()).await;
    let (heard, hearing) = mpsc::channel();
    let mut earlier_token = Value::Null;
    for party in ["a", "a", "b", "a"] {
        let (logs, progress) = (heard.clone(), heard.clone());
        let request = Request::call_tool("t", json!({}))
            .with_party(party)
            .with_logs(LogLevel::Debug, move |_| logs.send(party).unwrap())
            .with_progress(move |_| progress.send("progress").unwrap());
        let (reply, ()) = tokio::join!(client.send(request), async {
            let call = wire.expect("tools/call").await;
            let late = json!({"progressToken": earlier_token, "progress": 1});
            wire.send(notification("notifications/progress", late)).await;
            let late = json!({"level": "info", "data": "about the call before"});
            wire.send(notification("notifications/message", late)).await;
            wire.send(result(&call, text("done"))).await;
            earlier_token = call["params"]["_meta"]["progressToken"].clone();
        });
        reply.unwrap();
    }
    assert_eq!(Vec::from_iter(hearing.try_iter()), ["a", "a"]);
}

#[tokio::test]
async fn a_withdrawn_question_stops_its_handler() {
    let (asked, alive) = (Cancellation::new(), std::sync::Arc::new(()));
    let (signal, weak) = (asked.clone(), std::sync::Arc::downgrade(&alive));
    let options = options().with_capabilities(json!({"roots": {}})).with_handler(move |_| {
        let alive = weak.upgrade();
        signal.cancel();
        async move {
            let _alive = alive;
            std::future::pending().await
        }
    });
    let (_client, mut wire) = Wire::legacy(options).await;
    wire.send(roots("q")).await;
    soon(asked.cancelled()).await;
    let params = json!({"requestId": "q"});
    wire.send(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}))
        .await;
    until(|| std::sync::Arc::strong_count(&alive) == 1).await;
    wire.expect_silence().await;
}

#[tokio::test]
async fn a_handler_declares_forms_and_no_more_unless_the_host_says_what_it_can_do() {
    let handler = |_| async { Ok(json!({})) };
    let roots = || json!({"roots": {}});
    for (options, expected) in [
        (options(), json!({})),
        (options().with_handler(handler), json!({"elicitation": {}})),
        (options().with_handler(handler).with_capabilities(roots()), roots()),
        (options().with_capabilities(roots()).with_handler(handler), roots()),
    ] {
        let (_client, mut wire) = Wire::connecting(options);
        let meta = &wire.expect("server/discover").await["params"]["_meta"];
        assert_eq!(meta[mcp_core::meta::CLIENT_CAPABILITIES], expected);
    }
}
