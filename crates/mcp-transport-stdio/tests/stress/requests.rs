// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Well-framed requests with odd ids, names or arguments.

use serde_json::json;

use crate::client::{Channel, Client};
use crate::wire::{self, Era, INVALID_PARAMS, INVALID_REQUEST, METHOD_NOT_FOUND};

cases! {
    fn id_string(client) {
        client.ask(client.era.echo("7", "hi")).says("7", "hi");
    }

    fn id_above_2_53(client) {
        let id = (1_u64 << 53) + 1;
        client.ask(client.era.echo(id, "hi")).says(id, "hi");
    }

    fn id_null(client) {
        client.ask(client.era.echo((), "hi")).is_error((), INVALID_REQUEST);
    }

    // The second may be served or refused, but neither goes unanswered.
    fn id_duplicate_in_flight(client) {
        client.send(client.era.sleep(1, 200) + &client.era.sleep(1, 300));
        let replies = [client.reply(), client.reply()];
        assert!(replies.iter().any(|reply| reply.0["result"].is_object()), "{replies:?}");
    }

    fn unknown_method(client) {
        client.ask(client.era.request(1, "no/such", json!({}))).is_error(1, METHOD_NOT_FOUND);
    }

    fn unknown_notification(client) {
        client.send(wire::notification("notifications/no_such", json!({})));
        client.settle();
    }

    fn unknown_tool(client) {
        client.ask(client.era.call(1, "no_such", json!({}))).is_error(1, INVALID_PARAMS);
    }

    fn arguments_missing(client) {
        let call = client.era.request(1, "tools/call", json!({"name": "echo"}));
        client.ask(call).is_tool_error(1, "text");
    }

    fn arguments_null(client) {
        let reply = client.ask(client.era.call(1, "echo", json!(null)));
        assert_eq!(reply.0["id"], 1);
        reply.is_refusal();
    }

    fn arguments_wrong_type(client) {
        client.ask(client.era.call(1, "echo", json!({"text": 5}))).is_tool_error(1, "text");
    }

    fn arguments_extra_key(client) {
        let call = client.era.call(1, "echo", json!({"text": "hi", "stray": 1}));
        client.ask(call).is_tool_error(1, "stray");
    }

    fn lists_have_cache_fields_only_when_stateless(client) {
        let reply = client.ask(client.era.request(1, "tools/list", json!({})));
        let result = &reply.0["result"];
        assert_eq!(result["tools"].as_array().unwrap().len(), 2);
        let present = [
            result["resultType"] == "complete",
            result["ttlMs"].is_u64(),
            result["cacheScope"] == "private" || result["cacheScope"] == "public",
        ];
        assert_eq!(present, [client.era == Era::Stateless; 3], "{reply:?}");
    }
}

#[test]
fn a_handshake_never_agrees_on_the_stateless_revision() {
    let mut client = Client::start(Era::Handshake, Channel::Pipes);
    let reply = client.ask(wire::initialize("2026-07-28"));
    assert_eq!(reply.0["result"]["protocolVersion"], "2025-11-25");
}
