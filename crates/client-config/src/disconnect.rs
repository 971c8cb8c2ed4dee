// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Taking all that `connect` added out of a client's files.

use std::path::Path;

use jsonc_parser::cst::{CstNode, CstRootNode};
use serde_json::{Map, Value};

use crate::entries::{content, json_error, json_options};
use crate::hook::{HookClient, HookFile, is_own_plugin, text_of, without_hooks};
use crate::remove::{is_empty_container, without_layout};
use crate::{Backup, Change, Client, ClientFile, Replacement, TextFile, entries, token, without};

/// opencode adds this to a file that lacks it.
const OPENCODE_SCHEMA: &str = "https://opencode.ai/config.json";

/// Removes Housekey's entry from `servers` and its hook from `hooks`, and brings back the entries that
/// `--replace` removed. Returns the files that changed. If one does not parse, none is changed.
pub fn disconnect(
    servers: &ClientFile,
    hooks: Option<&HookFile>,
    most_bytes: usize,
) -> Result<Vec<Change>, String> {
    let (mut files, mut own_files) = (servers.with_alternatives(), Vec::new());
    match hooks {
        Some(plugin) if plugin.client == HookClient::Opencode => {
            let is_ours = is_own_plugin(&read(&plugin.path, most_bytes)?.text);
            own_files.extend(is_ours.then(|| plugin.path.clone()));
        }
        Some(hooks) => {
            if hooks.path != servers.path {
                // Every file of hooks is JSON, as this client's files are.
                let (client, path) = (Client::ClaudeCode, hooks.path.clone());
                files.insert(0, ClientFile { client, path, project: None });
            }
            own_files.extend(Some(hooks.token_path()).filter(|path| path.exists()));
        }
        None => {}
    }
    for file in &files {
        let text = read(&file.path, most_bytes)?.text;
        without_housekey(file, &text).map_err(|why| Change::failure(&file.path, why))?;
    }

    let mut changes = Vec::new();
    for file in &files {
        changes.extend(restore(file, most_bytes)?);
    }
    for path in own_files {
        changes.push(Change::delete(&path)?);
    }
    Ok(changes)
}

/// What [`disconnect`] will leave for the user to do. `folder` is the project in which the user is.
pub fn disconnect_advice(
    servers: &ClientFile,
    hooks: Option<&HookFile>,
    folder: &Path,
    most_bytes: usize,
) -> Vec<String> {
    let mut advice = Vec::new();
    let holds_token = |path: &Path| {
        let text = text_of(path, most_bytes);
        token::blanked(&text) != text
    };
    if holds_token(&servers.path)
        || hooks.is_some_and(|it| it.token_path().exists() || holds_token(&it.path))
    {
        advice.push(
            "Its token works until you revoke it on the hub: see `housekey token list`, and run \
             `housekey token revoke ID`.",
        );
    }
    if hooks.is_some_and(|it| it.has_handwritten(most_bytes)) {
        advice.push("A command that `connect` did not write runs `housekey hook`, and stays.");
    }
    let is_connected = |file: ClientFile| {
        let entries = entries(&file, &text_of(&file.path, most_bytes)).unwrap_or_default();
        entries.iter().any(|it| it.is_own_entry_of(&file)) || HookFile::is_beside(&file, most_bytes)
    };
    let project = servers.client.project_file(folder).filter(|it| it.path != servers.path);
    if project.is_some_and(is_connected) {
        advice.push("This folder's project is connected. To disconnect that, add `--project`.");
    }
    advice.into_iter().map(str::to_owned).collect()
}

fn read(path: &Path, most_bytes: usize) -> Result<TextFile, String> {
    TextFile::read(path, most_bytes).map_err(|cause| Change::failure(path, cause))
}

fn restore(file: &ClientFile, most_bytes: usize) -> Result<Option<Change>, String> {
    let (path, old) = (&file.path, read(&file.path, most_bytes)?);
    let failure = |why| Change::failure(path, why);
    let replacements = if old.exists() { Replacement::all(file) } else { Vec::new() };
    let mut text = old.text.clone();
    for replacement in replacements.iter().rev() {
        let without_hooks = |text: &str| without_own_hooks(file, text);
        text = replacement.undone_after(file, &text, most_bytes, without_hooks).map_err(failure)?.0;
    }
    let text = without_housekey(file, &text).map_err(failure)?;
    if text == old.text && replacements.is_empty() {
        return Ok(None);
    }

    // The edit may leave a line break or an empty table, which the file from before did not have.
    let rest = user_content(file, &text).map_err(failure)?;
    let is_original = |backup: &String| {
        without_housekey(file, backup).as_ref() == Ok(backup)
            && user_content(file, backup).as_ref() == Ok(&rest)
    };
    let backups = Backup::Plain.all(path).chain(Backup::Replaced.all(path));
    let backups = backups.filter_map(|path| TextFile::read(&path, most_bytes).ok());
    let change = match backups.map(|backup| backup.text).filter(is_original).last() {
        None if rest == UserContent::default() && !path.is_symlink() => Change::delete(path)?,
        original => Change::write(path, &old, &original.unwrap_or(text), false, Backup::Private)?,
    };
    for replacement in replacements.iter().rev() {
        replacement.forget(file).map_err(|cause| Change::failure(path, cause))?;
    }
    Ok(Some(change).filter(|change| change.changed))
}

fn without_own_hooks(file: &ClientFile, text: &str) -> Result<String, String> {
    if file.client == Client::Codex { Ok(text.to_owned()) } else { without_hooks(text) }
}

fn without_housekey(file: &ClientFile, text: &str) -> Result<String, String> {
    let text = without_own_hooks(file, text)?;
    let entries = entries(file, &text)?;
    without(file, &text, &Vec::from_iter(entries.iter().filter(|it| it.is_own_entry_of(file))))
}

/// All that the user has written in a file. It leaves out the layout, and the empty tables and fixed
/// keys that `connect` or the client may have added.
#[derive(Default, PartialEq)]
struct UserContent {
    comments: String,
    settings: Map<String, Value>,
}

fn user_content(file: &ClientFile, text: &str) -> Result<UserContent, String> {
    let is_empty = |value: &Value| value.is_null() || is_empty_container(value);
    let mut settings = content(file.client, text)?.as_object().cloned().unwrap_or_default();
    if let Some(Value::Object(events)) = settings.get_mut("hooks") {
        events.retain(|_, list| !is_empty(list));
    }
    settings.retain(|key, value| match key.as_str() {
        "hooks" | "mcp" | "mcpServers" | "servers" => !is_empty(value),
        "version" => *value != 1,
        "$schema" => *value != OPENCODE_SCHEMA,
        _ => true,
    });
    let comments = if file.client == Client::Codex {
        // TOML's comments are not told from the rest, which `connect` has left as it was.
        without_layout(text)
    } else {
        comments_in(&CstRootNode::parse(text, &json_options()).map_err(json_error)?.children())
    };
    Ok(UserContent { comments, settings })
}

fn comments_in(nodes: &[CstNode]) -> String {
    let comments = |node: &CstNode| {
        if node.is_comment() { node.to_string() } else { comments_in(&node.children()) }
    };
    nodes.iter().map(comments).collect()
}
