// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `rmcp-client SCRIPT`: connects, lists the tools, makes the script's calls, and prints what it saw.
//!
//! xtask/src/interop/clients.rs writes the script and judges the output.

use std::env;

use anyhow::{Context, Result};
use rmcp::ServiceError;
use rmcp::model::{CallToolRequestParams, ProtocolVersion};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt};
use rmcp::transport::TokioChildProcess;
use serde::Deserialize;
use serde_json::json;
use tokio::process::Command;

#[derive(Deserialize)]
struct Script {
    stateless: bool,
    command: String,
    args: Vec<String>,
    calls: Vec<CallToolRequestParams>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let script = env::args().nth(1).context("usage: rmcp-client SCRIPT")?;
    let script: Script = serde_json::from_str(&script)?;
    let lifecycle = if script.stateless {
        ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] }
    } else {
        ClientLifecycleMode::Initialize
    };
    let mut server = Command::new(script.command);
    server.args(script.args);
    let client = ().serve_with_lifecycle(TokioChildProcess::new(server)?, lifecycle).await?;

    let revision = client.peer_info().map(|server| server.protocol_version.clone());
    let tools = client.list_all_tools().await?;
    let mut replies = Vec::new();
    for call in script.calls {
        replies.push(match client.call_tool(call).await {
            Ok(result) => json!(result),
            Err(ServiceError::McpError(error)) => json!({"code": error.code}),
            Err(error) => return Err(error.into()),
        });
    }
    client.cancel().await?;
    println!("{}", json!({"revision": revision, "tools": tools, "replies": replies}));
    Ok(())
}
