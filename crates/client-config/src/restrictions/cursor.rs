// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The servers that Cursor's command line has turned off, and its permission rules.

use std::path::Path;
use std::{env, fs};

use serde_json::{Value, json};

use super::{Reader, Settings, glob_matches, texts};
use crate::{Entry, TextFile};

const DISABLED: &str = "mcp-disabled.json";

pub(super) fn settings(reader: &Reader, folder: &Path) -> Vec<Settings> {
    let mut all = Vec::from_iter(reader.read(folder.join(".cursor/cli.json"), Some(folder.into())));
    let Some(home) = env::home_dir().map(|home| home.join(".cursor")) else { return all };
    all.extend(reader.read(home.join("cli-config.json"), None));

    // Each project has a folder here, which is named after the words of its path.
    let words = |path: &Path| {
        let path = path.to_string_lossy();
        let words = path.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
        Vec::from_iter(words).join("-")
    };
    for project in fs::read_dir(home.join("projects")).into_iter().flatten().flatten() {
        let path = project.path().join(DISABLED);
        let names = match TextFile::read(&path, reader.most_bytes) {
            Ok(file) if file.text.trim().is_empty() => continue,
            Ok(file) => serde_json::from_str::<Value>(&file.text).map_err(|it| it.to_string()),
            Err(cause) => Err(cause.to_string()),
        };
        let is_here = words(project.file_name().as_ref()) == words(folder);
        let project = Some(if is_here { folder.into() } else { project.path() });
        all.push(Settings { path, project, content: names.map(|it| json!({DISABLED: it})) });
    }
    all
}

pub(super) fn apply(entry: &mut Entry, settings: &Settings, content: &Value) {
    if texts(content.get(DISABLED)).any(|name| name == entry.name) {
        settings.turn_off(entry, "mcp disable");
    }
    for rule in texts(content.pointer("/permissions/deny")) {
        let Some(rule) = rule.trim().strip_prefix("Mcp(").and_then(|it| it.strip_suffix(')'))
        else {
            continue;
        };
        match rule.rsplit_once(':').unwrap_or((rule, "*")) {
            (server, _) if !glob_matches(server.trim(), &entry.name) => {}
            (_, "*") => settings.turn_off(entry, "permissions.deny"),
            (_, tool) => entry.restrictions.off.push(tool.trim().to_owned()),
        }
    }
}
