// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The client that the official conformance suite drives, built on the public API alone.
//!
//! The suite gives the server's URL as the argument, and the scenario in the environment.

use std::env;

use hyper_util::client::legacy;
use hyper_util::rt::TokioExecutor;
use mcp_catalog::{Object, Question};
use mcp_client::oauth::{Loopback, MemoryStore, OAuth};
use mcp_client::{Client, Endpoint, ErrorKind, Options, Request, Revision, Round};
use serde_json::{Value, json};

type Result<T = (), E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

const MAX_SIGN_INS: usize = 3;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result {
    let url = env::args().nth(1).ok_or("usage: conformance-client URL")?;
    let scenario = env::var("MCP_CONFORMANCE_SCENARIO")?;
    let context = env::var("MCP_CONFORMANCE_CONTEXT").unwrap_or_else(|_| "{}".to_owned());
    let context: Value = serde_json::from_str(&context)?;
    let endpoint = Endpoint::new(&url)?;
    if scenario.starts_with("auth/") {
        return with_sign_in(&scenario, endpoint, &context).await;
    }

    let client = Client::connect(endpoint.clone(), options()).await?;
    let tools = client.list_tools().await?.items;
    match scenario.as_str() {
        "initialize" | "request-metadata" | "json-schema-ref-no-deref" => {}
        "tools_call" => drop(client.call_tool("add_numbers", json!({"a": 2, "b": 3})).await?),
        "sep-2322-client-request-state" => interleave_rounds(&client).await?,
        "http-standard-headers" => use_everything(&client, endpoint).await?,
        "json-schema-2020-12-preservation" => {
            let rich = tools.iter().find(|tool| tool.name() == "json_schema_2020_12_tool");
            let schema = rich.ok_or("the tool is not listed")?.input_schema().json();
            client.call_tool("json_schema_echo", json!({"schema": schema})).await?;
        }
        "http-custom-headers" => {
            for call in
                context.get("toolCalls").and_then(Value::as_array).ok_or("no `toolCalls`")?
            {
                let params = serde_json::from_value(call.clone())?;
                client.send(Request::new("tools/call").with_params(params)).await?;
            }
        }
        _ => {
            for tool in tools {
                client.call_tool(tool.name(), json!({"region": "north"})).await?;
            }
        }
    }
    client.close().await;
    Ok(())
}

/// The era is left for the client to detect.
fn options() -> Options {
    Options::new("housekey-conformance", env!("CARGO_PKG_VERSION"))
        .with_capabilities(json!({"elicitation": {}, "roots": {}, "sampling": {}}))
        .with_handler(|question| async move { Ok(answer(&question)) })
}

fn answer(question: &Question) -> Value {
    match question.method() {
        "roots/list" => json!({"roots": []}),
        "sampling/createMessage" => {
            json!({"role": "assistant", "model": "none", "content": {"type": "text", "text": "Hi"}})
        }
        _ => json!({"action": "accept", "content": {}}),
    }
}

/// An unrelated call between two rounds must carry nothing of them.
async fn interleave_rounds(client: &Client) -> Result {
    let request = Request::call_tool("test_mrtr_echo_state", json!({}));
    let Round::Asked(asked) = client.round(request).await? else {
        return Err("no question".into());
    };
    client.call_tool("test_mrtr_unrelated", json!({})).await?;
    let answers = asked.questions().iter().map(|(key, question)| (key.clone(), answer(question)));
    let answers: Object = answers.collect();
    asked.answer(answers).await?;
    client.call_tool("test_mrtr_no_state", json!({})).await?;
    client.call_tool("test_mrtr_no_result_type", json!({})).await?;
    Ok(())
}

async fn use_everything(client: &Client, endpoint: Endpoint) -> Result {
    for tool in client.list_tools().await?.items {
        client.call_tool(tool.name(), json!({})).await?;
    }
    for resource in client.list_resources().await?.items {
        client.read_resource(resource.uri()).await?;
    }
    for prompt in client.list_prompts().await?.items {
        client.get_prompt(prompt.name(), json!({})).await?;
    }
    // The scenario also checks the headers of the two messages of a handshake, which its revision
    // does not have. Its server answers `initialize` with that revision, which the client rightly
    // refuses, so the second message is sent on its own.
    let refused = Client::connect(endpoint, options().with_revision(Revision::V2025_11_25)).await;
    refused.err().ok_or("a handshake led to a revision that has none")?;
    client.notify("notifications/initialized", Object::new());
    Ok(())
}

async fn with_sign_in(scenario: &str, endpoint: Endpoint, context: &Value) -> Result {
    let text = |key| context.get(key).and_then(Value::as_str);
    let mut oauth = OAuth::new("Housekey conformance", MemoryStore::default());
    if let Some(id) = text("client_id") {
        oauth = oauth.with_client(id, text("client_secret"));
    }
    // Other scenarios would try to fetch the document, which is nowhere.
    if scenario == "auth/basic-cimd" {
        oauth = oauth.with_metadata_url("https://conformance-test.local/client-metadata.json");
    }
    let endpoint = endpoint.with_oauth(oauth.clone());
    for _ in 0..MAX_SIGN_INS {
        match call_test_tool(endpoint.clone()).await {
            Err(error) if error.kind() == ErrorKind::Unauthorized => {
                sign_in(&oauth, &endpoint).await?
            }
            outcome => return Ok(outcome?),
        }
    }
    Ok(call_test_tool(endpoint).await?)
}

async fn call_test_tool(endpoint: Endpoint) -> Result<(), mcp_client::Error> {
    let client = Client::connect(endpoint, options()).await?;
    client.list_tools().await?;
    client.call_tool("test-tool", json!({})).await.map(drop)
}

/// Plays the browser. The suite's authorization servers redirect at once.
async fn sign_in(oauth: &OAuth, endpoint: &Endpoint) -> Result {
    let loopback = Loopback::bind(0).await?;
    let sign_in = oauth.begin(endpoint, loopback.redirect_uri()).await?;
    let (redirected_to, ()) =
        tokio::try_join!(async { Ok(loopback.wait(sign_in.url()).await?) }, visit(sign_in.url()))?;
    Ok(sign_in.finish(&redirected_to).await?)
}

async fn visit(url: &str) -> Result {
    let browser = legacy::Client::builder(TokioExecutor::new()).build_http::<String>();
    let mut response = browser.get(url.parse()?).await?;
    while let Some(location) = response.headers().get("location") {
        response = browser.get(location.to_str()?.parse()?).await?;
    }
    if response.status().is_success() { Ok(()) } else { Err(response.status().to_string().into()) }
}
