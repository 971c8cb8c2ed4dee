// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What a client withholds of a server: all of it, some tools, or calls without asking.

mod claude_code;
mod cursor;
mod gemini;
mod opencode;

use std::path::{Path, PathBuf};

use authority::internal::Glob;
use serde_json::Value;

use crate::entries::content;
use crate::{Client, ClientFile, Entry, TextFile};

/// The keys of an entry that list the only tools that are on, and those that are off.
pub(crate) const ONLY_KEYS: [&str; 3] = ["enabled_tools", "enabledTools", "includeTools"];
pub(crate) const OFF_KEYS: [&str; 3] = ["disabled_tools", "disabledTools", "excludeTools"];

/// What one or more clients withhold of a server. In a name of `off` or `asks`, `*` is any text.
#[derive(Clone, Default)]
pub(crate) struct Restrictions {
    /// Why it must not be imported.
    pub(crate) refusal: Option<String>,
    /// Whether the client does not start it in any folder.
    pub(crate) is_disabled: bool,
    /// The only tools that are on.
    pub(crate) only: Option<Vec<String>>,
    pub(crate) off: Vec<String>,
    pub(crate) asks: Vec<String>,
    /// If every tool asks: those that do not.
    pub(crate) asks_all_but: Option<Vec<String>>,
}

/// One of a client's files of settings, or one project's part of it.
struct Settings {
    path: PathBuf,
    /// The folder that they are for, unless they are for all.
    project: Option<PathBuf>,
    /// The error is why it cannot be read.
    content: Result<Value, String>,
}

/// Gives the entries of `file` what their client's other files say of them. `folder` is the project
/// in which the user is, and `own` the content of `file`.
pub(crate) fn read_other_files(
    entries: &mut [Entry],
    file: &ClientFile,
    own: &Value,
    folder: &Path,
    most_bytes: usize,
) {
    let reader = Reader { client: file.client, most_bytes };
    let folder = file.project.as_deref().unwrap_or(folder);
    let (all, apply): (_, fn(&mut Entry, &Settings, &Value)) = match file.client {
        _ if entries.is_empty() => return,
        Client::ClaudeCode => {
            (claude_code::settings(&reader, file, own, folder), claude_code::apply)
        }
        Client::Cursor => (cursor::settings(&reader, folder), cursor::apply),
        Client::Codex => {
            let others = Client::Codex.files(folder).filter(|other| other.path != file.path);
            (others.filter_map(|it| reader.read(it.path, it.project)).collect(), apply_codex_layer)
        }
        Client::Gemini => (gemini::settings(&reader, &file.path, folder), gemini::apply),
        Client::Opencode => (opencode::settings(&reader, file, folder), opencode::apply),
        // These two keep their switches in a database of their own.
        Client::ClaudeDesktop | Client::VsCode => return,
    };
    for entry in entries {
        for settings in &all {
            let both = entry.file.project.as_ref().zip(settings.project.as_ref());
            match &settings.content {
                _ if both.is_some_and(|(a, b)| !is_same_folder(a, b)) => {}
                Ok(content) => apply(entry, settings, content),
                Err(why) => {
                    let path = settings.path.display();
                    let reason = format!("{path} may restrict it, and cannot be read: {why}");
                    entry.restrictions.refuse(reason);
                }
            }
        }
    }
}

impl Restrictions {
    /// What an entry's own keys say. A key of the wrong type may have been meant to withhold anything.
    pub(crate) fn in_fields(fields: &Value) -> Self {
        let field = |key: &str| fields.get(key).filter(|value| !value.is_null());
        let mut found = Self::default();
        if field("disabled").is_some_and(|it| switch(it) != Some(false))
            || field("enabled").is_some_and(|it| switch(it) != Some(true))
        {
            found.is_disabled = true;
            found.refusal = Some("it is disabled".to_owned());
        }
        // Copilot lists the tools that are on under `tools`, where Codex has a table.
        let listed = field("tools").is_some_and(|tools| !tools.is_object()).then_some("tools");
        for key in ONLY_KEYS.into_iter().chain(listed).chain(OFF_KEYS) {
            let Some(value) = field(key) else { continue };
            match serde_json::from_value::<Vec<String>>(value.clone()) {
                Ok(names) if OFF_KEYS.contains(&key) => found.off.extend(names),
                Ok(names) if key == "tools" && names.iter().any(|name| name == "*") => {}
                Ok(names) => found.only = common(found.only.take(), Some(names)),
                Err(_) => found.refuse(format!("its `{key}` is not a list of names")),
            }
        }

        // The other modes let a read-only tool run, as `reader` does.
        let asks = |mode: &Value| !matches!(mode.as_str(), Some("auto" | "writes" | "approve"));
        if field("default_tools_approval_mode").is_some_and(asks) {
            found.asks_all_but = Some(Vec::new());
        }
        for (name, tool) in field("tools").and_then(Value::as_object).into_iter().flatten() {
            if tool.get("enabled").is_some_and(|it| switch(it) != Some(true)) {
                found.off.push(name.clone());
            }
            match (tool.get("approval_mode"), &mut found.asks_all_but) {
                (Some(mode), _) if asks(mode) => found.asks.push(name.clone()),
                (Some(_), Some(exempt)) => exempt.push(name.clone()),
                _ => {}
            }
        }
        found
    }

