// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Codex, and OpenAI's Responses API.

use std::env::consts::ARCH;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use serde_json::{Value, json};

use super::PROCESSOR;
use super::agent::{Agent, CONTENT, Call, items};
use super::machine::Machine;
use crate::repo;

pub(super) struct Codex;

const CONFIG: &str = ".codex/config.toml";

/// Codex offers `apply_patch` only to a model whose name it knows.
const SETTINGS: &str = r#"model = "gpt-5.5"
model_provider = "scripted"
web_search = "disabled"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"

[features]
apps = false
plugins = false
remote_plugin = false
daemon_auto_start = false
daemon_updates = false
api_key_model_discovery = false
unbounded_connection_retries = false

[model_providers.scripted]
name = "scripted"
wire_api = "responses"
"#;

impl Agent for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn settings(&self, model_url: &str) -> Vec<(&'static str, String)> {
        vec![(CONFIG, format!("{SETTINGS}base_url = \"{model_url}/v1\"\n"))]
    }

    fn command(&self, machine: &Machine) -> Result<Command> {
        let program =
            format!("@openai/codex-linux-{PROCESSOR}/vendor/{ARCH}-unknown-linux-musl/bin/codex");
        let mut codex = machine.command(machine.packages.join(program));
        codex.args(["exec", "--strict-config", "--sandbox", "danger-full-access"]);
        // Codex has a question of its own before an MCP tool, and nobody is there to answer it.
        if repo::read(machine.home.join(CONFIG))?.contains("mcp_servers.housekey") {
            codex.args(["--config", "mcp_servers.housekey.default_tools_approval_mode='approve'"]);
        }
        // A user trusts the hook in `/hooks`, which needs a terminal.
        codex.args(["--dangerously-bypass-hook-trust", "go"]);
        Ok(codex)
    }

    fn reply(&self, id: &str, call: Option<Call>) -> Vec<Value> {
        let item = match call {
            Some(Call::Shell(line)) => json!({
                "type": "function_call", "call_id": id, "name": "exec_command",
                "arguments": json!({"cmd": line}).to_string(),
            }),
            Some(Call::Write(files)) => json!({
                "type": "custom_tool_call", "call_id": id, "name": "apply_patch",
                "input": patch(files),
            }),
            Some(Call::Mcp(tool)) => json!({
                "type": "function_call", "call_id": id, "namespace": "mcp__housekey", "name": tool,
                "arguments": "{}",
            }),
            None => json!({
                "type": "message", "id": id, "role": "assistant",
                "content": [{"type": "output_text", "text": "done"}],
            }),
        };
        vec![
            json!({"type": "response.created", "response": {"id": id}}),
            json!({"type": "response.output_item.done", "item": item}),
            json!({"type": "response.completed", "response": {"id": id}}),
        ]
    }

    fn results<'a>(&self, request: &'a Value) -> Vec<&'a Value> {
        items(request, "input").filter_map(|item| item.get("output")).collect()
    }

    fn reports_exit_codes(&self) -> bool {
        false
    }

    fn patches(&self) -> bool {
        true
    }
}

/// A patch that adds `files`.
pub(super) fn patch(files: &[&Path]) -> String {
    let add = |file: &&Path| format!("*** Add File: {}\n+{CONTENT}", file.display());
    format!("*** Begin Patch\n{}*** End Patch\n", files.iter().map(add).collect::<String>())
}
