// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Cursor's tools.
//!
//! Cursor has several events for one use of a tool. `preToolUse` fires for all tools, so it is the
//! one that is judged, except for MCP tools: only `beforeMCPExecution` names their server.

use house_tools::native::Action;
use serde_json::Value;

use super::{Call, Fields, Result, Unreadable, paths};

pub(super) const MCP_EVENT: &str = "beforeMCPExecution";

/// A subagent's tools come to the hook one by one.
const TOUCH_NOTHING: &[&str] =
    &["AskQuestion", "CreatePlan", "ListMcpResources", "SwitchMode", "Task", "TodoWrite"];
/// Cursor's docs do not give the inputs of its file tools, so each of these keys counts.
const PATH_KEYS: [&str; 5] =
    ["file_path", "path", "target_file", "target_directory", "target_notebook"];

/// The event's `cwd`, which may be missing or empty, or else the workspace's only folder.
pub(super) fn cwd(event: Fields<'_>) -> Result<&str> {
    if let Some(cwd) = event.optional_text("cwd")? {
        return Ok(cwd);
    }
    match event.texts("workspace_roots")?.as_slice() {
        [root] => Ok(root),
        // With no folder or several, only an absolute path can be placed.
        _ => Ok("/"),
    }
}

/// What the call amounts to, or `None` if Housekey has no opinion.
pub(super) fn actions(call: &Call<'_>) -> Result<Option<Vec<Action>>> {
    if call.event.text("hook_event_name")? == MCP_EVENT {
        let name = match call.event.optional_text("mcp_server_name")? {
            Some(server) if call.is_own_server(server) => return Ok(None),
            Some(server) => format!("MCP:{server}:{}", call.name),
            None => format!("MCP:{}", call.name),
        };
        return Ok(Some(vec![Action::Other { name }]));
    }
    Ok(Some(match call.name {
        "Shell" if call.input.has("cwd") && !call.input.has("working_directory") => {
            call.run("cwd")?
        }
        "Shell" => call.run("working_directory")?,
        "Read" | "LS" | "List" => paths::reads(named_files(call)?),
        "Grep" | "Glob" => search(call)?,
        "Write" | "Edit" | "MultiEdit" | "StrReplace" | "EditNotebook" | "Delete" => {
            paths::writes(named_files(call)?)
        }
        "WebFetch" | "Fetch" => call.fetch()?,
        name if name.starts_with("MCP:") || TOUCH_NOTHING.contains(&name) => return Ok(None),
        _ => call.other(),
    }))
}

/// A shell line's result is JSON in a string.
pub(super) fn has_failed(call: &Call<'_>) -> bool {
    let output = call.event.text("tool_output").ok().filter(|_| call.name == "Shell");
    let output = output.and_then(|text| serde_json::from_str::<Value>(text).ok());
    output.and_then(|output| output.get("exitCode")?.as_i64()).is_some_and(|code| code != 0)
}

fn named_paths<'a>(call: &Call<'a>) -> Result<Vec<&'a str>> {
    PATH_KEYS.iter().filter_map(|key| call.input.optional_text(key).transpose()).collect()
}

fn named_files<'a>(call: &Call<'a>) -> Result<Vec<&'a str>> {
    let files = named_paths(call)?;
    if files.is_empty() {
        return Err(Unreadable("the event's `tool_input.file_path` is missing".to_owned()));
    }
    Ok(files)
}

fn search(call: &Call<'_>) -> Result<Vec<Action>> {
    let mut folders = named_paths(call)?;
    if folders.is_empty() {
        folders.push(call.cwd);
    }
    let mut pattern = call.input.optional_text("glob_pattern")?;
    if call.name == "Glob" && pattern.is_none() {
        pattern = Some(call.input.text("pattern")?);
    }
    Ok(paths::reads(folders.into_iter().flat_map(|folder| paths::searched(folder, pattern))))
}
