// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A server with `echo {text}` and `sleep {ms}`. `--extra-tools N` adds N more like `echo`.

use std::time::Duration;

use mcp_core::Server;
use mcp_registry::{Command, Registry};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Echo {
    text: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Sleep {
    ms: u64,
}

async fn echo(Echo { text }: Echo) -> String {
    text
}

async fn sleep(Sleep { ms }: Sleep) -> &'static str {
    tokio::time::sleep(Duration::from_millis(ms)).await;
    "slept"
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let extra_tools: usize = match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [] => 0,
        [flag, count] if flag == "--extra-tools" => count.parse()?,
        _ => return Err("usage: echo [--extra-tools N]".into()),
    };

    let tools = Registry::new();
    tools.add(Command::new("echo").description("Returns the text").read_only(), echo)?;
    tools.add(Command::new("sleep").description("Waits for a time").read_only(), sleep)?;
    for n in 0..extra_tools {
        let command = Command::new(format!("tool_{n:04}")).description("Returns the text");
        tools.add(command.read_only(), echo)?;
    }

    let server = Server::builder("echo", env!("CARGO_PKG_VERSION"), tools.clone(), tools).build();
    Ok(mcp_transport_stdio::serve(server, ()).await?)
}
