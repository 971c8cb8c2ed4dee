// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A client that does not read its replies.

use std::io;
use std::time::Duration;

use mcp_transport_stdio::Transport;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::{Client, call, request};

fn large(id: usize) -> Value {
    call(id, json!({"seconds": 1, "pad": "x".repeat(50_000)}))
}

#[tokio::test(start_paused = true)]
async fn beyond_the_limit_an_error_takes_the_place_of_each_large_reply() {
    let mut client = Client::connect(Transport::new().max_unread_bytes(250_000), 4096);
    for id in 0..10 {
        client.send(large(id)).await;
    }
    client.send(call(10, json!({"seconds": 2}))).await;
    sleep(Duration::from_secs(3)).await;
    let mut has_result = [None; 11];
    for _ in 0..11 {
        let reply = client.receive().await.unwrap();
        has_result[reply["id"].as_u64().unwrap() as usize] = Some(reply.get("result").is_some());
    }
    let count = |wanted| has_result[..10].iter().filter(|has| **has == Some(wanted)).count();
    assert_eq!((count(true), count(false), has_result[10]), (3, 7, Some(true)));

    client.send(large(11)).await;
    assert!(client.receive().await.unwrap().get("result").is_some());
}

#[tokio::test(start_paused = true)]
async fn each_large_member_of_a_batch_gets_its_own_error() {
    let mut client = Client::connect(Transport::new().max_unread_bytes(1000), 4096);
    let old = |mut message: Value| {
        message["params"].as_object_mut().unwrap().remove("_meta");
        message
    };
    let hello = json!({"protocolVersion": "2025-03-26", "capabilities": {}});
    client.send(old(request(0, "initialize", hello))).await;
    client.receive().await.unwrap();
    client.send(old(large(1))).await;
    client.send(json!([old(large(2)), old(call(3, json!({"seconds": 2})))])).await;
    sleep(Duration::from_secs(3)).await;
    assert!(client.receive().await.unwrap().get("result").is_some());
    let batch = client.receive().await.unwrap();
    assert_eq!((&batch[0]["id"], &batch[0]["error"]["code"]), (&json!(2), &json!(-32603)));
    assert_eq!((&batch[1]["id"], batch[1].get("result").is_some()), (&json!(3), true));
}

#[tokio::test(start_paused = true)]
async fn a_client_that_stalls_is_given_up_and_one_that_is_only_slow_is_not() {
    let mut client = Client::connect(Transport::new().max_backlog_bytes(1000), 4096);
    for id in 0..4 {
        client.send(large(id)).await;
    }
    for _ in 0..3 {
        sleep(Duration::from_secs(20)).await;
        client.receive().await.unwrap();
    }
    sleep(Duration::from_secs(40)).await;
    assert!(client.served.is_finished());
    assert_eq!(client.served.await.unwrap().unwrap_err().kind(), io::ErrorKind::TimedOut);
}
