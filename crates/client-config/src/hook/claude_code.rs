// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Claude Code's tools.

use house_tools::native::Action;

use super::{Call, Result, spelled};

/// A subagent's tools come to the hook one by one.
const TOUCH_NOTHING: &[&str] = &[
    "Agent",
    "AskUserQuestion",
    "BashOutput",
    "CronList",
    "EnterPlanMode",
    "ExitPlanMode",
    "KillShell",
    "ListMcpResourcesTool",
    "StructuredOutput",
    "Task",
    "TaskCreate",
    "TaskGet",
    "TaskList",
    "TaskOutput",
    "TaskStop",
    "TaskUpdate",
    "TodoWrite",
    "ToolSearch",
];

/// What the call amounts to, or `None` if Housekey has no opinion.
pub(super) fn actions(call: &Call<'_>) -> Result<Option<Vec<Action>>> {
    let run = || {
        let command = call.input.text("command")?.to_owned();
        Ok(vec![Action::Run { command, folder: Some(call.cwd.to_owned()) }])
    };
    Ok(Some(match call.name {
        "Bash" => run()?,
        "Monitor" if call.input.has("command") => run()?,
        "Read" => call.read("file_path")?,
        "NotebookRead" => call.read("notebook_path")?,
        "LS" => call.read("path")?,
        "LSP" => call.read("filePath")?,
        "Glob" => call.search("path", Some(call.input.text("pattern")?))?,
        "Grep" => call.search("path", None)?,
        "Write" | "Edit" | "MultiEdit" => call.write("file_path")?,
        "NotebookEdit" => call.write("notebook_path")?,
        "WebFetch" => call.fetch()?,
        "ReadMcpResourceTool" if call.asks_own_server() => return Ok(None),
        name if TOUCH_NOTHING.contains(&name) => return Ok(None),
        _ if call.is_own_mcp_tool(|server| spelled(server, &['-'])) => return Ok(None),
        // This includes `PowerShell`: rules that are written for bash would misread its lines.
        _ => call.other(),
    }))
}
