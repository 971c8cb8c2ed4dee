// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Input that is not what the protocol asks for.

use mcp_core::{Message, Revision};
use serde_json::{Value, json};

use crate::client::{Client, LEGACY, poll};
use crate::host::Host;

#[test]
fn each_kind_of_fault_has_its_code_and_keeps_a_readable_id() {
    let client = Client::open(&Host::serve().1, LEGACY);
    let cases = [
        ("oops", -32700, None),
        (r#"{"jsonrpc":"2.0","id":1,"method":"ping"} x"#, -32700, None),
        ("[1", -32700, None),
        ("7", -32600, None),
        ("{}", -32600, None),
        (r#"{"jsonrpc":"1.0","id":1,"method":"ping"}"#, -32600, Some(1)),
        (r#"{"jsonrpc":"2.0","id":1}"#, -32600, Some(1)),
        (r#"{"jsonrpc":"2.0","id":1,"method":5}"#, -32600, Some(1)),
        (r#"{"jsonrpc":"2.0","id":1.5,"method":"ping"}"#, -32600, None),
        (r#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#, -32600, None),
        (r#"{"jsonrpc":"2.0","id":1,"id":2,"method":"ping"}"#, -32600, None),
        (r#"{"jsonrpc":"2.0","id":1,"method":"ping","params":"x"}"#, -32600, Some(1)),
        (r#"{"jsonrpc":"2.0","id":1,"method":"ping","params":[]}"#, -32602, Some(1)),
        (r#"{"jsonrpc":"2.0","id":1,"method":"ping","params":{"_meta":[]}}"#, -32602, Some(1)),
        (r#"{"jsonrpc":"2.0","id":1,"method":"tools/call"}"#, -32602, Some(1)),
    ];
    for (text, code, id) in cases {
        let reply = client.send(text).unwrap();
        assert_eq!(
            (reply["error"]["code"].as_i64(), reply["id"].as_i64()),
            (Some(code), id),
            "{text}"
        );
    }
}

#[test]
fn responses_and_notifications_are_never_answered() {
    let client = Client::open(&Host::serve().1, LEGACY);
    for text in [
        r#"{"jsonrpc":"2.0","id":9,"result":{}}"#,
        r#"{"jsonrpc":"2.0","id":9,"result":null}"#,
        r#"{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"x"}}"#,
        r#"{"error":"x"}"#,
        r#"{"jsonrpc":"2.0","method":"tools/call","params":{"name":"panic"}}"#,
        r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":7}"#,
    ] {
        assert_eq!(client.send(text), None, "{text}");
    }
}

#[test]
fn the_host_hears_of_calls_whose_arguments_cannot_be_read() {
    let (host, server) = Host::serve();
    let client = Client::open(&server, LEGACY);
    let call = client.message("tools/call", json!({"name": "echo", "arguments": "@"})).to_string();
    let deep = format!(r#"{{"a":{}{}}}"#, "[".repeat(100_000), "]".repeat(100_000));
    for arguments in ["[]", r#"{"a":"\ud800"}"#, &deep] {
        let reply = client.send(call.replace(r#""@""#, arguments)).unwrap();
        assert_eq!((&reply["id"], &reply["error"]["code"]), (&json!(1), &json!(-32602)));
        assert_eq!(host.events(), ["refused echo"]);
    }
}

#[test]
fn any_text_comes_back_unchanged() {
    let client = Client::open(&Host::serve().1, LEGACY);
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let mut text = "x".repeat(random.usize(..3000));
        let odd = random.choice(['"', '\\', '\n', '\0', '\u{1f}', '\u{7f}', 'é', '😀']).unwrap();
        text.insert(random.usize(..=text.len()), odd);
        let params = json!({"name": "greet", "arguments": {"who": text}});
        let reply = client
            .send(json!({"jsonrpc": "2.0", "id": text, "method": "prompts/get", "params": params}));
        assert_eq!(reply.unwrap()["id"], text);
        let echoed = client.result("tools/call", json!({"name": "echo", "arguments": {"t": text}}));
        assert_eq!(echoed["content"][0]["text"], json!({"t": text}).to_string());
    }
}

#[test]
fn mangled_messages_get_silence_or_well_formed_replies() {
    let server = Host::serve().1;
    let mut random = fastrand::Rng::with_seed(2);
    let params = json!({
        "name": "greet", "uri": "note://1", "cursor": null, "level": "info",
        "arguments": {"who": "a"}, "notifications": {}, "inputResponses": {}, "_meta": {"progressToken": 1},
    });
    let methods =
        ["tools/call", "prompts/list", "prompts/get", "resources/read", "subscriptions/listen"];
    for _ in 0..2000 {
        let client = Client::open(&server, *random.choice(Revision::ALL).unwrap());
        let message = client.message(random.choice(methods).unwrap(), params.clone());
        let mut bytes = message.to_string().into_bytes();
        for _ in 0..random.usize(1..3) {
            let at = random.usize(..bytes.len());
            let splices: [&[u8]; 8] = [b"", b"\"", b"\\", b"[", b"}", b"1", b"\xff", b"null"];
            bytes.splice(at..=at, random.choice(splices).unwrap().iter().copied());
        }
        let polled = client.handle(Message::parse(&bytes)).map(|mut work| poll(&mut work));
        if let Some(std::task::Poll::Ready(Some(reply))) = polled {
            assert_eq!(reply["jsonrpc"], "2.0");
            assert_ne!(reply.get("result").is_some(), reply.get("error").is_some(), "{reply}");
            assert_ne!(reply["error"]["code"], Value::from(-32603), "{reply}");
        }
    }
}
