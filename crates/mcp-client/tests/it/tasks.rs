// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The tasks extension, against scripted servers. `real.rs` has it against our own.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use mcp_client::{Client, Error, ErrorKind, Options, Request, Revision, Round};
use mcp_core::meta::CLIENT_CAPABILITIES;
use serde_json::{Value, json};
use tokio::task::JoinHandle;

use crate::mock::{Mock, status};
use crate::wire::Wire;
use crate::{discovered, object, options, options_with, text};

type Call = JoinHandle<Result<mcp_catalog::Object, Error>>;

fn created() -> Value {
    json!({"resultType": "task", "taskId": "t1", "status": "working"})
}

fn state(status: &str, mut more: Value) -> Value {
    more["status"] = json!(status);
    more["pollIntervalMs"] = json!(0);
    more
}

async fn start(options: Options) -> (Call, Client, Wire) {
    let (client, mut wire) = Wire::modern(options).await;
    let caller = client.clone();
    let call = tokio::spawn(async move { caller.send(Request::call_tool("t", json!({}))).await });
    wire.answer("tools/call", created()).await;
    (call, client, wire)
}

#[tokio::test]
async fn tasks_are_declared_and_taken_only_on_request() {
    let (call, _client, mut wire) = start(options()).await;
    assert_eq!(call.await.unwrap().unwrap_err().kind(), ErrorKind::Protocol);
    wire.expect_silence().await;

    let options = options().with_tasks().with_capabilities(json!({"extensions": {"a/b": {}}}));
    let (_client, mut wire) = Wire::connecting(options.clone());
    assert_eq!(
        wire.expect("server/discover").await["params"]["_meta"][CLIENT_CAPABILITIES],
        json!({"extensions": {"a/b": {}, "io.modelcontextprotocol/tasks": {}}})
    );
    let (_client, mut wire) = Wire::connecting(options.with_revision(Revision::V2025_11_25));
    assert_eq!(
        wire.initialize().await["params"]["capabilities"],
        json!({"extensions": {"a/b": {}}})
    );
}

#[tokio::test]
async fn a_question_is_answered_once_however_long_it_is_listed() {
    let options =
        options().with_tasks().with_handler(|_| async { Ok(json!({"action": "decline"})) });
    let (call, _client, mut wire) = start(options).await;
    let question = json!({"method": "elicitation/create", "params": {"message": "Sure?"}});
    let asking = state("input_required", json!({"inputRequests": {"sure": question}}));
    wire.answer("tasks/get", asking.clone()).await;
    let update = wire.answer("tasks/update", json!({})).await;
    assert_eq!(update["params"]["taskId"], "t1");
    assert_eq!(update["params"]["inputResponses"], json!({"sure": {"action": "decline"}}));
    wire.answer("tasks/get", asking).await;
    wire.answer("tasks/get", state("completed", json!({"result": text("done")}))).await;
    assert_eq!(call.await.unwrap().unwrap(), object(text("done")));
    wire.expect_silence().await;
}

#[tokio::test]
async fn a_task_without_a_result_is_an_error_that_may_have_acted() {
    let question = json!({"inputRequests": {"a": {"method": "roots/list"}}});
    for (last, kind) in [
        (state("failed", json!({"error": {"code": -32602, "message": "no"}})), ErrorKind::Reply),
        (state("cancelled", json!({})), ErrorKind::Cancelled),
        (state("completed", json!({})), ErrorKind::Protocol),
        (state("paused", json!({})), ErrorKind::Protocol),
        (state("input_required", json!({"inputRequests": []})), ErrorKind::Protocol),
        (state("input_required", question), ErrorKind::Unanswered),
    ] {
        let (call, _client, mut wire) = start(options().with_tasks()).await;
        wire.answer("tasks/get", last).await;
        let error = call.await.unwrap().unwrap_err();
        assert_eq!((error.kind(), error.may_have_acted()), (kind, true));
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_that_is_dropped_or_gives_up_cancels_its_task() {
    let limit = Duration::from_secs(5);
    let options = options_with(|limits| limits.task_timeout = limit).with_tasks();
    for is_dropped in [true, false] {
        let (call, _client, mut wire) = start(options.clone()).await;
        wire.answer("tasks/get", json!({"status": "working", "pollIntervalMs": u64::MAX})).await;
        wire.expect_silence().await;
        if is_dropped {
            call.abort();
        } else {
            assert_eq!(call.await.unwrap().unwrap_err().kind(), ErrorKind::Timeout);
        }
        assert_eq!(wire.expect("tasks/cancel").await["params"]["taskId"], "t1");
    }
}

#[tokio::test]
async fn polls_carry_the_calls_headers_and_outlast_a_gateways_error() {
    let polls = AtomicUsize::new(0);
    let server = Mock::start(move |seen| match seen.what().as_str() {
        "server/discover" => seen.result(discovered()),
        "tools/call" => seen.result(created()),
        _ => match polls.fetch_add(1, Ordering::Relaxed) {
            0 => seen.result(state("working", json!({}))),
            2 => seen.result(state("completed", json!({"result": text("done")}))),
            _ => status(503),
        },
    })
    .await;
    let client = Client::connect(server.endpoint(), options().with_tasks()).await.unwrap();
    let call = Request::call_tool("t", json!({})).with_header("x-user", "ada").unwrap();
    let Round::Task(task) = client.round(call).await.unwrap() else { panic!() };
    assert_eq!(task.wait().await.unwrap(), object(text("done")));
    for poll in server.seen("tasks/get") {
        assert_eq!((poll.header("mcp-name"), poll.header("x-user")), (Some("t1"), Some("ada")));
    }
    assert_eq!(server.seen("tools/call").len(), 1);
}
