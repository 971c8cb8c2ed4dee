// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The transport alone, on streams in memory and a paused clock, with no host binary.

#![expect(clippy::unwrap_used, clippy::indexing_slicing, reason = "helpers of tests")]

mod tasks;
mod unread;

use std::io;
use std::time::Duration;

use mcp_catalog::{
    Cancellation, Context, Dispatch, Error, Progress, ToolCall, ToolList, ToolResult, ToolSpec,
};
use mcp_core::{Server, Tasks, meta};
use mcp_transport_stdio::Transport;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, Lines, duplex};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout};

/// Reports progress, sleeps for `seconds`, and returns its arguments.
struct Sleeper;

impl Dispatch for Sleeper {
    async fn call(&self, call: ToolCall, context: Context) -> Result<ToolResult, Error> {
        if context.can_start_task() {
            context.start_task()?;
        }
        context.progress(Progress::new(1));
        if call.arguments().contains_key("outlive") {
            context.outlive_cancellation();
        }
        if let Some(seconds) = call.arguments().get("seconds").and_then(Value::as_u64) {
            sleep(Duration::from_secs(seconds)).await;
        }
        context.progress(Progress::new(2));
        Ok(ToolResult::structured(call.into_arguments().into()))
    }
}

struct Client {
    input: DuplexStream,
    output: Lines<BufReader<DuplexStream>>,
    served: JoinHandle<io::Result<()>>,
}

impl Client {
    fn connect(transport: Transport, pipe_size: usize) -> Self {
        let tools =
            ToolList::new([ToolSpec::new("t", json!({"type": "object"})).unwrap()]).unwrap();
        let server = Server::builder("s", "1", tools, Sleeper).tasks(Tasks::new()).build();
        let ((input, reader), (writer, output)) = (duplex(pipe_size), duplex(pipe_size));
        let served = tokio::spawn(transport.serve_on(reader, writer, server, ()));
        Self { input, output: BufReader::new(output).lines(), served }
    }

    async fn send(&mut self, message: Value) {
        self.input.write_all(format!("{message}\n").as_bytes()).await.unwrap();
    }

    async fn receive(&mut self) -> Option<Value> {
        Some(serde_json::from_str(&self.output.next_line().await.unwrap()?).unwrap())
    }
}

fn request(id: usize, method: &str, mut params: Value) -> Value {
    params["_meta"] = json!({meta::PROTOCOL_VERSION: "2026-07-28", meta::CLIENT_CAPABILITIES: {}});
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

fn call(id: usize, arguments: Value) -> Value {
    request(id, "tools/call", json!({"name": "t", "arguments": arguments}))
}

#[tokio::test(start_paused = true)]
async fn calls_overlap_and_progress_precedes_its_reply() {
    let mut client = Client::connect(Transport::new(), 4096);
    let mut slow = call(1, json!({"seconds": 5}));
    slow["params"]["_meta"]["progressToken"] = 1.into();
    client.send(slow).await;
    assert_eq!(client.receive().await.unwrap()["params"]["progress"], 1.0);
    client.send(call(2, json!({}))).await;
    assert_eq!(client.receive().await.unwrap()["id"], 2);
    assert_eq!(client.receive().await.unwrap()["params"]["progress"], 2.0);
    assert_eq!(client.receive().await.unwrap()["id"], 1);
}

#[tokio::test(start_paused = true)]
async fn lines_are_found_however_the_stream_is_cut() {
    const LIMIT: usize = 400;
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut stream, mut expected) = (String::new(), Vec::new());
        for id in 0..30 {
            let empty = call(id, json!({"pad": ""})).to_string().len();
            let length = random.choice([empty, LIMIT - 1, LIMIT, LIMIT + 1, 5 * LIMIT]).unwrap();
            stream += random.choice(["", "\n", " \r\n"]).unwrap();
            stream += &call(id, json!({"pad": "x".repeat(length - empty)})).to_string();
            stream += if id < 29 || random.bool() { "\n" } else { "" };
            expected.push(if length > LIMIT { Value::Null } else { id.into() });
        }
        let pipe_size = random.choice([1, 7, 401, 100_000]).unwrap();
        let mut client = Client::connect(Transport::new().max_message_bytes(LIMIT), pipe_size);
        client.input.write_all(stream.as_bytes()).await.unwrap();
        client.input.shutdown().await.unwrap();
        let mut answered = Vec::new();
        while let Some(reply) = client.receive().await {
            answered.push(reply["id"].clone());
        }
        assert_eq!(answered, expected, "seed {seed}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_full_transport_waits_for_quick_calls() {
    let mut client = Client::connect(Transport::new().max_in_flight(2), 100_000);
    for id in 0..50 {
        client.send(call(id, json!({"seconds": 0}))).await;
    }
    for _ in 0..50 {
        assert_eq!(client.receive().await.unwrap().get("error"), None);
    }
}

#[tokio::test(start_paused = true)]
async fn a_transport_full_of_slow_calls_refuses_more_and_still_hears_a_cancellation() {
    for transport in [Transport::new().max_in_flight(1), Transport::new().max_in_flight_bytes(10)] {
        let mut client = Client::connect(transport, 4096);
        client.send(call(1, json!({"seconds": 1000}))).await;
        client.send(call(2, json!({}))).await;
        assert_eq!(client.receive().await.unwrap()["error"]["code"], -32603);
        let params = json!({"requestId": 1});
        client
            .send(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}))
            .await;
        sleep(Duration::from_secs(1)).await;
        client.send(call(3, json!({}))).await;
        assert_eq!(client.receive().await.unwrap()["result"]["resultType"], "complete");
    }
}

#[tokio::test(start_paused = true)]
async fn a_client_that_does_not_read_is_not_read_from() {
    let mut client = Client::connect(Transport::new().max_backlog_bytes(1000), 1000);
    let mut sent = 0;
    while timeout(Duration::from_secs(1), client.send(call(sent, json!({})))).await.is_ok() {
        sent += 1;
        assert!(sent < 100, "there is no push-back");
    }
    for id in 0..sent {
        assert_eq!(client.receive().await.unwrap()["id"], id);
    }
}

#[tokio::test(start_paused = true)]
async fn the_end_of_input_ends_subscriptions_answers_calls_and_cancels_what_lingers() {
    let mut client = Client::connect(Transport::new(), 4096);
    client.send(request(1, "subscriptions/listen", json!({"notifications": {}}))).await;
    client.receive().await.unwrap();
    client.send(call(2, json!({"seconds": 2}))).await;
    client.send(call(3, json!({"seconds": 1000}))).await;
    client.input.shutdown().await.unwrap();
    let started = Instant::now();
    for (id, seconds) in [(Some(1), 0), (Some(2), 2), (None, 10)] {
        assert_eq!(client.receive().await.and_then(|reply| reply["id"].as_u64()), id);
        assert_eq!(started.elapsed().as_secs(), seconds);
    }
    client.served.await.unwrap().unwrap();
}

#[tokio::test(start_paused = true)]
async fn shutdown_waits_only_for_what_outlives_cancellation() {
    let signal = Cancellation::new();
    let mut client = Client::connect(Transport::new().shutdown_on(signal.clone()), 4096);
    client.send(call(1, json!({"seconds": 1000}))).await;
    client.send(call(2, json!({"seconds": 30, "outlive": true}))).await;
    let started = Instant::now();
    sleep(Duration::from_secs(1)).await;
    signal.cancel();
    client.served.await.unwrap().unwrap();
    assert_eq!(started.elapsed().as_secs(), 30);
}
