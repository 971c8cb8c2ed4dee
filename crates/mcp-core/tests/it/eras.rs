// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The handshake, stateless requests, and telling them apart.

use mcp_core::{Revision, meta};
use serde_json::json;

use crate::client::{Client, LEGACY, MODERN};
use crate::host::Host;

#[test]
fn an_offer_without_a_handshake_gets_the_newest_that_has_one() {
    let (_, server) = Host::serve();
    for offer in ["2026-07-28", "1999-01-01"] {
        let client = Client::new(&server, (), LEGACY, json!({}));
        let result = client.result("initialize", json!({"protocolVersion": offer}));
        assert_eq!(result["protocolVersion"], "2025-11-25");
        assert_eq!(result["serverInfo"], json!({"name": "host", "version": "1.0"}));
        assert_eq!(client.error_code("initialize", json!({"protocolVersion": offer})), -32600);
    }
}

#[test]
fn only_ping_works_before_the_handshake_and_a_failed_probe_leaves_the_era_open() {
    let client = Client::new(&Host::serve().1, (), LEGACY, json!({}));
    assert_eq!(client.result("ping", json!({})), json!({}));
    assert_eq!(client.error_code("server/discover", json!({})), -32602);
    assert_eq!(client.error_code("tools/list", json!({})), -32602);
    assert_eq!(client.error_code("initialize", json!({})), -32602);
    assert_eq!(client.greet().error_code("server/discover", json!({})), -32601);
}

#[test]
fn every_stateless_result_is_stamped() {
    let client = Client::open(&Host::serve().1, MODERN);
    let lists = ["tools/list", "prompts/list", "resources/list", "resources/templates/list"];
    for method in lists.into_iter().chain(["server/discover"]) {
        let result = client.result(method, json!({}));
        assert_eq!(result["resultType"], "complete", "{method}");
        assert_eq!((&result["ttlMs"], &result["cacheScope"]), (&json!(0), &json!("private")));
        assert_eq!(result["_meta"][meta::SERVER_INFO]["name"], "host");
    }
    let called = client.call("echo");
    assert_eq!((&called["resultType"], called.get("ttlMs")), (&json!("complete"), None));
}

#[test]
fn a_stateless_request_is_checked_in_order() {
    let client = Client::new(&Host::serve().1, (), LEGACY, json!({}));
    let send = |method, meta| client.request(method, json!({"_meta": meta}))["error"].clone();
    let with = |version| json!({meta::PROTOCOL_VERSION: version, meta::CLIENT_CAPABILITIES: {}});

    assert_eq!(send("no/such", json!({meta::PROTOCOL_VERSION: "2099-01-01"}))["code"], -32602);
    let unsupported = send("no/such", with("2099-01-01"));
    assert_eq!(unsupported["code"], -32022);
    assert_eq!(unsupported["data"]["requested"], "2099-01-01");
    assert_eq!(unsupported["data"]["supported"][0], "2026-07-28");
    for dropped in ["initialize", "ping", "logging/setLevel", "resources/subscribe"] {
        assert_eq!(send(dropped, with("2026-07-28"))["code"], -32601, "{dropped}");
    }
    let mut loud = with("2026-07-28");
    loud[meta::LOG_LEVEL] = "shouting".into();
    assert_eq!(send("tools/list", loud)["code"], -32602);
}

#[test]
fn both_eras_share_a_session_without_affecting_each_other() {
    let server = Host::serve().1;
    let old = Client::open(&server, Revision::V2024_11_05);
    let stateless = Client::open(&server, MODERN).message("tools/call", json!({"name": "media"}));
    assert_eq!(old.send(stateless).unwrap()["result"]["content"][0]["type"], "audio");
    assert_eq!(old.call("media")["content"][0]["type"], "text");
}
