// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use http::Method;
use mcp_core::meta::{CLIENT_CAPABILITIES, PROTOCOL_VERSION};
use mcp_transport_http::Transport;
use serde_json::json;
use tokio::time::sleep;

use crate::support::{
    Headers, Host, call, listen, post, rpc, seconds, stateless, text, with_progress,
};

#[tokio::test(start_paused = true)]
async fn a_reply_with_nothing_to_stream_is_plain_json_and_opens_no_session() {
    let host = Host::new(Transport::new());
    let response = host.send(stateless(call("read", 5)).with("mcp-session-id", "ignored")).await;
    assert!(!response.headers().contains_key("mcp-session-id"));
    assert_eq!(text(&crate::support::json_of(response).await), "took 5");
}

#[tokio::test]
async fn each_error_has_its_status() {
    let host = Host::new(Transport::new());
    let list = |meta, date| {
        post(rpc("tools/list", json!({"_meta": meta})))
            .with("mcp-protocol-version", date)
            .with("mcp-method", "tools/list")
    };
    let in_room =
        || stateless(rpc("tools/call", json!({"name": "who", "arguments": {"room": "Café"}})));
    let cases = [
        (stateless(call("who", 0)).without("mcp-protocol-version"), 400, -32020),
        (stateless(call("who", 0)).with("mcp-method", "tools/list"), 400, -32020),
        (stateless(call("who", 0)).with("mcp-name", "read"), 400, -32020),
        (in_room(), 400, -32020),
        (stateless(call("ask", 0)), 400, -32021),
        (
            list(json!({PROTOCOL_VERSION: "2099-01-01", CLIENT_CAPABILITIES: {}}), "2099-01-01"),
            400,
            -32022,
        ),
        (list(json!({PROTOCOL_VERSION: "2026-07-28"}), "2026-07-28"), 400, -32602),
        (list(json!({}), "2026-07-28"), 400, -32602),
        (stateless(call("nope", 0)), 200, -32602),
        (stateless(rpc("ping", json!({}))), 404, -32601),
        (stateless(rpc("initialize", json!({}))), 404, -32601),
        (stateless(rpc("prompts/list", json!({}))), 404, -32601),
        (post("oops"), 400, -32700),
        (post(""), 400, -32700),
        (post("{}"), 400, -32600),
        (post(json!([call("who", 0)])).with("mcp-protocol-version", "2026-07-28"), 400, -32600),
    ];
    for (request, status, code) in cases {
        let (found, reply) = host.json(request).await;
        assert_eq!((found.as_u16(), &reply["error"]["code"]), (status, &json!(code)), "{reply}");
    }
    let (_, reply) = host.json(in_room().with("mcp-param-room", "=?base64?Q2Fmw6k=?=")).await;
    assert_eq!(text(&reply), "ada");
}

#[tokio::test]
async fn only_post_is_allowed_and_notifications_are_accepted() {
    let host = Host::new(Transport::new());
    for method in [Method::GET, Method::DELETE, Method::PUT] {
        let mut request = stateless(call("who", 0));
        *request.method_mut() = method;
        let response = host.send(request).await;
        assert_eq!(
            (response.status().as_u16(), &response.headers()["allow"]),
            (405, &"POST".parse().unwrap())
        );
    }
    let notice = |meta| {
        post(json!({"jsonrpc": "2.0", "method": "notifications/x", "params": {"_meta": meta}}))
    };
    assert_eq!(host.status(notice(json!({PROTOCOL_VERSION: "2026-07-28"}))).await, 202);
    assert_eq!(
        host.status(notice(json!({})).with("mcp-protocol-version", "2026-07-28")).await,
        202
    );
}

#[tokio::test(start_paused = true)]
async fn hanging_up_cancels_before_and_after_the_response_begins() {
    let host = Host::new(Transport::new());
    host.start(stateless(call("read", 10))).await.abort();
    sleep(seconds(1)).await;
    drop(host.stream(stateless(with_progress(call("read", 10)))).await);
    sleep(seconds(1)).await;
    assert_eq!(host.log(), ["began", "stopped", "began", "stopped"]);
}

#[tokio::test(start_paused = true)]
async fn work_that_outlives_its_cancellation_still_counts() {
    let host = Host::new(Transport::new().max_in_flight(1));
    host.start(stateless(call("write", 10))).await.abort();
    sleep(seconds(9)).await;
    assert_eq!(host.status(stateless(call("who", 0))).await, 503);
    sleep(seconds(2)).await;
    assert_eq!(host.log(), ["began", "finished"]);
    assert_eq!(host.status(stateless(call("who", 0))).await, 200);
}

#[tokio::test(start_paused = true)]
async fn a_subscription_is_acknowledged_then_hears_of_changes() {
    let host = Host::new(Transport::new().max_in_flight(1));
    let mut stream = host.stream(listen()).await;
    assert_eq!(
        stream.message().await.unwrap()["method"],
        "notifications/subscriptions/acknowledged"
    );
    host.tools.remove("who");
    assert_eq!(stream.message().await.unwrap()["method"], "notifications/tools/list_changed");
    assert_eq!(stream.event().await.unwrap(), ":");
    assert_eq!(stream.last_id, None);

    // Its place is free again, and a client that takes no stream is not left waiting.
    drop(stream);
    sleep(seconds(1)).await;
    assert_eq!(host.json(listen().with("accept", "application/json")).await.0, 200);
}

#[tokio::test]
async fn call_tool_reaches_a_grouped_tool_though_the_headers_name_only_itself() {
    let host = Host::new(Transport::new());
    host.tools.add(mcp_registry::Command::new("hidden").group("g"), || async { "here" }).unwrap();
    let params = json!({"name": "call_tool", "arguments": {"name": "hidden"}});
    assert_eq!(text(&host.json(stateless(rpc("tools/call", params))).await.1), "here");
}
