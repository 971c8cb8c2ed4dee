// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Codex's tools.

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use house_tools::native::Action;
use sha2::{Digest, Sha256};

use super::{Call, Result, patch, paths, spelled};

/// A subagent's tools come to the hook one by one.
const TOUCH_NOTHING: &[&str] = &[
    "close_agent",
    "create_goal",
    "get_goal",
    "list_agent_models",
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
            match patch::in_shell_line(command) {
                Some((".", patch)) => paths::writes(patch::files(patch)?),
                Some((folder, patch)) => {
                    paths::writes(patch::files(patch)?.iter().map(|file| paths::join(folder, file)))
                }
                None => vec![Action::Run { command: command.to_owned(), folder: None }],
            }
        }
        "apply_patch" => paths::writes(patch::files(call.input.text("command")?)?),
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

pub(super) fn is_patch_in_shell_line(call: &Call<'_>) -> bool {
    call.name == "Bash"
        && call.input.text("command").is_ok_and(|line| patch::in_shell_line(line).is_some())
}

/// Codex follows the event for a patch in a shell line with one for `apply_patch`, under a new
/// `tool_use_id`. The two have the turn and the patch in common. The hub compares the files too.
pub(super) fn patch_id(call: &Call<'_>) -> Option<String> {
    let command = call.input.text("command").ok()?;
    let patch = match call.name {
        "Bash" => patch::in_shell_line(command)?.1,
        "apply_patch" => command,
        _ => return None,
    };
    let turn = call.event.text("turn_id").ok()?;
    let digest = Sha256::digest(patch.trim());
    Some(format!("{turn}/{}", BASE64_STANDARD_NO_PAD.encode(digest)))
}
