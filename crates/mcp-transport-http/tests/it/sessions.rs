// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use http::Method;
use mcp_transport_http::Transport;
use serde_json::json;
use tokio::time::sleep;

use crate::support::{Headers, Host, Stream, call, initialize, json_of, post, rpc, seconds, text};

const NEWEST: &str = "2025-11-25";

#[tokio::test]
async fn a_session_lasts_from_initialize_to_delete() {
    let host = Host::new(Transport::new());
    let session = host.open("ada", NEWEST).await;
    assert_ne!(session.id, host.open("ada", NEWEST).await.id);
    let initialized = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    assert_eq!(host.status(session.post(initialized.clone())).await, 202);
    assert_eq!(host.status(post(initialized)).await, 400);
    assert_eq!(host.status(session.ping().without("mcp-session-id")).await, 400);
    assert_eq!(host.status(session.ping().with("mcp-session-id", "unknown")).await, 404);
    assert_eq!(host.status(session.ping().with("mcp-protocol-version", "1999-01-01")).await, 400);
    assert_eq!(host.status(session.ping().with("mcp-protocol-version", NEWEST)).await, 200);
    // A 404 would tell the client that its session is gone.
    assert_eq!(host.status(session.post(rpc("nope", json!({})))).await, 200);

    assert_eq!(host.status(session.bare(Method::DELETE)).await, 204);
    for request in [session.ping(), session.bare(Method::GET), session.bare(Method::DELETE)] {
        assert_eq!(host.status(request).await, 404);
    }
}

#[tokio::test]
async fn the_handshake_never_settles_on_a_stateless_revision() {
    let host = Host::new(Transport::new());
    let (_, reply) = host.json(initialize("2026-07-28")).await;
    assert_eq!(reply["result"]["protocolVersion"], NEWEST);
    let failed = host.send(post(rpc("initialize", json!({})))).await;
    assert!(!failed.headers().contains_key("mcp-session-id"));
}

#[tokio::test]
async fn a_session_belongs_to_the_caller_that_opened_it() {
    let host = Host::new(Transport::new());
    let session = host.open("ada", NEWEST).await;
    let unknown = host.json(session.ping().with("mcp-session-id", "unknown")).await;
    for request in [session.ping(), session.bare(Method::GET), session.bare(Method::DELETE)] {
        assert_eq!(host.json(request.with("authorization", "bob")).await, unknown);
    }
    assert_eq!(text(&host.json(session.post(call("who", 0))).await.1), "ada");
}

#[tokio::test(start_paused = true)]
async fn overlapping_posts_with_one_id_each_get_their_own_answer() {
    let host = Host::new(Transport::new());
    let session = host.open("ada", NEWEST).await;
    let (slow, quick) = tokio::join!(
        host.json(session.post(call("read", 2))),
        host.json(session.post(call("read", 1)))
    );
    assert_eq!((text(&slow.1), text(&quick.1)), ("took 2", "took 1"));
}

#[tokio::test(start_paused = true)]
async fn a_cancellation_stops_the_work_and_there_is_no_reply() {
    let host = Host::new(Transport::new().max_in_flight(1));
    let (session, other) = (host.open("ada", NEWEST).await, host.open("ada", NEWEST).await);
    let slow = host.start(session.post(call("read", 10))).await;
    let cancel =
        json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}});
    host.send(other.post(cancel.clone())).await;
    sleep(seconds(1)).await;
    assert_eq!(host.log(), ["began"]);
    assert_eq!(host.status(session.post(cancel)).await, 202);
    assert!(Stream::of(slow.await.unwrap()).rest().await.is_empty());
    assert_eq!(host.log(), ["began", "stopped"]);
}

#[tokio::test(start_paused = true)]
async fn hanging_up_does_not_cancel_but_ending_the_session_does() {
    let host = Host::new(Transport::new());
    let session = host.open("ada", NEWEST).await;
    host.start(session.post(call("read", 10))).await.abort();
    sleep(seconds(11)).await;
    let slow = host.start(session.post(call("read", 10))).await;
    host.send(session.bare(Method::DELETE)).await;
    // Not 404, after which a client would repeat a call that may have acted.
    assert_eq!(slow.await.unwrap().status(), 410);
    assert_eq!(host.log(), ["began", "finished", "began", "stopped"]);
}

#[tokio::test]
async fn batches_are_for_2025_03_26_alone() {
    let host = Host::new(Transport::new());
    let batch = json!([call("who", 0), {"jsonrpc": "2.0", "id": 2, "method": "ping"}]);
    let response = host.send(host.open("ada", "2025-03-26").await.post(batch.clone())).await;
    assert_eq!(json_of(response).await.as_array().unwrap().len(), 2);
    assert_eq!(host.status(host.open("ada", "2025-06-18").await.post(batch)).await, 400);
}

#[tokio::test(start_paused = true)]
async fn a_session_expires_unless_it_is_used_or_has_a_stream() {
    let host = Host::new(Transport::new().session_idle_timeout(seconds(10)));
    let [idle, used, listening] = [(); 3].map(|()| host.open("ada", NEWEST));
    let (idle, used, listening) = tokio::join!(idle, used, listening);
    let stream = host.stream(listening.bare(Method::GET)).await;
    for _ in 0..3 {
        sleep(seconds(9)).await;
        assert_eq!(host.status(used.ping()).await, 200);
    }
    assert_eq!(host.status(idle.ping()).await, 404);
    drop(stream);
    assert_eq!(host.status(listening.ping()).await, 200);
    sleep(seconds(10)).await;
    assert_eq!(host.status(listening.ping()).await, 404);
}

#[tokio::test(start_paused = true)]
async fn at_the_cap_the_caller_with_the_most_sessions_loses_its_oldest() {
    let host = Host::new(Transport::new().max_sessions(3));
    let mut sessions = Vec::new();
    for caller in ["bob", "ada", "ada", "ada", "ada"] {
        sessions.push(host.open(caller, NEWEST).await);
        sleep(seconds(1)).await;
    }
    for (session, status) in sessions.iter().zip([200, 404, 404, 200, 200]) {
        assert_eq!(host.status(session.ping()).await, status);
    }

    // Open streams protect sessions from their own caller, but cannot keep another out.
    let _streams = tokio::join!(
        host.stream(sessions[3].bare(Method::GET)),
        host.stream(sessions[4].bare(Method::GET))
    );
    assert_eq!(host.status(initialize(NEWEST)).await, 503);
    host.open("eve", NEWEST).await;
    assert_eq!(host.status(sessions[0].ping()).await, 200);
}
