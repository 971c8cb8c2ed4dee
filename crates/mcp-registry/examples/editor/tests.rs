// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use std::fs;
use std::time::Duration;

use mcp_transport_stdio::Transport;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, duplex, split};
use tokio::time::timeout;

use crate::{commands, server};

#[tokio::test]
async fn a_client_edits_a_scene() {
    let (project, user) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    fs::write(user.path().join("header"), "# mine\n").unwrap();
    let tools = commands(project.path(), user.path()).unwrap();
    let (client, served) = duplex(1 << 16);
    let (reader, writer) = split(served);
    tokio::spawn(Transport::new().serve_on(reader, writer, server(&tools), ()));

    let (mut client, mut notices) = (BufReader::new(client), Vec::new());
    let mut request = async |method: &str, params: Value| {
        let line =
            format!("{}\n", json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        client.write_all(line.as_bytes()).await.unwrap();
        loop {
            let mut message = String::new();
            timeout(Duration::from_secs(60), client.read_line(&mut message))
                .await
                .expect(&line)
                .unwrap();
            let mut message: Value = serde_json::from_str(&message).unwrap();
            match message.get("method") {
                Some(method) => notices.push(method.clone()),
                None => break message["result"].take(),
            }
        }
    };
    request("initialize", json!({"protocolVersion": "2025-11-25"})).await;
    let listed = request("tools/list", json!({})).await.to_string();
    assert!(listed.contains(r#""node_add""#) && !listed.contains("light_bake"));

    let steps = [
        ("node_list", json!({}), r#"{"code":"NO_CONTEXT"}"#),
        ("scene_open", json!({"path": "res://../a.scene"}), r#"{"code":"PATH_DENIED"}"#),
        ("scene_open", json!({"path": ".editor/cache"}), "is reserved"),
        ("scene_open", json!({"path": "res://levels/a.scene"}), "Hint: Call node_list"),
        ("node_add", json!({"name": "lamp"}), "Hint: Call scene_save"),
        ("node_add", json!({"name": "lamp"}), "Hint: There is nothing new"),
        ("node_add", json!({"name": "door"}), "added"),
        ("node_delete", json!({"name": "door"}), "deleted"),
        ("node_list", json!({}), r#""structuredContent":{"names":["lamp"]}"#),
        ("find_tools", json!({"query": "shadows"}), "light_bake"),
        ("call_tool", json!({"name": "light_bake"}), "lit 1 of 1"),
        ("scene_export", json!({"path": "user://header"}), r"# mine\nlamp\n"),
        ("scene_save", json!({}), "saved"),
        ("plugin_toggle", json!({}), r#""on""#),
        ("dice_roll", json!({"sides": 1}), r#""1""#),
    ];
    for (name, arguments, expected) in steps {
        let result = request("tools/call", json!({"name": name, "arguments": arguments})).await;
        assert!(result.to_string().contains(expected), "{name}: {result}");
    }
    assert_eq!(notices, ["notifications/tools/list_changed"]);
    assert_eq!(fs::read_to_string(project.path().join("levels/a.scene")).unwrap(), "lamp\n");
}
