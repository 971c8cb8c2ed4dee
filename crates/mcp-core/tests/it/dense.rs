// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Messages whose values would take far more memory than their text.

use mcp_core::{Message, Revision, code};
use serde_json::{Value, json};

use crate::client::{Client, LEGACY, MODERN, finish};
use crate::host::Host;

/// `message`, with a list of `count` tiny objects for each `"LIST"`.
fn with_list(message: Value, count: usize) -> String {
    message.to_string().replace(r#""LIST""#, &format!("[{}0]", r#"{"a":1},"#.repeat(count)))
}

fn call(client: &Client, name: &str, count: usize) -> Value {
    let params = json!({"name": name, "arguments": {"rows": "LIST"}});
    client.send(with_list(client.message("tools/call", params), count)).unwrap()
}

fn is_too_dense(reply: &Value) -> bool {
    reply["error"]["message"].as_str().is_some_and(|text| text.contains("too many small values"))
}

#[test]
fn dense_arguments_are_refused_and_the_host_hears_of_it() {
    for revision in [LEGACY, MODERN] {
        let (host, server) = Host::serve();
        let client = Client::open(&server, revision);
        let echoed = call(&client, "echo", 5000);
        assert_eq!(echoed["result"]["structuredContent"]["rows"].as_array().unwrap().len(), 5001);
        assert!(is_too_dense(&call(&client, "echo", 100_000)));
        assert_eq!(call(&client, "nothing", 100_000), call(&client, "nothing", 1));
        assert_eq!(host.events(), ["refused echo", "refused nothing", "refused nothing"]);
    }
}

#[test]
fn large_arguments_are_not_built_for_an_unknown_tool() {
    let client = Client::open(&Host::serve().1, MODERN);
    let problem = |name| {
        let params = json!({"name": name, "arguments": {"rows": "LIST", "z": "HALF"}});
        // Only building the string finds that it is half of a character.
        let text = with_list(client.message("tools/call", params), 5000).replace("HALF", r"\ud800");
        client.send(text).unwrap()["error"]["message"].as_str().unwrap().to_owned()
    };
    assert!(problem("echo").contains("cannot be read"));
    assert_eq!(problem("nothing"), call(&client, "nothing", 1)["error"]["message"]);
}

#[test]
fn ordinary_records_need_no_allowance() {
    let client = Client::open(&Host::serve().1, LEGACY);
    let record = json!({"id": 12345, "name": "Ada Lovelace", "email": "ada@example.com"});
    let arguments = json!({"rows": vec![record; 5000]});
    let text = client.message("tools/call", json!({"name": "echo", "arguments": arguments}));
    let mut work = client.handle(Message::parse_within(text.to_string().as_bytes(), 0)).unwrap();
    assert_eq!(finish(&mut work).unwrap()["result"]["structuredContent"], arguments);
}

#[test]
fn state_is_bound_to_large_arguments_too() {
    let client = Client::open(&Host::serve().1, MODERN);
    let round = |count, state: &Value| {
        let params = json!({"name": "relay", "arguments": {"rows": "LIST"}, "requestState": state});
        client.send(with_list(client.message("tools/call", params), count)).unwrap()
    };
    let state = &round(5000, &Value::Null)["result"]["requestState"];
    assert!(state.is_string());
    assert_eq!(round(5000, state)["result"]["resultType"], "input_required");
    assert_eq!(round(5001, state)["error"]["code"], code::INVALID_PARAMS);
}

#[test]
fn every_other_part_of_a_message_is_bounded() {
    let (host, server) = Host::serve();
    let client = Client::open(&server, Revision::V2025_03_26);
    let echo = |params| client.message("tools/call", params);
    for message in [
        echo(json!({"name": "echo", "_meta": {"key": "LIST"}})),
        echo(json!({"name": "echo", "arguments": {}, "other": "LIST"})),
        client.message("prompts/get", json!({"name": "any", "arguments": "LIST"})),
        json!([echo(json!({"name": "echo", "arguments": {"rows": "LIST"}}))]),
    ] {
        assert!(
            is_too_dense(&client.send(with_list(message.clone(), 30_000)).unwrap()),
            "{message}"
        );
    }
    assert_eq!(host.events(), ["refused echo"; 2]);

    let client = Client::open(&server, LEGACY);
    let mut work = client.start("tools/call", json!({"name": "ask"}));
    let answer = json!({"jsonrpc": "2.0", "id": client.received()[0]["id"], "result": "LIST"});
    assert_eq!(client.send(with_list(answer, 30_000)), None);
    assert!(finish(&mut work).unwrap().to_string().contains("too many small values"));
}
