// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Gemini CLI's tools.

use std::path::Path;

use house_tools::native::Action;
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::{Call, Result, Unreadable, paths};

const SHELL: &str = "run_shell_command";
const TOUCH_NOTHING: &[&str] = &[
    "ask_user",
    "complete_task",
    "enter_plan_mode",
    "exit_plan_mode",
    "get_internal_docs",
    "list_background_processes",
    "list_mcp_resources",
    "read_background_output",
    "tracker_add_dependency",
    "tracker_create_task",
    "tracker_get_task",
    "tracker_list_tasks",
    "tracker_update_task",
    "tracker_visualize",
    "update_topic",
    "write_todos",
];

/// What the call amounts to, or `None` if Housekey has no opinion.
pub(super) fn actions(call: &Call<'_>) -> Result<Option<Vec<Action>>> {
    // `mcp_SERVER_TOOL` can be split in several ways, but the event also names the server.
    if let Some(context) = call.event.get("mcp_context") {
        let server = context.get("server_name").and_then(Value::as_str);
        let is_own = server.is_some_and(|server| call.is_own_server(server));
        return Ok((!is_own).then(|| call.other()));
    }
    let input = call.input;
    let search = |pattern| {
        let folder = input.optional_text("dir_path")?.unwrap_or(call.cwd);
        let folders = spellings(folder).into_iter();
        Ok(paths::reads(folders.flat_map(|folder| paths::searched(&folder, pattern))))
    };
    Ok(Some(match call.name {
        SHELL => call.run("dir_path")?,
        "read_file" => paths::reads(spellings(input.text("file_path")?)),
        "list_directory" => paths::reads(spellings(input.text("dir_path")?)),
        "glob" => search(Some(input.text("pattern")?))?,
        "grep_search" | "search_file_content" => search(input.optional_text("include_pattern")?)?,
        "read_many_files" => read_many(call)?,
        "write_file" => paths::writes(spellings(input.text("file_path")?)),
        "replace" => replace(call)?,
        "web_fetch" => fetch(call)?,
        name if TOUCH_NOTHING.contains(&name) => return Ok(None),
        _ => call.other(),
    }))
}

/// A command that fails is no error to Gemini, which only adds a line with its exit code.
pub(super) fn has_failed(call: &Call<'_>) -> Option<bool> {
    let response = call.event.get("tool_response")?;
    let has_error = response.get("error").is_some_and(|error| !error.is_null());
    let text = response.get("llmContent").and_then(Value::as_str).unwrap_or_default();
    Some(has_error || (call.name == SHELL && text.contains("\nExit Code: ")))
}

/// Gemini decodes `%2e` and the like.
fn spellings(path: &str) -> Vec<String> {
    let decoded = percent_decode_str(path).decode_utf8_lossy();
    if decoded == path {
        return vec![path.to_owned()];
    }
    // It decodes the path once it has joined it to its folder.
    let start = if Path::new(path).is_absolute() { "" } else { "./" };
    vec![path.to_owned(), format!("{start}{decoded}")]
}

fn read_many(call: &Call<'_>) -> Result<Vec<Action>> {
    let patterns = call.input.texts("include")?.into_iter();
    let starts = patterns.flat_map(|pattern| paths::starts(&pattern.replace('\\', "/")));
    Ok(paths::reads(starts.map(|start| paths::join(call.cwd, &start))))
}

/// If a relative path names no file, Gemini edits any file in the project whose path ends in it.
fn replace(call: &Call<'_>) -> Result<Vec<Action>> {
    let path = call.input.text("file_path")?;
    let is_new_file = call.input.optional_text("old_string")?.is_none();
    if !is_new_file && Path::new(path).is_relative() {
        let exists = |path: &String| Path::new(call.cwd).join(path).exists();
        if !spellings(path).iter().all(exists) {
            let why =
                format!("there is no file `{path}` in `{}`; give its absolute path", call.cwd);
            return Err(Unreadable(why));
        }
    }
    Ok(paths::writes(spellings(path)))
}

/// Gemini fetches `url`, or each word of `prompt` that has `://`.
fn fetch(call: &Call<'_>) -> Result<Vec<Action>> {
    let prompt = call.input.optional_text("prompt")?.unwrap_or_default();
    // U+0085 is a space for Rust, but for JavaScript it is part of the address.
    let words = prompt.split(|c| paths::is_space(c) && c != '\u{85}');
    let urls = words.filter(|word| word.contains("://")).chain(call.input.optional_text("url")?);
    Ok(urls.map(|url| Action::Fetch { url: url.to_owned() }).collect())
}
