// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What differs between the agents: how each is started, and how it talks to its model.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use serde_json::Value;

use super::machine::Machine;

/// What the model asks for.
#[derive(Clone, Copy, Debug)]
pub(super) enum Call<'a> {
    /// Runs a line in the agent's own shell tool.
    Shell(&'a str),
    /// Creates these files, each holding [`CONTENT`], with the agent's own tool. Only an agent that
    /// [patches](Agent::patches) is given more than one.
    Write(&'a [&'a Path]),
    /// Calls one of Housekey's MCP tools, with no arguments.
    Mcp(&'a str),
}

/// What [`Call::Write`] puts in a file.
pub(super) const CONTENT: &str = "written\n";

pub(super) trait Agent {
    /// Its name for `connect`.
    fn name(&self) -> &'static str;

    /// The user's own settings, by their paths in the home folder.
    fn settings(&self, model_url: &str) -> Vec<(&'static str, String)>;

    /// Has it work on one prompt, and ask its user nothing.
    fn command(&self, machine: &Machine) -> Result<Command>;

    /// The events in which its model makes `call`, or else ends its turn.
    fn reply(&self, id: &str, call: Option<Call>) -> Vec<Value>;

    /// The results of tools in a request to its model, oldest first.
    fn results<'a>(&self, request: &'a Value) -> Vec<&'a Value>;

    /// Whether its hook learns how a shell line ended.
    fn reports_exit_codes(&self) -> bool {
        true
    }

    /// Whether it changes files with `apply_patch`.
    fn patches(&self) -> bool {
        false
    }
}

/// The items of the array under `key`.
pub(super) fn items<'a>(object: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    object.get(key).and_then(Value::as_array).into_iter().flatten()
}
