// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Telling the eras apart on a shared stream, and listening in each.

use mcp_catalog::Change;
use mcp_client::{ErrorKind, Revision};
use serde_json::{Value, json};

use crate::wire::Wire;
use crate::{discovered, error, heard_changes, options, options_with, result, soon};

fn unsupported(probe: &Value, supported: &str) -> Value {
    let mut reply = error(probe, -32022, "no");
    reply["error"]["data"] = json!({"supported": [supported]});
    reply
}

#[tokio::test]
async fn any_answer_that_is_not_modern_falls_back() {
    let answers: [fn(&Value) -> Value; 5] = [
        |probe| error(probe, -32602, "invalid"),
        |probe| error(probe, -32601, "unknown"),
        |probe| error(probe, 7, "not initialized"),
        |probe| result(probe, json!({})),
        |probe| json!({"jsonrpc": "2.0", "id": probe["id"], "error": "what?"}),
    ];
    for answer in answers {
        let (client, mut wire) = Wire::connecting(options());
        let probe = wire.expect("server/discover").await;
        wire.send(answer(&probe)).await;
        let request = wire.initialize().await;
        assert_eq!(request["params"].get("_meta"), None);
        assert_eq!(client.await.unwrap().unwrap().server().revision(), Revision::V2025_06_18);
    }
}

#[tokio::test(start_paused = true)]
async fn silence_falls_back_and_a_slow_modern_server_is_still_found() {
    let impatient =
        || options_with(|limits| limits.probe_timeout = std::time::Duration::from_secs(2));
    let (client, mut wire) = Wire::connecting(impatient());
    wire.expect("server/discover").await;
    wire.initialize().await;
    let _client = client.await.unwrap().unwrap();
    wire.expect_silence().await;

    let (client, mut wire) = Wire::connecting(impatient());
    let (probe, initialize) =
        (wire.expect("server/discover").await, wire.expect("initialize").await);
    wire.send(error(&initialize, -32601, "no handshake here")).await;
    wire.send(result(&probe, discovered())).await;
    assert_eq!(client.await.unwrap().unwrap().server().revision(), Revision::V2026_07_28);
}

#[tokio::test]
async fn a_modern_error_does_not_fall_back() {
    let answers: [fn(&Value) -> Value; 3] = [
        |probe| error(probe, -32020, "header"),
        |probe| error(probe, -32021, "capability"),
        |probe| unsupported(probe, "2099-01-01"),
    ];
    for answer in answers {
        let (client, mut wire) = Wire::connecting(options());
        let probe = wire.expect("server/discover").await;
        wire.send(answer(&probe)).await;
        assert_eq!(client.await.unwrap().unwrap_err().kind(), ErrorKind::Reply);
        assert_eq!(wire.next().await, None);
    }
}

#[tokio::test]
async fn a_revision_is_picked_from_those_supported() {
    let (_client, mut wire) = Wire::connecting(options());
    let probe = wire.expect("server/discover").await;
    wire.send(unsupported(&probe, "2025-06-18")).await;
    assert_eq!(wire.initialize().await["params"]["protocolVersion"], "2025-06-18");
}

#[tokio::test]
async fn an_unknown_revision_ends_the_handshake() {
    let (client, mut wire) = Wire::connecting(options().with_revision(Revision::V2025_11_25));
    wire.answer("initialize", json!({"protocolVersion": "1.0"})).await;
    assert!(client.await.unwrap().unwrap_err().to_string().contains("revision `1.0`"));
}

async fn acknowledge(wire: &mut Wire) -> Value {
    let listen = wire.expect("subscriptions/listen").await;
    let params = json!({"_meta": {"io.modelcontextprotocol/subscriptionId": listen["id"]}});
    let method = "notifications/subscriptions/acknowledged";
    wire.send(json!({"jsonrpc": "2.0", "method": method, "params": params})).await;
    listen
}

#[tokio::test(start_paused = true)]
async fn an_ended_subscription_is_opened_again_and_the_gap_is_announced() {
    let (changes, _listening, mut heard) = heard_changes();
    let (client, mut wire) = Wire::connecting(options().with_changes(changes));
    wire.answer("server/discover", discovered()).await;
    let listen = acknowledge(&mut wire).await;
    assert_eq!(listen["params"]["notifications"], json!({"toolsListChanged": true}));
    let _client = client.await.unwrap().unwrap();
    assert!(heard.is_empty());

    wire.send(result(&listen, json!({}))).await;
    let listen = acknowledge(&mut wire).await;
    assert_eq!(soon(heard.recv()).await, Some(Change::Tools));

    let params = json!({"requestId": listen["id"]});
    wire.send(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}))
        .await;
    acknowledge(&mut wire).await;
    assert_eq!(soon(heard.recv()).await, Some(Change::Tools));
}

#[tokio::test]
async fn a_resource_is_watched_until_its_last_subscription_is_dropped() {
    let (changes, _listening, mut heard) = heard_changes();
    let (client, mut wire) = Wire::legacy(options().with_changes(changes)).await;
    let (first, _) =
        tokio::join!(client.subscribe("a:b"), wire.answer("resources/subscribe", json!({})));
    let second = client.subscribe("a:b").await.unwrap();
    drop(first.unwrap());
    let method = "notifications/resources/updated";
    wire.send(json!({"jsonrpc": "2.0", "method": method, "params": {"uri": "a:b"}})).await;
    assert_eq!(soon(heard.recv()).await, Some(Change::Resource("a:b".into())));
    wire.expect_silence().await;
    drop(second);
    assert_eq!(wire.expect("resources/unsubscribe").await["params"]["uri"], "a:b");

    let (client, mut wire) = Wire::modern(options()).await;
    let (subscription, listen) = tokio::join!(client.subscribe("a:b"), acknowledge(&mut wire));
    assert_eq!(listen["params"]["notifications"], json!({"resourceSubscriptions": ["a:b"]}));
    drop(subscription.unwrap());
    assert_eq!(wire.expect("notifications/cancelled").await["params"]["requestId"], listen["id"]);
}
