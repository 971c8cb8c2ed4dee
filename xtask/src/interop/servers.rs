// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The official TypeScript and Python clients use the official servers through the hub.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::clients::{TYPESCRIPT_CLIENT, typescript_client, typescript_sdk};
use crate::bench::listening_hub::ListeningHub;
use crate::process::{CommandExt, command};
use crate::suite::Suite;
use crate::tools::{self, NODE, PYTHON};
use crate::{cargo, repo};

pub(super) const SUITE: Suite = Suite {
    name: "servers",
    about: "The everything, filesystem and memory servers, through the hub, from two official clients",
    install: || typescript_sdk().and(servers()).and(python_sdk()).map(drop),
    run,
};

const PACKAGES: &[&str] = &[
    "@modelcontextprotocol/server-everything@2026.8.31",
    "@modelcontextprotocol/server-filesystem@2026.8.31",
    "@modelcontextprotocol/server-memory@2026.8.31",
];

pub(super) fn servers() -> Result<PathBuf> {
    tools::npm("official-servers", PACKAGES)
}

fn python_sdk() -> Result<PathBuf> {
    tools::pypi("python-sdk", &PYTHON, &["mcp==2.4.1"])
}

fn run() -> Result<()> {
    let (housekey, folder) = (cargo::binary("housekey")?, repo::scratch("servers")?);
    repo::write(folder.join("files/note.txt"), "a note")?;
    let hub = ListeningHub::start(&housekey, &folder, &config(&folder)?)?;
    // Stores every server's tools, so that no list depends on how soon Node starts.
    hub.run(&["status"])?;
    let (url, token) = (format!("http://{}/mcp", hub.address), hub.token("agent")?);

    let copy = tools::beside_packages(&typescript_sdk()?, &[TYPESCRIPT_CLIENT])?;
    let python = || -> Result<Command> {
        let mut python = command(python_sdk()?.join("bin/python"));
        python.arg(repo::root().join("xtask/src/interop/client.py"));
        Ok(python)
    };
    for (stateless, revision) in [(false, "2025-11-25"), (true, "2026-07-28")] {
        let clients = [("TypeScript", typescript_client(copy.path())?), ("Python", python()?)];
        for (turn, (name, mut client)) in clients.into_iter().enumerate() {
            // Each client and each era gets each transport once.
            let is_http = (turn == 0) == stateless;
            let label =
                format!("{name} over {}, {revision}", if is_http { "HTTP" } else { "stdio" });
            let steps = steps(&folder, &label);
            let script = json!({
                "sdk": 2,
                "stateless": stateless,
                "url": is_http.then_some(&url),
                "token": token,
                "command": housekey,
                "args": ["--data-dir", folder.join("data"), "serve", "--as", "agent"],
                "calls": steps.iter().map(|(call, _)| call).collect::<Vec<_>>(),
                "prompts": ["every_simple-prompt"],
                "resources": ["demo://resource/dynamic/text/1"],
            });
            let seen: Value = serde_json::from_str(&client.arg(script.to_string()).read()?)?;
            judge(&seen, revision, &steps).with_context(|| label.clone())?;
            println!("{label}: ok");
        }
    }
    ensure!(!folder.join("files/written.txt").exists(), "an ungranted tool wrote its file");
    Ok(())
}

fn config(folder: &Path) -> Result<Value> {
    let (node, bin) = (NODE.path()?, servers()?.join("node_modules/.bin"));
    let program = |name: &str| bin.join(format!("mcp-server-{name}"));
    Ok(json!({
        "services": {
            "every": {
                "kind": "stdio",
                "command": [node, program("everything")],
                "capabilities": ["tools", "prompts", "resources", "completions"],
            },
            "files": {
                "kind": "stdio",
                "command": [node, program("filesystem"), folder.join("files")],
                "roles": {"reader": ["read_*", "list_*"]},
            },
            "memory": {
                "kind": "stdio",
                "command": [node, program("memory")],
                "env": {"MEMORY_FILE_PATH": folder.join("memory.jsonl")},
            },
        },
        "service_accounts": {
            "agent": {"grants": {"every": ["all"], "files": ["reader"], "memory": ["all"]}},
        },
    }))
}

/// Each call, and a text that its reply must hold.
fn steps(folder: &Path, label: &str) -> Vec<(Value, String)> {
    let step = |name, arguments, expected: &str| {
        (json!({"name": name, "arguments": arguments}), expected.to_owned())
    };
    let entity = json!({"name": label, "entityType": "run", "observations": ["was here"]});
    let written = json!({"path": folder.join("files/written.txt"), "content": "x"});
    vec![
        step("every_get-sum", json!({"a": 40, "b": 2}), "42"),
        step("every_get-tiny-image", json!({}), "image/png"),
        step("every_get-structured-content", json!({"location": "Chicago"}), "structuredContent"),
        step("every_trigger-elicitation-request", json!({}), "declined"),
        step("files_read_text_file", json!({"path": folder.join("files/note.txt")}), "a note"),
        step("files_write_file", written, "-32602"),
        step("memory_create_entities", json!({"entities": [entity]}), label),
        step("memory_open_nodes", json!({"names": [label]}), "was here"),
    ]
}

fn judge(seen: &Value, revision: &str, steps: &[(Value, String)]) -> Result<()> {
    let at = |pointer: &str| seen.pointer(pointer).map(Value::to_string).unwrap_or_default();
    ensure!(at("/revision").contains(revision), "the revision is {}", at("/revision"));
    let tools = at("/tools");
    let is_listed = |name| tools.contains(&format!("\"{name}\""));
    ensure!(
        is_listed("files_list_directory") && is_listed("memory_read_graph"),
        "a tool is absent"
    );
    ensure!(!is_listed("files_write_file"), "an ungranted tool is listed");

    let of_calls = steps.iter().map(|(_, expected)| expected.as_str());
    for (index, expected) in of_calls.chain(["simple prompt", "Resource 1"]).enumerate() {
        let reply = at(&format!("/replies/{index}"));
        let is_right = reply.contains(expected) && !reply.contains(r#""isError":true"#);
        ensure!(is_right, "reply {index} should hold `{expected}`: {reply:.1000}");
    }
    Ok(())
}
