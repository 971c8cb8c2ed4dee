// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The client against a real server, real child processes, and scripted servers for faults.

#![expect(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    clippy::panic,
    reason = "a helper's failure is the test's"
)]

mod causes;
mod eras;
mod faults;
mod http;
mod lists;
mod methods;
mod mock;
mod noise;
mod oauth;
#[cfg(target_os = "linux")]
mod process;
mod questions;
mod real;
mod schemas;
mod sessions;
mod spans;
mod tasks;
mod wire;

use std::time::Duration;

use mcp_catalog::{Change, Changes, Listening, Object};
use mcp_client::{Limits, Options};
use serde_json::{Value, json};
use tokio::sync::mpsc;

const PATIENCE: Duration = Duration::from_secs(60);

/// Never gives up on the probe, which a loaded machine could otherwise make it do.
fn options() -> Options {
    options_with(|_| {})
}

fn options_with(change: impl FnOnce(&mut Limits)) -> Options {
    let mut limits = Limits::default();
    limits.probe_timeout = PATIENCE;
    limits.request_timeout = PATIENCE;
    change(&mut limits);
    Options::new("test", "1").with_limits(limits)
}

async fn soon<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, work).await.unwrap()
}

async fn until(mut condition: impl FnMut() -> bool) {
    soon(async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    })
    .await;
}

fn heard_changes() -> (Changes, Listening, mpsc::UnboundedReceiver<Change>) {
    let (sender, receiver) = mpsc::unbounded_channel();
    let changes = Changes::new();
    let listening = changes.listen(move |change| drop(sender.send(change.clone())));
    (changes, listening, receiver)
}

fn object(value: Value) -> Object {
    serde_json::from_value(value).unwrap()
}

fn result(request: &Value, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": request["id"], "result": result})
}

fn error(request: &Value, code: i64, message: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": request["id"], "error": {"code": code, "message": message}})
}

fn text(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}]})
}

fn initialized() -> Value {
    let capabilities = json!({"tools": {"listChanged": true}});
    json!({"protocolVersion": "2025-06-18", "capabilities": capabilities, "serverInfo": {"name": "old"}})
}

fn discovered() -> Value {
    json!({"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {"listChanged": true}}})
}
