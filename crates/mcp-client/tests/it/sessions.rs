// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Legacy HTTP: sessions that end, streams that resume, and HTTP+SSE.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

use axum::response::{IntoResponse, Response};
use mcp_catalog::Change;
use mcp_client::{Client, ErrorKind, Revision};
use serde_json::json;
use tokio::sync::mpsc::UnboundedSender;

use crate::mock::{Mock, Seen, events, open_events, status};
use crate::{heard_changes, initialized, options, result, soon, text, until};

type Stream = Arc<Mutex<Option<UnboundedSender<String>>>>;

/// A server that numbers its sessions from 1, and leaves the rest to `answer`.
async fn legacy(answer: impl Fn(&Seen, u32) -> Response + Send + Sync + 'static) -> Mock {
    let sessions = AtomicU32::new(1);
    Mock::start(move |seen| match (seen.what().as_str(), seen.header("mcp-session-id")) {
        ("initialize", None) => {
            let id = sessions.fetch_add(1, Ordering::Relaxed).to_string();
            ([("mcp-session-id", id)], seen.result(initialized())).into_response()
        }
        (_, None) => status(400),
        ("notifications/initialized" | "notifications/cancelled" | "DELETE", _) => status(202),
        (_, Some(id)) => answer(seen, id.parse().unwrap()),
    })
    .await
}

#[tokio::test]
async fn a_lost_session_is_replaced_once_for_all_calls() {
    let losses: [fn(&Seen) -> Response; 2] =
        [|_| status(404), |seen| seen.error(400, -32000, "No valid session ID provided")];
    for loss in losses {
        let mock = legacy(move |seen, session| match (seen.what().as_str(), session) {
            ("GET", _) => status(404),
            (_, 1) => loss(seen),
            _ => seen.result(text("ok")),
        });
        let mock = mock.await;
        let client = Client::connect(mock.endpoint(), options()).await.unwrap();
        let calls =
            futures_util::future::join_all((0..8).map(|_| client.call_tool("t", json!({}))));
        assert!(calls.await.iter().all(Result::is_ok));
        assert_eq!(mock.seen("initialize").len(), 2);
        client.close().await;
        let end = &mock.seen("DELETE")[0];
        assert_eq!(end.header("mcp-session-id"), Some("2"));
        assert_eq!(end.header("mcp-protocol-version"), Some("2025-06-18"));
    }
}

#[tokio::test]
async fn a_call_is_retried_only_once() {
    let mock = legacy(|_, _| status(404)).await;
    let client = Client::connect(mock.endpoint(), options()).await.unwrap();
    let error = client.call_tool("t", json!({})).await.unwrap_err();
    assert_eq!((error.kind(), error.may_have_acted()), (ErrorKind::SessionEnded, false));
    assert_eq!(mock.seen("tools/call").len(), 2);
}

#[tokio::test]
async fn a_cut_stream_is_resumed_and_the_call_is_not_repeated() {
    for is_session_lost in [false, true] {
        let call = Mutex::new(json!(null));
        let mock = legacy(move |seen, _| {
            match (seen.what().as_str(), seen.header("last-event-id")) {
                ("tools/call", _) => {
                    *call.lock().unwrap() = seen.json();
                    events(
                        "id: e1\nretry: 20\ndata:\n\ndata: {\"jsonrpc\":\"2.0\",\"id\":3,\"result\":{",
                    )
                }
                (_, Some(_)) if is_session_lost => status(404),
                (_, Some("e1")) => {
                    events(format!("data: {}\n\n", result(&call.lock().unwrap(), text("ok"))))
                }
                _ => status(405),
            }
        });
        let mock = mock.await;
        let client = Client::connect(mock.endpoint(), options()).await.unwrap();
        match client.call_tool("t", json!({})).await {
            Ok(reply) => assert!(reply.to_text() == "ok" && !is_session_lost),
            Err(error) => assert!(error.may_have_acted() && is_session_lost, "{error}"),
        }
        assert_eq!(mock.seen("tools/call").len(), 1);
    }
}

