// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The server knows tools only through what its host injects.

use std::sync::{Arc, Mutex};

use mcp_catalog::{
    Context, Dispatch, Error, Refusal, ToolCall, ToolCatalog, ToolList, ToolResult, ToolSpec,
};
use mcp_core::{Caller, Revision, Server};
use serde_json::{Value, json};

use crate::client::{Client, MODERN};

#[derive(Default)]
struct Recorder {
    calls: Mutex<Vec<Value>>,
    refusals: Mutex<Vec<String>>,
}

impl<C: Caller> Dispatch<C> for Recorder {
    async fn call(&self, call: ToolCall, _context: Context<C>) -> Result<ToolResult, Error> {
        let result = ToolResult::text(call.name());
        self.calls.lock().unwrap().push(call.into_arguments().into());
        Ok(result)
    }

    async fn refused(&self, refusal: Refusal<'_>, _caller: &C) {
        self.refusals.lock().unwrap().push(refusal.name.to_owned());
    }
}

fn serve(spec: ToolSpec) -> (Arc<Recorder>, Server) {
    let recorder = Arc::<Recorder>::default();
    (recorder.clone(), Server::builder("s", "1", ToolList::new([spec]).unwrap(), recorder).build())
}

#[test]
fn a_tool_that_only_the_injected_catalog_has_is_listed_and_dispatched() {
    let name = format!("tool_{}", fastrand::u64(..));
    let (_, server) = serve(ToolSpec::new(&name, json!({"type": "object"})).unwrap());
    for &revision in Revision::ALL {
        let client = Client::open(&server, revision);
        let listed = client.result("tools/list", json!({}));
        assert_eq!(listed["tools"], json!([{"name": name, "inputSchema": {"type": "object"}}]));
        assert_eq!(client.call(&name)["content"], json!([{"type": "text", "text": name}]));
    }
}

#[test]
fn a_schema_and_a_normaliser_that_the_server_never_saw_are_enforced() {
    let schema = json!({"type": "object", "properties": {"colour": {"enum": ["RED"]}}});
    let spec = ToolSpec::new("paint", schema).unwrap().with_normalizer(|arguments| {
        if let Some(Value::String(colour)) = arguments.get_mut("colour") {
            colour.make_ascii_uppercase();
        }
    });
    let (recorder, server) = serve(spec);
    let client = Client::open(&server, MODERN);
    let paint = |colour| {
        client.result("tools/call", json!({"name": "paint", "arguments": {"colour": colour}}))
    };

    assert_eq!(paint("red").get("isError"), None);
    let refused = paint("blue");
    assert_eq!(refused["isError"], true);
    assert!(refused["content"][0]["text"].as_str().unwrap().contains("`colour`"), "{refused}");
    assert_eq!(*recorder.calls.lock().unwrap(), [json!({"colour": "RED"})]);
    assert_eq!(*recorder.refusals.lock().unwrap(), ["paint"]);
}

#[test]
fn each_caller_has_its_own_list_and_reaches_nothing_else() {
    struct OwnName;

    impl ToolCatalog<&'static str> for OwnName {
        async fn tools(&self, caller: &&'static str) -> Result<ToolList, Error> {
            Ok(ToolList::new([ToolSpec::new(*caller, json!({"type": "object"})).unwrap()]).unwrap())
        }
    }

    let server = Server::builder("s", "1", OwnName, Recorder::default()).build();
    for (caller, other) in [("a", "b"), ("b", "a")] {
        let client = Client::new(&server, caller, MODERN, json!({}));
        assert_eq!(client.result("tools/list", json!({}))["tools"][0]["name"], caller);
        assert_eq!(client.error_code("tools/call", json!({"name": other})), -32602);
    }
}

#[test]
fn a_host_with_only_tools_offers_only_tools() {
    let (_, server) = serve(ToolSpec::new("t", json!({"type": "object"})).unwrap());
    let client = Client::open(&server, MODERN);
    let offered = client.result("server/discover", json!({}));
    assert_eq!(offered["capabilities"], json!({"tools": {"listChanged": false}}));
    for method in
        ["prompts/list", "prompts/get", "resources/list", "resources/read", "completion/complete"]
    {
        assert_eq!(client.error_code(method, json!({})), -32601, "{method}");
    }
}
