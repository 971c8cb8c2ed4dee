// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What reaches the client of a handler's own error types.

use std::sync::Arc;
use std::time::SystemTime;

use anyhow::Context as _;
use mcp_catalog::{Error, Question};
use mcp_core::{Message, Outbox, Server, Session, meta};
use mcp_registry::{Call, Command, Registry};
use serde_json::{Value, json};

use crate::support::call;

#[derive(Debug, thiserror::Error)]
enum HostError {
    #[error("asking")]
    Ask(#[from] Error),
    #[error("reading: {0}")]
    Read(#[source] std::io::Error),
}

async fn through_anyhow(call: Call) -> anyhow::Result<String> {
    Ok(call.ask("where", Question::roots()).await?.roots().collect())
}

async fn through_own_enum(call: Call) -> Result<String, HostError> {
    Ok(call.ask("where", Question::roots()).await?.roots().collect())
}

async fn through_text(call: Call) -> Result<String, String> {
    Ok(call.ask("where", Question::roots()).await.map_err(|_| "no answer")?.roots().collect())
}

async fn through_another_error(call: Call) -> Result<String, Error> {
    through_text(call).await.map_err(Error::internal)
}

async fn stateless_call(registry: &Registry, mut params: Value) -> Value {
    let server = Server::builder("host", "1", registry.clone(), registry.clone()).build();
    let outbox: Arc<dyn Outbox> = Arc::new(|_| true);
    let session = Session::new(&server, (), outbox.clone(), SystemTime::now);
    params["_meta"] =
        json!({meta::PROTOCOL_VERSION: "2026-07-28", meta::CLIENT_CAPABILITIES: {"roots": {}}});
    let json = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    let work = session.handle(Message::parse(json.to_string().as_bytes()), &outbox).unwrap();
    serde_json::from_slice::<Value>(work.await.unwrap().json()).unwrap()["result"].take()
}

#[tokio::test]
async fn a_question_reaches_the_client_through_any_error_type() {
    let registry = Registry::new();
    registry.add("anyhow", through_anyhow).unwrap();
    registry.add(Command::new("enum").read_only(), through_own_enum).unwrap();
    registry.add("text", through_text).unwrap();
    registry.add("another", through_another_error).unwrap();
    for name in ["anyhow", "enum", "text", "another"] {
        let asked = stateless_call(&registry, json!({"name": name})).await;
        assert_eq!(asked["inputRequests"]["where"]["method"], "roots/list", "{name}: {asked}");
        let answers = json!({"where": {"roots": [{"uri": "file:///a"}]}});
        let done = stateless_call(&registry, json!({"name": name, "inputResponses": answers}));
        assert_eq!(done.await["content"][0]["text"], "file:///a");
    }
}

#[tokio::test]
async fn a_handler_that_succeeds_without_its_answer_is_not_run_again() {
    let registry = Registry::new();
    registry
        .add("acts", |call: Call| async { through_text(call).await.unwrap_or_default() })
        .unwrap();
    assert_eq!(stateless_call(&registry, json!({"name": "acts"})).await["resultType"], "complete");
}

#[tokio::test]
async fn an_error_keeps_its_causes_and_tells_each_once() {
    let full = || std::io::Error::other("disk full");
    let registry = Registry::new();
    let save = move || async move { Err::<(), _>(full()).context("writing").context("saving") };
    registry.add("save", save).unwrap();
    registry.add("read", move || async move { Err::<(), _>(HostError::Read(full())) }).unwrap();
    assert_eq!(call(&registry, "save", json!({})).await.to_text(), "saving: writing: disk full");
    assert_eq!(call(&registry, "read", json!({})).await.to_text(), "reading: disk full");
}