#[tokio::test]
async fn the_sessions_stream_carries_changes_and_requests_and_survives_a_restart() {
    let (stream, oldest) = (Stream::default(), Arc::new(AtomicU32::new(1)));
    let shared = (stream.clone(), oldest.clone());
    let mock = legacy(move |seen, session| match seen.what().as_str() {
        _ if session < shared.1.load(Ordering::Relaxed) => status(404),
        "GET" => {
            let (sender, response) = open_events();
            *shared.0.lock().unwrap() = Some(sender);
            response
        }
        _ => status(202),
    });
    let mock = mock.await;
    let (changes, _listening, mut heard) = heard_changes();
    let _client = Client::connect(mock.endpoint(), options().with_changes(changes)).await.unwrap();
    until(|| stream.lock().unwrap().is_some()).await;
    let sender = stream.lock().unwrap().take().unwrap();
    let change = json!({"jsonrpc": "2.0", "method": "notifications/prompts/list_changed"});
    let ping = json!({"jsonrpc": "2.0", "id": "p", "method": "ping"});
    sender.send(format!("data: {change}\n\ndata: {ping}\n\n")).unwrap();
    while soon(heard.recv()).await != Some(Change::Prompts) {}
    until(|| mock.seen("POST").iter().any(|seen| seen.json() == result(&ping, json!({})))).await;

    oldest.store(2, Ordering::Relaxed);
    drop(sender);
    assert_eq!(soon(heard.recv()).await, Some(Change::Tools));
    assert_eq!(mock.seen("GET").last().unwrap().header("mcp-session-id"), Some("2"));
}

#[tokio::test]
async fn a_dropped_legacy_call_is_cancelled_by_a_notification() {
    let streams = Mutex::new(Vec::new());
    let mock = legacy(move |_, _| {
        let (sender, response) = open_events();
        streams.lock().unwrap().push(sender);
        response
    });
    let mock = mock.await;
    let client = Client::connect(mock.endpoint(), options()).await.unwrap();
    tokio::select! {
        reply = client.call_tool("t", json!({})) => panic!("{reply:?}"),
        () = until(|| !mock.seen("tools/call").is_empty()) => {}
    }
    until(|| !mock.seen("notifications/cancelled").is_empty()).await;
    let cancelled = mock.seen("notifications/cancelled")[0].json();
    assert_eq!(cancelled["params"]["requestId"], mock.seen("tools/call")[0].json()["id"]);
}

async fn old_sse(endpoint: String, stream: Stream) -> Mock {
    Mock::start(move |seen| {
        let mut stream = stream.lock().unwrap();
        let value = match (seen.what().as_str(), seen.uri.path()) {
            ("GET", _) => {
                let (sender, response) = open_events();
                sender.send(format!("event: endpoint\ndata: {endpoint}\n\n")).unwrap();
                *stream = Some(sender);
                return response;
            }
            (_, "/mcp") => return status(405),
            ("initialize", _) => json!({"protocolVersion": "2024-11-05", "capabilities": {}}),
            ("tools/call", _) => text(seen.uri.query().unwrap()),
            _ => return status(202),
        };
        let event = format!("event: message\ndata: {}\n\n", result(&seen.json(), value));
        stream.as_ref().unwrap().send(event).unwrap();
        status(202)
    })
    .await
}

#[tokio::test]
async fn http_with_sse_is_detected_and_ends_with_its_stream() {
    let stream = Stream::default();
    let mock = old_sse("/messages?session=7".to_owned(), stream.clone()).await;
    let client = Client::connect(mock.endpoint(), options()).await.unwrap();
    assert_eq!(client.server().revision(), Revision::V2024_11_05);
    assert_eq!(client.call_tool("t", json!({})).await.unwrap().to_text(), "session=7");
    stream.lock().unwrap().take();
    assert_eq!(soon(client.closed()).await.kind(), ErrorKind::Disconnected);
}

#[tokio::test]
async fn an_sse_endpoint_at_another_origin_is_refused() {
    let other = Mock::start(|_| status(202)).await;
    let mock = old_sse(format!("{}/messages", other.origin), Stream::default()).await;
    let error = Client::connect(mock.endpoint(), options()).await.unwrap_err();
    assert!(error.to_string().contains("another origin") && other.all().is_empty(), "{error}");
}
