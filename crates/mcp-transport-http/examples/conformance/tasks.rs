// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Tools that run as tasks, and one that does not.

use std::time::Duration;

use mcp_catalog::{Error, ToolResult};
use mcp_registry::{Call, Command, RegisterError, Registry};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::time::sleep;

use crate::questions::{describe, one_field};
use crate::read_only;

#[derive(Deserialize, JsonSchema)]
struct Greet {
    /// Who to greet
    name: String,
}

#[derive(Deserialize, JsonSchema)]
struct Compute {
    /// How long it takes
    seconds: u64,
}

#[derive(Deserialize, JsonSchema)]
struct Delete {
    /// What to ask about
    filename: String,
}

pub fn add(registry: &Registry) -> Result<(), RegisterError> {
    let slow = read_only("slow_compute", "Takes its time").task().timeout(Duration::from_mins(2));
    registry.add(slow, compute)?;
    registry.add(read_only("greet", "Greets at once"), greet)?;
    registry.add(read_only("failing_job", "Fails as a tool").task_only(), fail)?;
    registry.add(read_only("protocol_error_job", "Fails as a request").task(), break_down)?;
    registry.add(Command::new("confirm_delete").description("Asks first").task(), confirm)?;
    registry.add(read_only("multi_input", "Asks two things at once").task(), ask_both)?;
    registry.add(read_only("test_tool_with_task", "Asks, then becomes a task"), ask_then_start)?;
    Ok(())
}

async fn greet(Greet { name }: Greet) -> String {
    format!("Hello, {name}!")
}

async fn compute(Compute { seconds }: Compute) -> String {
    sleep(Duration::from_secs(seconds)).await;
    format!("Computed for {seconds} s.")
}

async fn fail() -> ToolResult {
    sleep(Duration::from_secs(1)).await;
    ToolResult::error("This job always fails.")
}

async fn break_down() -> Result<(), Error> {
    Err(Error::internal("this job always breaks down"))
}

async fn confirm(Delete { filename }: Delete, call: Call) -> Result<String, Error> {
    let question = one_field(&format!("Delete {filename}?"), "confirm", "boolean");
    call.ask_all([("confirm", question)]).await.map(describe)
}

async fn ask_both(call: Call) -> Result<String, Error> {
    let name = ("name", one_field("What is your name?", "name", "string"));
    let confirm = ("confirm", one_field("Go ahead?", "confirm", "boolean"));
    call.ask_all([name, confirm]).await.map(describe)
}

async fn ask_then_start(call: Call) -> Result<String, Error> {
    let name = call.ask("user_name", one_field("What is your name?", "name", "string")).await?;
    call.start_task()?;
    Ok(describe(vec![name]))
}
