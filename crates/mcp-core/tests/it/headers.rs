// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Headers that mirror the body.

use std::sync::atomic::Ordering;

use mcp_core::Message;
use mcp_core::headers::{MirroredArgument, encode};
use serde_json::{Value, json};

use crate::client::{Client, MODERN, finish};
use crate::host::Host;

#[test]
fn each_header_must_be_there_and_match() {
    let (host, server) = Host::serve();
    let client = Client::open(&server, MODERN);
    let body =
        client.message("tools/call", json!({"name": "rich", "arguments": {"folder": "Café"}}));
    let code = |headers: &[(&str, &str)]| {
        let headers = headers.iter().map(|(name, value)| (*name, value.as_bytes())).collect();
        let message = Message::parse(body.to_string().as_bytes()).with_headers(headers);
        finish(&mut client.handle(message).unwrap()).unwrap()["error"]["code"].clone()
    };
    let right = [
        ("MCP-Protocol-Version", "2026-07-28"),
        ("Mcp-Method", "tools/call"),
        ("Mcp-Name", "rich"),
        ("Mcp-Param-Folder", "=?base64?Q2Fmw6k=?="),
    ];
    assert_eq!(code(&right), Value::Null);
    for (index, (name, _)) in right.into_iter().enumerate() {
        let mut headers = right.to_vec();
        headers.push((name, "other"));
        assert_eq!(code(&headers), -32020, "{name} twice");
        headers.swap_remove(index);
        assert_eq!(code(&headers), -32020, "{name} wrong");
        headers.remove(index);
        assert_eq!(code(&headers), -32020, "{name} absent");
    }
    assert_eq!(host.events().len(), 12, "the host hears of each refusal");
}

#[test]
fn checking_the_headers_costs_the_host_no_second_lookup() {
    let (host, server) = Host::serve();
    let client = Client::open(&server, MODERN);
    for name in ["echo", "unknown"] {
        let body = client.message("tools/call", json!({"name": name})).to_string();
        let headers = [
            ("MCP-Protocol-Version", "2026-07-28"),
            ("Mcp-Method", "tools/call"),
            ("Mcp-Name", name),
        ];
        let headers = headers.iter().map(|(name, value)| (*name, value.as_bytes())).collect();
        let message = Message::parse(body.as_bytes()).with_headers(headers);
        let reply = finish(&mut client.handle(message).unwrap()).unwrap();
        assert_eq!(reply.get("result").is_some(), name == "echo", "{reply}");
        assert_eq!(host.lookups.swap(0, Ordering::Relaxed), 1);
    }
}

#[test]
fn only_what_a_header_cannot_carry_is_wrapped() {
    assert_eq!(encode("a b"), "a b");
    assert_eq!(encode("Café"), "=?base64?Q2Fmw6k=?=");
    for text in [" a", "a\n", "=?base64?YQ==?="] {
        assert!(encode(text).starts_with("=?base64?") && encode(text) != text, "{text:?}");
    }
}

#[test]
fn annotations_follow_the_rules() {
    let mirrored = |kind, name| json!({"type": kind, "x-mcp-header": name});
    let nested = json!({"properties": {"a": {"properties": {"b": mirrored("integer", "B")}}}});
    let found = MirroredArgument::all(&nested).unwrap();
    assert_eq!(found[0].header(), "mcp-param-b");
    assert_eq!(found[0].value(&json!({"a": {"b": -7}})).as_deref(), Some("-7"));
    assert_eq!(found[0].value(&json!({"a": {"b": null}})), None);

    for properties in [
        json!({"a": mirrored("number", "A")}),
        json!({"a": mirrored("string", "")}),
        json!({"a": mirrored("string", "A B")}),
        json!({"a": mirrored("string", "A"), "b": mirrored("string", "a")}),
        json!({"a": {"items": mirrored("string", "A")}}),
        json!({"a": {"anyOf": [{"properties": {"b": mirrored("string", "A")}}]}}),
    ] {
        assert!(MirroredArgument::all(&json!({"properties": properties})).is_err(), "{properties}");
    }
}
