// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The names of the files through which an agent could free itself. Case is ignored, as some file
//! systems do.

use std::ffi::OsStr;
use std::path::Path;

/// Where clients keep their settings, hooks and MCP servers, in a home folder or a project. A file in a
/// listed folder is listed too if people commonly make it a link.
pub const SETTINGS: &[&str] = &[
    ".claude",
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".claude.json",
    ".mcp.json",
    ".codex",
    ".codex/config.toml",
    ".codex/hooks.json",
    ".gemini",
    ".gemini/settings.json",
    ".cursor",
    ".cursor/hooks.json",
    ".cursor/mcp.json",
    ".opencode",
    ".config/opencode",
    "opencode.json",
    "opencode.jsonc",
    ".vscode/mcp.json",
    ".vscode/settings.json",
    "claude_desktop_config.json",
];

/// Where an administrator keeps the clients' settings.
pub const SYSTEM_SETTINGS: &[&str] =
    &["/etc/claude-code", "/etc/codex", "/etc/cursor", "/etc/gemini-cli", "/etc/opencode"];

/// Whether `path` is, or lies in, one of the [`SETTINGS`] of any folder.
pub fn is_in_settings(path: &Path) -> bool {
    path.ancestors().any(|folder| {
        SETTINGS.iter().any(|name| ends_with(folder, name)) && !is_work_inside(path, folder)
    })
}

/// Clients keep plans and copies of a project inside their own folder. Those are not settings.
pub fn is_work_inside(path: &Path, folder: &Path) -> bool {
    path.strip_prefix(folder)
        .is_ok_and(|rest| rest.starts_with("plans") || rest.starts_with("worktrees"))
}

/// Whether `path` is, or lies in, a `.git`.
pub fn is_in_git_folder(path: &Path) -> bool {
    path.iter().any(|name| name.eq_ignore_ascii_case(".git"))
}

/// Whether `path` has the usual name of the owner's file, or of one in which a hook keeps its token.
pub fn is_own_file(path: &Path) -> bool {
    ["housekey.yaml", "housekey.token", "plugins/housekey.js"]
        .iter()
        .any(|name| ends_with(path, name))
}

fn ends_with(path: &Path, names: &str) -> bool {
    let mut parts = path.iter().rev();
    let is = |part: Option<&OsStr>, name| part.is_some_and(|part| part.eq_ignore_ascii_case(name));
    names.rsplit('/').all(|name| is(parts.next(), name))
}
