// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What one caller can make the server hold, and what is left for the others.

use http_body_util::BodyExt;
use mcp_transport_http::Transport;
use serde_json::{Value, json};

use crate::support::{Headers, Host, call, json_of, rpc, stateless, text};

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
