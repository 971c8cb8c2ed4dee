// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The servers that a client's file lists, whichever client wrote it.

use std::path::{Path, PathBuf};

use jsonc_parser::ParseOptions;
use jsonc_parser::errors::ParseError;
use serde_json::Value;
use toml_edit::{DocumentMut, Item, TomlError};

use crate::{Client, ClientFile, ENTRY_NAME};

/// Where each client keeps its table of servers. VS Code's `settings.json` has the last two.
const TABLES: [&str; 5] =
    ["/mcpServers", "/servers", "/mcp_servers", "/mcp/servers", "/mcp.servers"];

/// One server, as its client's file has it.
#[derive(Clone)]
pub struct Entry {
    /// Its key in the file.
    pub name: String,
    /// Its settings, as JSON even if the file is TOML.
    pub fields: Value,
    /// The file that lists it.
    pub file: ClientFile,
    /// VS Code's declarations of `${input:id}`.
    pub inputs: Value,
}

impl Entry {
    /// One of its settings. A `null` counts as absent.
    pub fn field(&self, key: &str) -> Option<&Value> {
        self.fields.get(key).filter(|value| !value.is_null())
    }

    /// Whether the user has turned it off in the client.
    pub fn is_disabled(&self) -> bool {
        self.field("disabled") == Some(&Value::Bool(true))
            || self.field("enabled") == Some(&Value::Bool(false))
    }

    /// Whether it leads to a hub, perhaps through `ssh` or `docker`.
    pub fn is_housekey(&self) -> bool {
        let is_ours = |word: &str| {
            let program = word.rsplit(['/', '\\']).next().unwrap_or(word);
            program.trim_end_matches(".exe") == ENTRY_NAME
        };
        let Some(program) = self.field("command").and_then(Value::as_str) else {
            return self.name == ENTRY_NAME;
        };
        let args = self.field("args").and_then(Value::as_array).into_iter().flatten();
        let words = [program].into_iter().chain(args.filter_map(Value::as_str));
        let words: Vec<_> = words.flat_map(str::split_whitespace).collect();
        // `connect` writes this binary's own path, whatever the file is called.
        is_ours(program)
            || std::env::current_exe().is_ok_and(|own| own.as_os_str() == program)
            || words.array_windows().any(|[a, b]| is_ours(a) && matches!(*b, "serve" | "bridge"))
    }
}

/// The servers in `text`, the content of `file`. The error says why it does not parse, and quotes
/// none of it.
pub fn entries(file: &ClientFile, text: &str) -> Result<Vec<Entry>, String> {
    let content = content(file.client, text)?;
    let inputs = content.get("inputs").or(content.pointer("/mcp/inputs"));
    let listed = |table: Option<&Value>, file: ClientFile| -> Vec<Entry> {
        let entry = |(name, fields): (&String, &Value)| Entry {
            name: name.clone(),
            fields: fields.clone(),
            file: file.clone(),
            inputs: inputs.cloned().unwrap_or_default(),
        };
        table.and_then(Value::as_object).into_iter().flatten().map(entry).collect()
    };
    let mut entries = Vec::new();
    for pointer in TABLES {
        let table = content.pointer(pointer).filter(|table| !table.is_null());
        if table.is_some_and(|table| !table.is_object()) {
            return Err(format!("`{}` is not a table of servers", pointer.trim_start_matches('/')));
        }
        entries.extend(listed(table, file.clone()));
    }
    // Claude Code keeps a project's private servers in the user's file.
    let projects = content.get("projects").and_then(Value::as_object);
    for (folder, settings) in projects.into_iter().flatten() {
        let project = Some(PathBuf::from(folder)).filter(|folder| Path::is_absolute(folder));
        entries.extend(listed(settings.get("mcpServers"), ClientFile { project, ..file.clone() }));
    }
    Ok(entries)
}

fn content(client: Client, text: &str) -> Result<Value, String> {
    if client == Client::Codex {
        return Ok(toml_as_json(parse_toml(text)?.as_item()));
    }
    match jsonc_parser::parse_to_serde_value(text, &json_options()).map_err(json_error)? {
        content @ (Value::Object(_) | Value::Null) => Ok(content),
        _ => Err("it is not a JSON object".to_owned()),
    }
}

/// Comments and trailing commas are how people save these files. A missing comma is a mistake.
pub(crate) fn json_options() -> ParseOptions {
    ParseOptions { allow_missing_commas: false, ..ParseOptions::default() }
}

pub(crate) fn json_error(error: ParseError) -> String {
    let (line, column) = (error.line_display(), error.column_display());
    let cause = error.kind().to_string().to_lowercase();
    format!("it is not valid JSON at line {line}, column {column}: {cause}")
}

pub(crate) fn parse_toml(text: &str) -> Result<DocumentMut, String> {
    text.parse().map_err(|error: TomlError| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        let line = before.matches('\n').count() + 1;
        format!("it is not valid TOML at line {line}: {}", error.message())
    })
}

fn toml_as_json(item: &Item) -> Value {
    if let Some(table) = item.as_table_like() {
        return table.iter().map(|(key, item)| (key, toml_as_json(item))).collect();
    }
    if let Some(items) = item.as_array() {
        return items.iter().map(|value| toml_as_json(&Item::Value(value.clone()))).collect();
    }
    (item.as_str().map(Value::from))
        .or(item.as_bool().map(Value::from))
        .or(item.as_integer().map(Value::from))
        .or(item.as_float().map(Value::from))
        .unwrap_or_default()
}
