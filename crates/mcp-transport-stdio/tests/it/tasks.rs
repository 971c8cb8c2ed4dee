// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use std::time::Duration;

use mcp_core::meta;
use mcp_transport_stdio::Transport;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use crate::{Client, call, request};

async fn exchange(client: &mut Client, mut message: Value) -> Value {
    message["params"]["_meta"][meta::CLIENT_CAPABILITIES] =
        json!({"extensions": {"io.modelcontextprotocol/tasks": {}}});
    client.send(message).await;
    client.receive().await.unwrap()["result"].take()
}

#[tokio::test(start_paused = true)]
async fn a_task_is_polled_and_takes_no_request_s_place() {
    let mut client = Client::connect(Transport::new().max_in_flight(1), 4096);
    let created = exchange(&mut client, call(1, json!({"seconds": 600}))).await;
    let get = request(1, "tasks/get", json!({"taskId": created["taskId"]}));
    assert_eq!(exchange(&mut client, get.clone()).await["status"], "working");
    sleep(Duration::from_secs(601)).await;
    assert_eq!(exchange(&mut client, get).await["result"]["structuredContent"]["seconds"], 600);
}

#[tokio::test(start_paused = true)]
async fn the_end_of_input_cancels_tasks_and_waits_for_those_that_outlive_that() {
    let (mut client, start) = (Client::connect(Transport::new(), 4096), Instant::now());
    exchange(&mut client, call(1, json!({"seconds": 600}))).await;
    exchange(&mut client, call(2, json!({"seconds": 60, "outlive": true}))).await;
    drop(client.input);
    client.served.await.unwrap().unwrap();
    // On the paused clock.
    assert_eq!(start.elapsed().as_secs(), 60);
}
