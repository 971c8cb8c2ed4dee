// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Codex's tools.

use house_tools::native::Action;

use super::{Call, Result, patch, paths, spelled};

/// A subagent's tools come to the hook one by one.
const TOUCH_NOTHING: &[&str] = &[
    "close_agent",
    "create_goal",
    "get_goal",
    "list_agents",
    "list_mcp_resource_templates",
    "list_mcp_resources",
    "request_user_input",
    "resume_agent",
    "send_input",
    "spawn_agent",
    "tool_search",
    "update_goal",
    "update_plan",
    "wait_agent",
];

/// What the call amounts to, or `None` if Housekey has no opinion.
pub(super) fn actions(call: &Call<'_>) -> Result<Option<Vec<Action>>> {
    Ok(Some(match call.name {
        "Bash" => {
            let command = call.input.text("command")?;
            match patch::files_of_shell_line(command) {
                // Codex follows this event with one for `apply_patch`, which has the same id.
                Some(files) => paths::writes(files)?,
                None => vec![Action::Run { command: command.to_owned(), folder: None }],
            }
        }
        "apply_patch" => paths::writes(patch::files(call.input.text("command")?)?)?,
        "view_image" => call.read("path")?,
        "read_file" => call.read("file_path")?,
        "list_dir" => call.read("dir_path")?,
        "grep_files" => call.search("path", None)?,
        "read_mcp_resource" if call.asks_own_server() => return Ok(None),
        name if TOUCH_NOTHING.contains(&name) => return Ok(None),
        _ if call.is_own_mcp_tool(|server| spelled(server, &[])) => return Ok(None),
        _ => call.other(),
    }))
}
