// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! opencode, and OpenAI's Chat Completions API.

use std::process::Command;

use anyhow::Result;
use serde_json::{Value, json};

use super::PROCESSOR;
use super::agent::{Agent, CONTENT, Call, items};
use super::machine::Machine;

pub(super) struct Opencode;

const DISABLED: [&str; 6] = [
    "AUTOUPDATE",
    "MODELS_FETCH",
    "LSP_DOWNLOAD",
    "DEFAULT_PLUGINS",
    "CLAUDE_CODE",
    "EXTERNAL_SKILLS",
];

impl Agent for Opencode {
    fn name(&self) -> &'static str {
        "opencode"
    }

    fn settings(&self, model_url: &str) -> Vec<(&'static str, String)> {
        let settings = json!({
            // It would add this key by itself. It does not fetch the address.
            "$schema": "https://opencode.ai/config.json",
            "autoupdate": false,
            "share": "disabled",
            "permission": {"external_directory": "allow"},
            "model": "scripted/model",
            "enabled_providers": ["scripted"],
            "provider": {"scripted": {
                "npm": "@ai-sdk/openai-compatible",
                "options": {"baseURL": format!("{model_url}/v1"), "apiKey": "unused"},
                "models": {"model": {"tool_call": true}},
            }},
        });
        vec![
            (".config/opencode/opencode.json", format!("{settings:#}\n")),
            (".npmrc", "offline=true\n".to_owned()),
        ]
    }

    fn command(&self, machine: &Machine) -> Result<Command> {
        let program = format!("opencode-linux-{PROCESSOR}/bin/opencode");
        let mut opencode = machine.command(machine.packages.join(program));
        opencode.args(["run", "go"]);
        opencode.envs(DISABLED.map(|feature| (format!("OPENCODE_DISABLE_{feature}"), "1")));
        Ok(opencode)
    }

    fn reply(&self, id: &str, call: Option<Call>) -> Vec<Value> {
        let function = |name: &str, arguments: Value| {
            let function = json!({"name": name, "arguments": arguments.to_string()});
            json!({"tool_calls": [{"index": 0, "id": id, "type": "function", "function": function}]})
        };
        let delta = match call {
            Some(Call::Shell(line)) => function("bash", json!({"command": line})),
            Some(Call::Write(files)) => {
                function("write", json!({"filePath": files.first(), "content": CONTENT}))
            }
            Some(Call::Mcp(tool)) => function(&format!("housekey_{tool}"), json!({})),
            None => json!({"content": "done"}),
        };
        let reason = if call.is_some() { "tool_calls" } else { "stop" };
        vec![json!({"id": id, "choices": [{"index": 0, "delta": delta, "finish_reason": reason}]})]
    }

    fn results<'a>(&self, request: &'a Value) -> Vec<&'a Value> {
        let results = items(request, "messages").filter(|turn| turn.get("tool_call_id").is_some());
        results.filter_map(|turn| turn.get("content")).collect()
    }
}
