// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A peer gets only what its revision defines.

use mcp_catalog::{
    Context, Dispatch, Error, ErrorKind, Resource, ResourceCatalog, ResourceResult, ToolCall,
    ToolList, ToolResult, ToolSpec,
};
use mcp_core::Revision::{self, V2024_11_05, V2025_03_26, V2025_06_18, V2025_11_25, V2026_07_28};
use mcp_core::Server;
use serde_json::{Value, json};

use crate::client::Client;
use crate::host::Host;

fn each_revision(check: impl Fn(Revision, Client)) {
    let server = Host::serve().1;
    Revision::ALL.iter().for_each(|&revision| check(revision, Client::open(&server, revision)));
}

#[test]
fn tool_fields_appear_with_their_revision_and_unknown_ones_always() {
    each_revision(|revision, client| {
        let tools = client.result("tools/list", json!({}))["tools"].clone();
        let rich = tools.as_array().unwrap().iter().find(|tool| tool["name"] == "rich").unwrap();
        let fields = [
            ("future", V2024_11_05),
            ("annotations", V2025_03_26),
            ("title", V2025_06_18),
            ("outputSchema", V2025_06_18),
            ("_meta", V2025_06_18),
            ("icons", V2025_11_25),
        ];
        for (field, since) in fields {
            assert_eq!(rich.get(field).is_some(), revision >= since, "{field} in {revision}");
        }
        let any = if revision == V2026_07_28 { json!(true) } else { json!({}) };
        assert_eq!(rich["inputSchema"]["properties"]["any"], any);

        let prompts = client.result("prompts/list", json!({}));
        let title = prompts["prompts"][1]["arguments"][0].get("title");
        assert_eq!(title.is_some(), revision >= V2025_06_18);
    });
}

#[test]
fn later_kinds_of_content_become_text() {
    each_revision(|revision, client| {
        let blocks = client.call("media")["content"].clone();
        assert_eq!(blocks[0]["type"], if revision >= V2025_03_26 { "audio" } else { "text" });
        if revision >= V2025_06_18 {
            assert_eq!(
                (&blocks[1]["type"], &blocks[2]["_meta"]),
                (&json!("resource_link"), &json!({}))
            );
        } else {
            assert_eq!(blocks[1], json!({"type": "text", "text": "one: note://1"}));
            assert_eq!(blocks[2], json!({"type": "text", "text": "a"}));
        }
        let structured = client.call("echo").get("structuredContent").cloned();
        assert_eq!(structured, (revision >= V2025_06_18).then(|| json!({})));
    });
}

#[test]
fn errors_take_the_form_of_their_revision() {
    each_revision(|revision, client| {
        let invalid =
            client.request("tools/call", json!({"name": "rich", "arguments": {"folder": 1}}));
        if revision >= V2025_11_25 {
            assert_eq!(invalid["result"]["isError"], true);
        } else {
            assert_eq!(invalid["error"]["code"], -32602);
        }

        let missing =
            client.request("resources/read", json!({"uri": "no://such"}))["error"].clone();
        assert_eq!(missing["code"], if revision == V2026_07_28 { -32602 } else { -32002 });
        assert_eq!(missing["data"]["uri"], "no://such");

        let unreadable = client.send("oops").unwrap();
        assert_eq!(unreadable.get("id"), (revision < V2025_11_25).then_some(&Value::Null));
    });
}

#[test]
fn cache_hints_reach_only_stateless_clients() {
    each_revision(|revision, client| {
        let read = client.result("resources/read", json!({"uri": "note://1"}));
        assert_eq!(read["contents"], json!([{"uri": "note://1", "text": "hello"}]));
        if revision == V2026_07_28 {
            assert_eq!((&read["ttlMs"], &read["cacheScope"]), (&json!(2000), &json!("public")));
        } else {
            assert_eq!(read.as_object().unwrap().len(), 1, "{read}");
        }
    });
}

#[test]
fn only_one_revision_has_batches() {
    each_revision(|revision, client| {
        let notice = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
        let (ping, hello) =
            (client.message("ping", json!({})), client.message("initialize", json!({})));
        let reply = client.send(json!([ping, notice, 7, hello])).unwrap();
        if revision != V2025_03_26 {
            return assert_eq!(reply["error"]["code"], -32600);
        }
        let codes: Vec<_> =
            reply.as_array().unwrap().iter().map(|r| r["error"]["code"].as_i64()).collect();
        assert_eq!(codes, [None, Some(-32600), Some(-32600)]);
        assert_eq!(client.send(json!([notice])), None);
        assert_eq!(client.send("[]").unwrap()["error"]["code"], -32600);
        assert_eq!(client.send(json!(vec![ping; 101])).unwrap()["error"]["code"], -32600);
    });
}

/// Returns what a stateless server answered.
struct Proxy;

impl Dispatch for Proxy {
    async fn call(&self, _: ToolCall, _: Context) -> Result<ToolResult, Error> {
        let data = json!({"requiredCapabilities": {"sampling": {}}});
        Err(Error::new(ErrorKind::Code(-32021), "it needs sampling").with_data(data))
    }
}

impl ResourceCatalog for Proxy {
    async fn resources(&self, (): &()) -> Result<Vec<Resource>, Error> {
        Ok(Vec::new())
    }

    async fn read_resource(&self, uri: &str, _: Context) -> Result<ResourceResult, Error> {
        Err(Error::new(ErrorKind::Code(-32602), "not found").with_data(json!({"uri": uri})))
    }
}

#[test]
fn a_relayed_error_takes_the_form_of_the_clients_revision() {
    let tools = ToolList::new([ToolSpec::new("t", json!({"type": "object"})).unwrap()]).unwrap();
    let server = Server::builder("proxy", "1", tools, Proxy).resources(Proxy).build();
    let (read, call) = (json!({"uri": "a://b"}), json!({"name": "t"}));
    let modern = Client::open(&server, V2026_07_28);
    assert_eq!(modern.error_code("resources/read", read.clone()), -32602);
    assert_eq!(modern.error_code("tools/call", call.clone()), -32021);
    let legacy = Client::open(&server, V2025_11_25);
    assert_eq!(legacy.error_code("resources/read", read), -32002);
    assert_eq!(legacy.result("tools/call", call)["isError"], true);
}
