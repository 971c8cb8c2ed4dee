// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use std::convert::Infallible;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::Method;
use http_body::Frame;
use http_body_util::StreamBody;
use mcp_transport_http::Transport;
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::support::{
    Headers, Host, call, initialize, json_of, listen, post, rpc, seconds, stateless, text,
    with_progress,
};

fn chunks(count: usize) -> impl stream::Stream<Item = Result<Frame<Bytes>, Infallible>> {
    stream::repeat_with(|| Ok(Frame::data(Bytes::from_static(&[b' '; 100])))).take(count)
}

#[tokio::test(start_paused = true)]
async fn a_body_must_be_small_and_prompt() {
    let host = Host::new(Transport::new().max_message_bytes(1000));
    assert_eq!(host.status(post(" ".repeat(1000))).await, 400);
    assert_eq!(host.status(post(" ".repeat(1001))).await, 413);
    for (count, status) in [(11, 413), (1, 408)] {
        let unending = StreamBody::new(chunks(count).chain(stream::pending()));
        assert_eq!(host.endpoint.handle(post("").map(|_| unending)).await.status(), status);
    }
}

#[tokio::test(start_paused = true)]
async fn one_caller_cannot_take_every_place() {
    let host = Host::new(Transport::new().max_in_flight(3).max_in_flight_per_caller(2));
    let from = |caller, request| Headers::with(stateless(request), "authorization", caller);
    host.start(from("ada", call("read", 5))).await;
    host.start(from("ada", call("read", 5))).await;
    let refused = host.send(from("ada", call("write", 0))).await;
    assert_eq!(
        (refused.status().as_u16(), refused.headers().contains_key("retry-after")),
        (503, true)
    );
    assert_eq!(json_of(refused).await["id"], 1);

    host.start(from("bob", call("read", 5))).await;
    assert_eq!(host.status(from("eve", call("write", 0))).await, 503);
    assert_eq!(host.log(), ["began"; 3]);
    sleep(seconds(6)).await;
    assert_eq!(host.status(from("ada", call("who", 0))).await, 200);
}

#[tokio::test]
async fn one_caller_cannot_hold_every_connection_with_streams() {
    let host = Host::new(Transport::new().max_in_flight_per_caller(1));
    let (first, second) =
        (host.open("ada", "2025-11-25").await, host.open("ada", "2025-11-25").await);
    let bob = host.open("bob", "2025-11-25").await;
    let stream = host.stream(first.bare(Method::GET)).await;
    assert_eq!(host.status(second.bare(Method::GET)).await, 503);
    for request in [second.ping(), first.bare(Method::GET), bob.bare(Method::GET)] {
        assert_eq!(host.status(request).await, 200);
    }
    drop(stream);
    assert_eq!(host.status(second.bare(Method::GET)).await, 200);
}

#[tokio::test(start_paused = true)]
async fn large_requests_share_a_budget_that_small_ones_pass() {
    let host = Host::new(Transport::new().max_in_flight_bytes(50_000));
    let large = || {
        stateless(rpc(
            "tools/call",
            json!({"name": "read", "arguments": {"s": 5, "pad": "x".repeat(49_600)}}),
        ))
    };
    let first = host.start(large()).await;
    assert_eq!(host.status(large()).await, 503);
    assert_eq!(host.status(stateless(call("who", 0))).await, 200);
    assert_eq!(first.await.unwrap().status(), 200);
    assert_eq!(host.status(large()).await, 200);
}

#[tokio::test]
async fn a_backlog_drops_notifications_but_never_the_reply() {
    let host = Host::new(Transport::new().max_backlog_bytes(1000));
    let messages = host.stream(stateless(with_progress(call("chatter", 0)))).await.rest().await;
    assert!((2..20).contains(&messages.len()), "{}", messages.len());
    assert_eq!(text(messages.last().unwrap()), "done");
}

#[tokio::test(start_paused = true)]
async fn shutdown_ends_streams_and_lets_running_calls_reply() {
    let (host, start) = (Host::new(Transport::new()), Instant::now());
    let session = host.open("ada", "2025-11-25").await;
    let (standalone, subscription) =
        (host.stream(session.bare(Method::GET)).await, host.stream(listen()).await);
    let calls = [
        host.start(session.post(call("read", 3))).await,
        host.start(stateless(call("read", 3))).await,
    ];
    let meanwhile = async {
        assert!(standalone.rest().await.is_empty());
        assert_eq!(subscription.rest().await[1]["result"]["resultType"], "complete");
        for request in
            [session.ping(), session.bare(Method::GET), initialize("2025-11-25"), listen()]
        {
            assert_eq!(host.status(request).await, 503);
        }
        assert!(start.elapsed().is_zero());
    };
    tokio::join!(host.endpoint.shutdown(), meanwhile);
    assert_eq!(start.elapsed(), seconds(3));
    for call in calls {
        assert_eq!(text(&json_of(call.await.unwrap()).await), "took 3");
    }
}

#[tokio::test(start_paused = true)]
async fn shutdown_cancels_what_is_slow_and_waits_for_what_must_finish() {
    let (host, start) = (Host::new(Transport::new().drain_timeout(seconds(2))), Instant::now());
    let read = host.start(stateless(call("read", 100))).await;
    host.start(stateless(call("write", 50))).await;
    host.endpoint.shutdown().await;
    assert_eq!(start.elapsed(), seconds(50));
    assert_eq!(host.log(), ["began", "began", "stopped", "finished"]);
    assert_eq!(read.await.unwrap().status(), 503);
}

#[tokio::test(start_paused = true)]
async fn a_host_can_disconnect_one_caller() {
    let host = Host::new(Transport::new());
    let (ada, bob) = (host.open("ada", "2025-11-25").await, host.open("bob", "2025-11-25").await);
    let (standalone, subscription) =
        (host.stream(ada.bare(Method::GET)).await, host.stream(listen()).await);
    let bobs_call = host.start(stateless(call("read", 3)).with("authorization", "bob")).await;
    host.endpoint.disconnect(|caller| caller == "ada");
    assert_eq!((standalone.rest().await.len(), subscription.rest().await.len()), (0, 1));
    assert_eq!(host.status(ada.ping()).await, 404);
    assert_eq!(host.status(bob.ping()).await, 200);
    assert_eq!(text(&json_of(bobs_call.await.unwrap()).await), "took 3");
}
