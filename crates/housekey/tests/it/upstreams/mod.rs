// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Other MCP servers behind the hub: an unruly one on stdio, and a stateless one over HTTP.

mod certificates;
mod features;
mod forms;
mod health;
mod liveness;
mod pins;
mod proxy;
mod questions;
mod scripted;
mod secrets;
mod subscriptions;
mod variables;

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::harness::{BINARY, Home, Session, text_of};

/// The settings of a service that runs the example `wild-server`, which logs to `SLUG.log`.
pub fn wild(slug: &str) -> String {
    let program = Path::new(BINARY).with_file_name("examples").join("wild-server");
    assert!(program.exists(), "run `cargo build -p housekey --example wild-server` first");
    format!("kind: stdio, cwd: ., command: [{program:?}, {slug}.log]")
}

/// One such service, `wild`, with `more` settings, and an account in each mode.
fn wild_home(more: &str) -> Home {
    Home::with(&format!(
        "services: {{wild: {{{}, {more}}}}}\n\
         service_accounts: {{a: {{grants: {{wild: [all]}}}}, gated: {{grants: {{wild: ['all:approval']}}}}}}",
        wild("wild")
    ))
}

/// The messages with this method that the service `wild` has read.
fn received(home: &Home, method: &str) -> Vec<Value> {
    let log = fs::read_to_string(home.path("wild.log")).unwrap_or_default();
    let messages = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    messages.filter(|message| message["method"] == method).collect()
}

/// The JSON in a reply's text.
fn json_of(reply: &Value) -> Value {
    serde_json::from_str(text_of(reply)).unwrap_or_else(|_| panic!("{reply}"))
}

/// Calls a tool as a 2026-07-28 client that can fill in forms.
fn call_statelessly(session: &mut Session, mut params: Value) -> Value {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {"elicitation": {}},
    });
    session.request("tools/call", params)
}
