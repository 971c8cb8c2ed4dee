// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A server with `echo {text}` and `sleep {ms}`. `--extra-tools N` adds N more like `echo`,
//! and `--distinct-tools N` gives each of those a schema of its own.

use std::time::Duration;

use mcp_core::Server;
use mcp_registry::{Command, Registry};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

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
    let (extra_tools, are_distinct) = match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [] => (0, false),
        [flag, count] if flag == "--extra-tools" => (count.parse::<usize>()?, false),
        [flag, count] if flag == "--distinct-tools" => (count.parse()?, true),
        _ => return Err("usage: echo [--extra-tools N | --distinct-tools N]".into()),
    };

    let tools = Registry::new();
    tools.add(Command::new("echo").description("Returns the text").read_only(), echo)?;
    tools.add(Command::new("sleep").description("Waits for a time").read_only(), sleep)?;
    for n in 0..extra_tools {
        let mut command = Command::new(format!("tool_{n:04}")).description("Returns the text");
        if are_distinct {
            let text = json!({"type": "string", "description": format!("The text for tool {n}")});
            let schema =
                json!({"type": "object", "properties": {"text": text}, "required": ["text"]});
            command = command.input_schema(schema);
        }
        tools.add(command.read_only(), echo)?;
    }

    let server = Server::builder("echo", env!("CARGO_PKG_VERSION"), tools.clone(), tools).build();
    Ok(mcp_transport_stdio::serve(server, ()).await?)
}
