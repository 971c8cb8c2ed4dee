// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! opencode's tools.
//!
//! opencode has plugins in place of hooks. Housekey's plugin sends an event like Claude Code's, and
//! adds `mcp_servers`, the names of all the MCP servers in opencode's config.

use house_tools::native::Action;

use super::{Call, Result, patch, paths, spelled};

/// A subagent's tools come to the hook one by one.
const TOUCH_NOTHING: &[&str] = &[
    "invalid",
    "list_mcp_resource_templates",
    "list_mcp_resources",
    "plan_enter",
    "plan_exit",
    "question",
    "task",
    "todoread",
    "todowrite",
];

/// What the call amounts to, or `None` if Housekey has no opinion.
pub(super) fn actions(call: &Call<'_>) -> Result<Option<Vec<Action>>> {
    Ok(Some(match call.name {
        "bash" => call.run("workdir")?,
        "read" | "lsp" => call.read("filePath")?,
        "list" | "grep" => call.search("path", None)?,
        "glob" => call.search("path", Some(call.input.text("pattern")?))?,
        "write" | "edit" | "multiedit" => call.write("filePath")?,
        "apply_patch" | "patch" => paths::writes(patch::files(call.input.text("patchText")?)?),
        "webfetch" => call.fetch()?,
        "read_mcp_resource" if call.asks_own_server() => return Ok(None),
        name if TOUCH_NOTHING.contains(&name) => return Ok(None),
        _ if is_own_mcp_tool(call)? => return Ok(None),
        _ => call.other(),
    }))
}

/// opencode tells only of tools that did not throw. A command's exit code is in the metadata.
pub(super) fn has_failed(call: &Call<'_>) -> bool {
    let exit = call.event.get("tool_response").and_then(|metadata| metadata.get("exit"));
    exit.is_some_and(|code| code.as_i64() != Some(0))
}

/// An MCP tool's name is `SERVER_TOOL`, so `housekey_x_y` may be of a server `housekey_x`.
fn is_own_mcp_tool(call: &Call<'_>) -> Result<bool> {
    let mut servers = call.event.texts("mcp_servers")?;
    servers.retain(|server| call.name.starts_with(&format!("{}_", spelled(server, &['-']))));
    Ok(!servers.is_empty() && servers.iter().all(|server| call.is_own_server(server)))
}
