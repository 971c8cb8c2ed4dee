// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! opencode's `tools` and `permission`, and the servers that another of its files turns off.

use std::path::Path;

use serde_json::{Map, Value};

use super::{Reader, Settings, plain_name, switch, tools_after};
use crate::client::folder_in;
use crate::{Client, ClientFile, Entry};

/// opencode merges all of its files.
pub(super) fn settings(reader: &Reader, file: &ClientFile, folder: &Path) -> Vec<Settings> {
    let others = Client::Opencode.files(folder).filter(|other| other.path != file.path);
    let files = others.chain([file.clone()]).map(|file| (file.path, file.project));
    let files = files.chain(folder_in("OPENCODE_CONFIG").map(|path| (path, None)));
    files.filter_map(|(path, project)| reader.read(path, project)).collect()
}

/// Every rule that withholds counts, even if a later one allows the tool again.
pub(super) fn apply(entry: &mut Entry, settings: &Settings, content: &Value) {
    let layer = content.get("mcp").and_then(|all| all.get(&entry.name)?.get("enabled"));
    if layer.is_some_and(|enabled| switch(enabled) != Some(true)) {
        settings.turn_off(entry, "enabled");
    }
    let agent = content.get("default_agent").and_then(Value::as_str).unwrap_or("build");
    let agent = content.get("agent").and_then(|agents| agents.get(agent));
    let prefix = format!("{}_", plain_name(&entry.name));
    for (holder, key) in [Some(content), agent]
        .into_iter()
        .flatten()
        .flat_map(|it| [(it, "tools"), (it, "permission")])
    {
        let rules = match holder.get(key) {
            None | Some(Value::Null) => continue,
            Some(Value::Object(rules)) => rules.clone(),
            Some(for_all) => Map::from_iter([("*".to_owned(), for_all.clone())]),
        };
        for (name, verdict) in rules {
            let tools = tools_after(&prefix, &name.replace('?', "*"));
            // A rule about some arguments counts for the whole tool.
            let verdicts = verdict.as_object().map_or(vec![&verdict], |it| it.values().collect());
            let withholding = || verdicts.iter().filter(|it| ***it != "allow" && ***it != true);
            if withholding().any(|it| **it != "ask") {
                if tools.iter().any(|tool| tool == "*") {
                    settings.turn_off(entry, key);
                }
                entry.restrictions.off.extend(tools);
            } else if withholding().next().is_some() {
                entry.restrictions.asks.extend(tools);
            }
        }
    }
}
