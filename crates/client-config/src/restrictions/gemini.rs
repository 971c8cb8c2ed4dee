// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Gemini CLI's lists of servers and tools, and its policies.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Reader, Restrictions, Settings, glob_matches, items, switch, texts, tools_after};
use crate::client::folder_in;
use crate::{Client, Entry};

const ENABLEMENT: &str = "mcp-server-enablement.json";
const SYSTEM: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/GeminiCli"
} else if cfg!(windows) {
    r"C:\ProgramData\gemini-cli"
} else {
    "/etc/gemini-cli"
};

/// The settings and policies of the machine, the user and the project, and `gemini mcp disable`'s list.
pub(super) fn settings(reader: &Reader, own: &Path, folder: &Path) -> Vec<Settings> {
    let system = folder_in("GEMINI_CLI_SYSTEM_SETTINGS_PATH");
    let mut files = vec![(system.unwrap_or_else(|| Path::new(SYSTEM).join("settings.json")), None)];
    files.extend(Client::Gemini.files(folder).map(|file| (file.path, file.project)));

    let mut all = Vec::new();
    if files.iter().all(|(path, _)| path != own) {
        all.extend(reader.read(own.to_owned(), None));
    }
    // Policies are TOML, as Codex's files are.
    let toml = Reader { client: Client::Codex, ..*reader };
    for (path, project) in files {
        let policies =
            fs::read_dir(path.with_file_name("policies")).into_iter().flatten().flatten();
        let mut policies: Vec<PathBuf> = policies.map(|file| file.path()).collect();
        policies.retain(|path| path.extension().is_some_and(|end| end == "toml"));
        all.extend(policies.into_iter().filter_map(|path| toml.read(path, project.clone())));
        if let Some(mut list) = reader.read(path.with_file_name(ENABLEMENT), project.clone()) {
            list.content = list.content.map(|servers| json!({ENABLEMENT: servers}));
            all.push(list);
        }
        all.extend(reader.read(path, project));
    }
    all
}

pub(super) fn apply(entry: &mut Entry, settings: &Settings, content: &Value) {
    let is_it = |name: &str| name.trim().to_lowercase() == entry.name.trim().to_lowercase();
    let is_off = |value: Option<&Value>| value.is_some_and(|it| switch(it) != Some(true));
    let allowed = content.pointer("/mcp/allowed").filter(|it| !it.is_null());
    let mut toggles = content.get(ENABLEMENT).and_then(Value::as_object).into_iter().flatten();
    let verdicts = [
        ("admin.mcp.enabled", is_off(content.pointer("/admin/mcp/enabled"))),
        ("mcp.excluded", texts(content.pointer("/mcp/excluded")).any(is_it)),
        ("mcp.allowed", allowed.is_some() && !texts(allowed).any(is_it)),
        ("mcp disable", toggles.any(|(name, it)| is_it(name) && is_off(it.get("enabled")))),
    ];
    if let Some((key, _)) = verdicts.into_iter().find(|(_, is_off)| *is_off) {
        settings.turn_off(entry, key);
    }

    let prefix = format!("mcp_{}_", entry.name);
    let listed = |list| texts(content.pointer(list)).flat_map(|name| tools_after(&prefix, name));
    let mut found = Restrictions::default();
    found.off.extend(listed("/tools/exclude"));
    found.asks.extend(listed("/tools/confirmationRequired"));
    // A rule about some arguments or modes counts for the whole tool, whatever its priority.
    for rule in content.get("rule").into_iter().flat_map(items) {
        let list = match rule.get("decision").and_then(Value::as_str) {
            Some("allow") => continue,
            Some("ask_user") => &mut found.asks,
            _ => &mut found.off,
        };
        let names = texts(rule.get("toolName"));
        match rule.get("mcpName").and_then(Value::as_str) {
            Some(server) if !glob_matches(server, &entry.name) => {}
            Some(_) if rule.get("toolName").is_none() => list.push("*".to_owned()),
            Some(_) => list.extend(names.map(str::to_owned)),
            None => list.extend(names.flat_map(|name| tools_after(&prefix, name))),
        }
    }
    if found.off.iter().any(|name| name == "*") {
        settings
            .turn_off(entry, if content.get("rule").is_some() { "rule" } else { "tools.exclude" });
    }
    entry.restrictions.add(found);
}
