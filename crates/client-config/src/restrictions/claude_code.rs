// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Claude Code's lists of servers that are off, and its permission rules.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Reader, Settings, glob_matches, items, plain_name, texts};
use crate::client::folder_in;
use crate::{Client, ClientFile, Entry};

const MANAGED: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode/managed-settings.json"
} else if cfg!(windows) {
    r"C:\Program Files\ClaudeCode\managed-settings.json"
} else {
    "/etc/claude-code/managed-settings.json"
};

/// `.claude.json` with each project in it, and the settings of the machine, the user and each project.
pub(super) fn settings(
    reader: &Reader,
    file: &ClientFile,
    own: &Value,
    folder: &Path,
) -> Vec<Settings> {
    let mut all = vec![Settings {
        path: file.path.clone(),
        project: file.project.clone(),
        content: Ok(own.clone()),
    }];
    let user = Client::ClaudeCode.user_file().filter(|user| user.path != file.path);
    all.extend(user.and_then(|user| reader.read(user.path, None)));

    let mut of_projects = Vec::new();
    for Settings { path, content, .. } in &all {
        let projects = content.as_ref().ok().and_then(|it| it.get("projects")?.as_object());
        for (project, content) in projects.into_iter().flatten() {
            let (project, content) = (Some(project.into()), Ok(content.clone()));
            of_projects.push(Settings { path: path.clone(), project, content });
        }
    }
    let projects = of_projects.iter().filter_map(|it| it.project.clone());
    let projects: BTreeSet<PathBuf> = projects.chain([folder.to_owned()]).collect();
    all.extend(of_projects);

    let home = folder_in("CLAUDE_CONFIG_DIR").or_else(|| Some(env::home_dir()?.join(".claude")));
    for path in home.map(|home| home.join("settings.json")).into_iter().chain([MANAGED.into()]) {
        all.extend(reader.read(path, None));
    }
    for project in projects {
        for name in [".claude/settings.json", ".claude/settings.local.json"] {
            all.extend(reader.read(project.join(name), Some(project.clone())));
        }
    }
    all
}

pub(super) fn apply(entry: &mut Entry, settings: &Settings, content: &Value) {
    let list = |key| content.get(key).filter(|it| !it.is_null()).map(items);
    let names_it = |key| texts(content.get(key)).any(|name| name == entry.name);
    let is_shared = !entry.file.path.ends_with(".claude.json");
    let verdicts = [
        ("disabledMcpServers", names_it("disabledMcpServers")),
        ("disabledMcpjsonServers", is_shared && names_it("disabledMcpjsonServers")),
        (
            "deniedMcpServers",
            list("deniedMcpServers").into_iter().flatten().any(|it| describes(it, entry)),
        ),
        ("allowedMcpServers", list("allowedMcpServers").is_some_and(|all| !allows(all, entry))),
    ];
    if let Some((key, _)) = verdicts.into_iter().find(|(_, is_off)| *is_off) {
        settings.turn_off(entry, key);
    }

    let server = plain_name(&entry.name);
    let tools = |list| texts(content.pointer(list)).filter_map(|rule| tools_in(rule, &server));
    entry.restrictions.asks.extend(tools("/permissions/ask"));
    for name in tools("/permissions/deny") {
        if name == "*" {
            settings.turn_off(entry, "permissions.deny");
        }
        entry.restrictions.off.push(name);
    }
}

/// The tools of `server` that a rule such as `mcp__server__tool` is about.
fn tools_in(rule: &str, server: &str) -> Option<String> {
    // A rule about some arguments counts for the whole tool.
    let rule = rule.split('(').next()?.trim();
    if rule == "*" {
        return Some("*".to_owned());
    }
    let rule = rule.strip_prefix("mcp__")?;
    if glob_matches(rule, server) {
        return Some("*".to_owned());
    }
    // A server's name may have two underscores in a row too.
    let splits = (0..rule.len()).filter_map(|at| rule.split_at_checked(at));
    let mut of_server = splits.filter(|(name, _)| glob_matches(name, server));
    of_server.find_map(|(_, rest)| rest.strip_prefix("__")).map(str::to_owned)
}

/// Once the list describes any server by its command or URL, a name no longer allows one of that kind.
fn allows(list: &[Value], entry: &Entry) -> bool {
    let key = if entry.field("command").is_some() { "serverCommand" } else { "serverUrl" };
    let is_strict = list.iter().any(|item| item.get(key).is_some());
    list.iter().any(|item| describes(item, entry) && (!is_strict || item.get(key).is_some()))
}

fn describes(item: &Value, entry: &Entry) -> bool {
    let program = entry.field("command").and_then(Value::as_str);
    let command = program.into_iter().chain(texts(entry.field("args")));
    let url = entry.field("url").and_then(Value::as_str);
    let urls = item.get("serverUrl").and_then(Value::as_str).zip(url);
    item.get("serverName").unwrap_or(item) == entry.name.as_str()
        || (program.is_some() && texts(item.get("serverCommand")).eq(command))
        || urls.is_some_and(|(glob, url)| glob_matches(glob, url))
}
