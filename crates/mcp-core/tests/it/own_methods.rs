// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Methods of the host's own, and what their context says of the client.

use std::sync::Arc;

use mcp_catalog::{Context, Error, Object};
use mcp_core::{Server, ServerBuilder, meta};
use serde_json::{Value, json};

use crate::client::{Client, LEGACY, MODERN};
use crate::host::Host;

#[derive(serde::Deserialize)]
struct Pair {
    name: String,
    count: u8,
}

async fn echo(params: Value, _context: Context) -> Result<Value, Error> {
    Ok(params)
}

fn builder() -> ServerBuilder {
    Arc::<Host>::default().builder()
}

fn server() -> Server {
    let repeat = |pair: Pair, _| async move { Ok(pair.name.repeat(pair.count.into())) };
    let who = |_: Value, context: Context| async move {
        Ok(json!({"client": [context.client_name(), context.client_version()]}))
    };
    let builder = builder().extension("com.example/acme", Object::new());
    let builder = builder.method("acme/echo", echo).unwrap().method("acme/who", who).unwrap();
    builder.method("acme/text", repeat).unwrap().build()
}

#[test]
fn an_own_method_is_served_in_both_eras() {
    for revision in [LEGACY, MODERN] {
        let client = Client::open(&server(), revision);
        let params = json!({"name": "a", "arguments": [1], "other": true});
        let mut result = client.result("acme/echo", params.clone());
        let fields = result.as_object_mut().unwrap();
        assert_eq!(fields.remove("resultType").is_some(), revision == MODERN);
        fields.remove("_meta");
        assert_eq!(result, params);
        assert_eq!(client.error_code("acme/text", json!({"name": "a", "count": 256})), -32602);
        assert_eq!(client.error_code("acme/text", json!({"name": "a", "count": 1})), -32603);
        assert_eq!(client.error_code("acme/other", json!({})), -32601);
    }
    let ungreeted = Client::new(&server(), (), LEGACY, json!({}));
    assert_eq!(ungreeted.error_code("acme/echo", json!({})), -32602);
}

#[test]
fn a_method_can_have_no_parameters() {
    let server = builder().method("acme/poke", |(), _| async { Ok(()) }).unwrap().build();
    for revision in [LEGACY, MODERN] {
        let client = Client::open(&server, revision);
        assert!(client.result("acme/poke", json!({})).is_object());
        assert_eq!(client.error_code("acme/poke", json!({"count": 1})), -32602);
    }
}

#[test]
fn a_name_that_is_taken_is_refused() {
    for name in ["tools/call", "ping", "notifications/acme", "acme/echo"] {
        let error = builder().method("acme/echo", echo).unwrap().method(name, echo).unwrap_err();
        assert!(error.to_string().contains(name));
    }
}

#[test]
fn both_eras_hear_of_an_extension_and_give_the_client_s_name() {
    let (info, announced) =
        (json!({"name": "desk", "version": "2"}), json!({"com.example/acme": {}}));
    let client = Client::new(&server(), (), LEGACY, json!({}));
    let hello = json!({"protocolVersion": "2025-11-25", "clientInfo": info});
    assert_eq!(client.result("initialize", hello)["capabilities"]["experimental"], announced);
    assert_eq!(client.result("acme/who", json!({}))["client"], json!(["desk", "2"]));

    let client = Client::open(&server(), MODERN);
    assert_eq!(
        client.result("server/discover", json!({}))["capabilities"]["extensions"],
        announced
    );
    let named = json!({"_meta": {meta::CLIENT_INFO: info}});
    assert_eq!(client.result("acme/who", named)["client"], json!(["desk", "2"]));
    assert_eq!(client.result("acme/who", json!({}))["client"], json!([null, null]));
}
