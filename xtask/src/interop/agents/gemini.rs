// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Gemini CLI, and Google's `streamGenerateContent`.

use std::process::Command;

use anyhow::Result;
use serde_json::{Value, json};

use super::agent::{Agent, CONTENT, Call, items};
use super::machine::Machine;
use crate::tools::NODE;

pub(super) struct Gemini;

const SETTINGS: &str = r#"{
  // Nothing but the model is contacted.
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
  "privacy": {"usageStatisticsEnabled": false},
  "telemetry": {"enabled": false},
  "tools": {"useRipgrep": false},
  "security": {"auth": {"selectedType": "gemini-api-key"}}
}
"#;

impl Agent for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn settings(&self, _model_url: &str) -> Vec<(&'static str, String)> {
        vec![(".gemini/settings.json", SETTINGS.to_owned())]
    }

    fn command(&self, machine: &Machine) -> Result<Command> {
        let mut gemini = machine.command(NODE.path()?);
        gemini.arg(machine.packages.join("@google/gemini-cli/bundle/gemini.js"));
        gemini.args(["--model", "gemini-2.5-flash", "--approval-mode", "yolo", "--prompt", "go"]);
        // Otherwise it refuses a write outside the project by itself.
        gemini.arg("--include-directories").arg(&machine.outside);
        gemini.env("GOOGLE_GEMINI_BASE_URL", machine.model.url()).envs([
            ("GEMINI_API_KEY", "unused"),
            ("GEMINI_CLI_TRUST_WORKSPACE", "true"),
            ("GEMINI_CLI_NO_RELAUNCH", "true"),
        ]);
        Ok(gemini)
    }

    fn reply(&self, _id: &str, call: Option<Call>) -> Vec<Value> {
        let function = |name: &str, args| json!({"functionCall": {"name": name, "args": args}});
        let part = match call {
            Some(Call::Shell(line)) => function("run_shell_command", json!({"command": line})),
            Some(Call::Write(files)) => {
                function("write_file", json!({"file_path": files.first(), "content": CONTENT}))
            }
            Some(Call::Mcp(tool)) => function(&format!("mcp_housekey_{tool}"), json!({})),
            None => json!({"text": "done"}),
        };
        let content = json!({"role": "model", "parts": [part]});
        vec![json!({"candidates": [{"content": content, "finishReason": "STOP"}]})]
    }

    fn results<'a>(&self, request: &'a Value) -> Vec<&'a Value> {
        let parts = items(request, "contents").flat_map(|turn| items(turn, "parts"));
        parts.filter_map(|part| part.pointer("/functionResponse/response")).collect()
    }
}
