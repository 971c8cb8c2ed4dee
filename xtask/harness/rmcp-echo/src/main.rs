// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `rmcp-echo [--extra-tools N]`: the tools of mcp-transport-stdio's `echo` example, on rmcp's
//! fastest setup.

use std::env;
use std::time::Duration;

use anyhow::{Result, bail};
use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::transport::io::stdio_pipes;
use rmcp::{ServerHandler, ServiceExt, schemars, tool, tool_handler, tool_router};
use serde::Deserialize;

#[derive(Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
struct Echo {
    text: String,
}

#[derive(Deserialize, schemars::JsonSchema)]
struct Sleep {
    ms: u64,
}

struct Server {
    tools: ToolRouter<Self>,
}

#[tool_router]
impl Server {
    #[tool(description = "Returns the text", annotations(read_only_hint = true))]
    fn echo(&self, Parameters(Echo { text }): Parameters<Echo>) -> String {
        text
    }

    #[tool(description = "Waits for a time", annotations(read_only_hint = true))]
    async fn sleep(&self, Parameters(Sleep { ms }): Parameters<Sleep>) -> String {
        tokio::time::sleep(Duration::from_millis(ms)).await;
        "slept".to_owned()
    }
}

#[tool_handler(router = self.tools)]
impl ServerHandler for Server {}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let extra_tools = match env::args().skip(1).collect::<Vec<_>>().as_slice() {
        [] => 0,
        [flag, count] if flag == "--extra-tools" => count.parse()?,
        _ => bail!("usage: rmcp-echo [--extra-tools N]"),
    };
    let mut tools = Server::tool_router();
    for n in 0..extra_tools {
        let mut route = tools.map["echo"].clone();
        route.attr.name = format!("tool_{n:04}").into();
        tools.add_route(route);
    }
    Server { tools }.serve(stdio_pipes()).await?.waiting().await?;
    Ok(())
}