    /// Withholds the tools that `other` does too.
    pub(crate) fn add(&mut self, other: Self) {
        self.only = common(self.only.take(), other.only);
        self.asks_all_but = common(self.asks_all_but.take(), other.asks_all_but);
        self.off.extend(other.off);
        self.asks.extend(other.asks);
    }

    /// Whether any tool is off, or asks.
    pub(crate) fn are_on_tools(&self) -> bool {
        self.only.is_some()
            || self.asks_all_but.is_some()
            || !self.off.is_empty()
            || !self.asks.is_empty()
    }

    pub(crate) fn is_on(&self, tool: &str) -> bool {
        self.only.as_ref().is_none_or(|only| only.iter().any(|name| name == tool))
            && !self.off.iter().any(|name| stands_for(name, tool))
    }

    pub(crate) fn asks_for(&self, tool: &str) -> bool {
        self.asks_all_but.as_ref().is_some_and(|exempt| !exempt.iter().any(|name| name == tool))
            || self.asks.iter().any(|name| stands_for(name, tool))
    }

    fn refuse(&mut self, reason: String) {
        self.refusal.get_or_insert(reason);
    }
}

impl Settings {
    /// Through the hub an account has a server in every folder, so it is left out if any project
    /// turns it off.
    fn turn_off(&self, entry: &mut Entry, key: &str) {
        let place =
            ClientFile { path: self.path.clone(), project: self.project.clone(), ..entry.file };
        entry.restrictions.refuse(format!("it is disabled by `{key}` in {}", place.origin()));
        entry.restrictions.is_disabled |= self.project.is_none() || entry.file.project.is_some();
    }
}

struct Reader {
    client: Client,
    most_bytes: usize,
}

impl Reader {
    /// `None` if there is no such file.
    fn read(&self, path: PathBuf, project: Option<PathBuf>) -> Option<Settings> {
        let content = match TextFile::read(&path, self.most_bytes) {
            Ok(file) if !file.exists() => return None,
            Ok(file) => content(self.client, &file.text),
            Err(cause) => Err(cause.to_string()),
        };
        Some(Settings { path, project, content })
    }
}

/// Codex merges the tables of one name in the user's file and the project's.
fn apply_codex_layer(entry: &mut Entry, settings: &Settings, content: &Value) {
    let Some(fields) = content.get("mcp_servers").and_then(|all| all.get(&entry.name)) else {
        return;
    };
    let layer = Restrictions::in_fields(fields);
    if layer.is_disabled && settings.project.is_some() {
        settings.turn_off(entry, "enabled");
    } else if let Some(reason) = layer.refusal.clone() {
        entry.restrictions.refuse(format!("in {}, {reason}", settings.path.display()));
    }
    entry.restrictions.add(layer);
}

/// Whether a client's `name`, in which `*` is any text, stands for `tool`.
pub(crate) fn stands_for(name: &str, tool: &str) -> bool {
    glob_matches(name, tool) || glob_matches(name, &plain_name(tool))
}

/// Whether `text` is `glob`, with any text for each `*`.
fn glob_matches(glob: &str, text: &str) -> bool {
    Glob::with_stars(glob).matches(text)
}

/// The tools that `glob` stands for, if it is about names that are `prefix` and then a tool's.
fn tools_after(prefix: &str, glob: &str) -> Vec<String> {
    let mut tools = Vec::new();
    for (start, rest) in (0..=glob.len()).filter_map(|at| glob.split_at_checked(at)) {
        if glob_matches(start, prefix) {
            // A star that ends the prefix may reach into the tool's name too.
            tools.push(if start.ends_with('*') { format!("*{rest}") } else { rest.to_owned() });
        }
    }
    tools.retain(|tool| !tool.is_empty());
    tools.dedup();
    tools
}

/// A name as Claude Code spells it for the model, and so in its rules.
fn plain_name(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}

/// The items of a list. A value that is no list counts as its only item.
pub(crate) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(std::slice::from_ref(list), Vec::as_slice)
}

/// The texts among the [`items`] of a list.
pub(crate) fn texts(list: Option<&Value>) -> impl Iterator<Item = &str> {
    list.into_iter().flat_map(items).filter_map(Value::as_str)
}

/// A boolean, also where a person has put it in quotes.
pub(crate) fn switch(value: &Value) -> Option<bool> {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_lowercase);
    match text.trim() {
        "true" | "1" => Some(true),
        "false" | "0" => Some(false),
        _ => None,
    }
}

/// The names in both lists, where no list stands for every name.
fn common(a: Option<Vec<String>>, b: Option<Vec<String>>) -> Option<Vec<String>> {
    match (a, b) {
        (Some(a), Some(b)) => Some(a.into_iter().filter(|name| b.contains(name)).collect()),
        (a, b) => a.or(b),
    }
}

fn is_same_folder(a: &Path, b: &Path) -> bool {
    a == b || a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}
