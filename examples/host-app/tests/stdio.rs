// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Talks to the built program as a client would.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

#[test]
fn a_client_lists_adds_and_reads_back() {
    let mut server = Command::new(env!("CARGO_BIN_EXE_host-app"));
    let mut server = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = server.stdin.take().unwrap();
    let mut output = BufReader::new(server.stdout.take().unwrap()).lines();
    let mut ask = |method: &str, mut params: Value| {
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        writeln!(input, "{request}").unwrap();
        serde_json::from_str::<Value>(&output.next().unwrap().unwrap()).unwrap()["result"].take()
    };

    let listed = ask("tools/list", json!({}));
    let names: Vec<_> = listed["tools"].as_array().unwrap().iter().map(|t| &t["name"]).collect();
    assert_eq!(names, ["add", "show"]);

    let eggs = json!({"name": "eggs", "count": 6});
    let added = ask("tools/call", json!({"name": "add", "arguments": eggs}));
    assert_eq!(added["content"][0]["text"], "added");

    let no_milk = json!({"name": "milk", "count": 0});
    assert_eq!(ask("tools/call", json!({"name": "add", "arguments": no_milk}))["isError"], true);

    let shown = ask("tools/call", json!({"name": "show"}));
    assert_eq!(shown["structuredContent"], json!({"items": [eggs]}));

    drop(input);
    assert!(server.wait().unwrap().success());
}
