// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What one caller can make the server hold, and what is left for the others.

use std::sync::{Arc, Mutex, mpsc};

use http_body_util::BodyExt;
use mcp_registry::Command;
use mcp_transport_http::Transport;
use serde_json::{Value, json};
use tokio::sync::Notify;

use crate::support::{Headers, Host, Post, call, json_of, rpc, seconds, stateless, text};

/// `who` answers with the caller's name.
fn long_name(letter: &str) -> String {
    letter.repeat(30_000)
}

#[tokio::test]
async fn a_caller_who_reads_nothing_loses_large_replies_until_it_reads() {
    for accept in ["application/json", "text/event-stream"] {
        let host = Host::new(Transport::new().max_unread_bytes(200_000).shares(4));
        let who = |letter| {
            let request = stateless(call("who", 0)).with("authorization", &long_name(letter));
            host.send(request.with("accept", accept))
        };
        let read = async |response: http::Response<mcp_transport_http::Body>| {
            let bytes = response.into_body().collect().await.unwrap().to_bytes();
            let json = bytes.strip_prefix(b"data: ").unwrap_or(&bytes);
            serde_json::from_slice::<Value>(json).unwrap()
        };
        let unread = [who("a").await, who("a").await];
        let dropped = read(who("a").await).await;
        assert_eq!((&dropped["id"], &dropped["error"]["code"]), (&json!(1), &json!(-32603)));
        assert_eq!(text(&read(who("b").await).await), long_name("b"));
        for response in unread {
            assert_eq!(text(&read(response).await), long_name("a"));
        }
        // The task that fed each stream still has to end.
        tokio::task::yield_now().await;
        assert_eq!(text(&read(who("a").await).await), long_name("a"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_request_of_many_small_values_counts_for_what_it_takes() {
    let host = Host::new(Transport::new().max_in_flight_bytes(12 << 20).shares(4));
    let dense = || {
        let arguments = json!({"s": 5, "rows": vec![json!({"a": 1}); 5000]});
        stateless(rpc("tools/call", json!({"name": "read", "arguments": arguments})))
    };
    let first = host.start(dense()).await;
    assert_eq!(host.status(dense()).await, 503);
    assert_eq!(host.status(dense().with("authorization", "bob")).await, 200);
    assert_eq!(text(&json_of(first.await.unwrap()).await), "took 5");
}

/// A call with so many values that each pass over them takes a while.
fn costly_call(tool: &str, seconds: u64) -> Post {
    let arguments = json!({"s": seconds, "rows": vec![json!({"a": 1}); 40_000]});
    stateless(rpc("tools/call", json!({"name": tool, "arguments": arguments})))
}

#[tokio::test]
async fn a_small_request_is_answered_while_a_costly_one_keeps_its_thread_busy() {
    let host = Host::new(Transport::new());
    let began = Arc::new(Notify::new());
    let (release, released) = mpsc::channel();
    let (has_begun, released) = (began.clone(), Mutex::new(released));
    let busy = move |_, _| {
        has_begun.notify_one();
        let was_released = released.lock().unwrap().recv_timeout(seconds(20)).is_ok();
        async move { was_released.to_string() }
    };
    host.tools.add_raw(Command::new("busy").read_only(), busy).unwrap();

    let costly = host.start(costly_call("busy", 0)).await;
    began.notified().await;
    assert_eq!(text(&host.json(stateless(call("who", 0))).await.1), "ada");
    release.send(()).unwrap();
    let reply = costly.await.unwrap().into_body().collect().await.unwrap().to_bytes();
    assert!(str::from_utf8(&reply).unwrap().contains(r#""text":"true""#), "{reply:?}");
}

#[tokio::test]
async fn a_costly_request_is_cancelled_when_its_client_hangs_up() {
    let host = Host::new(Transport::new());
    let costly = host.start(costly_call("read", 200)).await;
    while host.log().is_empty() {
        tokio::task::yield_now().await;
    }
    costly.abort();
    host.endpoint.shutdown().await;
    assert_eq!(host.log(), ["began", "stopped"]);
}
