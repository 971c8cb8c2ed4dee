// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use mcp_transport_http::Transport;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::support::{Headers, Host, Post, call, rpc, seconds, stateless, text};

fn with_tasks(mut message: Value) -> Post {
    message["params"]["_meta"][mcp_core::meta::CLIENT_CAPABILITIES] =
        json!({"extensions": {"io.modelcontextprotocol/tasks": {}}});
    stateless(message)
}

async fn start(host: &Host, seconds: u64) -> String {
    let (_, created) = host.json(with_tasks(call("job", seconds))).await;
    created["result"]["taskId"].as_str().unwrap().to_owned()
}

async fn get(host: &Host, id: &str, caller: &str) -> Value {
    let request = with_tasks(rpc("tasks/get", json!({"taskId": id})));
    host.json(request.with("mcp-name", id).with("authorization", caller)).await.1
}

#[tokio::test(start_paused = true)]
async fn a_task_runs_with_no_connection_and_only_its_caller_sees_it() {
    let host = Host::new(Transport::new());
    let id = start(&host, 100).await;
    assert_eq!(get(&host, &id, "ada").await["result"]["status"], "working");
    sleep(seconds(101)).await;
    assert_eq!(host.log(), ["began", "finished"]);
    assert_eq!(text(&get(&host, &id, "ada").await["result"]), "took 100");
    assert_eq!(get(&host, &id, "bob").await["error"]["code"], -32602);
}

#[tokio::test(start_paused = true)]
async fn a_client_without_tasks_gets_the_result_itself() {
    let host = Host::new(Transport::new());
    assert_eq!(text(&host.json(stateless(call("job", 1))).await.1), "took 1");
}

#[tokio::test(start_paused = true)]
async fn its_lifetime_a_disconnection_and_a_shutdown_each_stop_a_task() {
    for cause in ["lifetime", "disconnection", "shutdown"] {
        let host = Host::new(Transport::new());
        start(&host, 250).await;
        match cause {
            "lifetime" => sleep(seconds(200)).await,
            "disconnection" => host.endpoint.disconnect(|caller| caller == "ada"),
            _ => host.endpoint.shutdown().await,
        }
        sleep(seconds(1)).await;
        assert_eq!(host.log(), ["began", "stopped"], "{cause}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_caller_whose_tasks_fill_its_limit_can_still_poll_and_cancel_them() {
    let host = Host::new(Transport::new().max_in_flight_per_caller(1));
    let id = start(&host, 100).await;
    assert_eq!(host.json(with_tasks(call("job", 1))).await.0, 503);
    assert_eq!(get(&host, &id, "ada").await["result"]["status"], "working");
    let cancel = with_tasks(rpc("tasks/cancel", json!({"taskId": id})));
    assert_eq!(host.json(cancel.with("mcp-name", &id)).await.0, 200);
    sleep(seconds(1)).await;
    assert_eq!(host.log(), ["began", "stopped"]);
}
