// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The servers that a client's file lists, whichever client wrote it.

use std::path::{Path, PathBuf};

use jsonc_parser::ParseOptions;
use jsonc_parser::errors::ParseError;
use serde_json::Value;
use toml_edit::{DocumentMut, Item, TomlError};

use crate::dialect::in_common_words;
use crate::restrictions::{self, Restrictions};
use crate::{Client, ClientFile, ENTRY_NAME, TextFile};

/// Where each client keeps its table of servers. VS Code's `settings.json` has the last two.
const TABLES: [&str; 5] =
    ["/mcpServers", "/servers", "/mcp_servers", "/mcp/servers", "/mcp.servers"];

/// An entry has one of these.
const SERVER_KEYS: [&str; 4] = ["command", "url", "serverUrl", "httpUrl"];

/// One server, as its client's file has it.
#[derive(Clone)]
pub struct Entry {
    /// Its key in the file.
    pub name: String,
    /// Its settings under the keys that most clients use, as JSON even if the file is TOML.
    pub fields: Value,
    /// Its settings as its client spells them.
    pub(crate) written: Value,
    /// The file that lists it.
    pub file: ClientFile,
    /// VS Code's declarations of `${input:id}`.
    pub inputs: Value,
    /// VS Code's rules for every sandbox in the file.
    pub(crate) sandbox: Value,
    /// The keys that lead to the table that it is in.
    pub(crate) table: Vec<String>,
    pub(crate) restrictions: Restrictions,
}

impl Entry {
    /// One of its settings. A `null` counts as absent.
    pub fn field(&self, key: &str) -> Option<&Value> {
        self.fields.get(key).filter(|value| !value.is_null())
    }

    /// Whether the client reaches a server through it, and not through a hub.
    pub fn bypasses_hub(&self) -> bool {
        let has_server = SERVER_KEYS.iter().any(|key| self.field(key).is_some());
        has_server && !self.is_housekey() && !self.restrictions.is_disabled
    }

    /// Whether it is the entry that `connect` writes into `file`.
    pub fn is_own_entry_of(&self, file: &ClientFile) -> bool {
        self.name == ENTRY_NAME && self.file.project == file.project && self.is_housekey()
    }

    /// Whether it says, as opencode's can, that its server is never signed in to.
    pub fn declines_oauth(&self) -> bool {
        self.field("oauth").is_some_and(|oauth| *oauth == false)
    }

    /// The words by which a comment in `housekey.yaml` says that a service was made from it.
    pub fn source(&self) -> String {
        authority::escape(&format!("From `{}` in {}.", self.name, self.file.origin())).into_owned()
    }

    /// Whether it leads to a hub, perhaps through `ssh` or `docker`.
    pub(crate) fn is_housekey(&self) -> bool {
        let Some(program) = self.field("command").and_then(Value::as_str) else {
            return self.name == ENTRY_NAME;
        };
        let args = self.field("args").and_then(Value::as_array).into_iter().flatten();
        let words = [program].into_iter().chain(args.filter_map(Value::as_str));
        let words: Vec<_> = words.flat_map(str::split_whitespace).collect();
        let starts_hub =
            |[a, b]: &[&str; 2]| matches!(*b, "serve" | "bridge") && is_housekey_program(a);
        is_housekey_program(program) || words.array_windows().any(starts_hub)
    }
}

/// `connect` writes this binary's own path, whatever the file is called.
pub(crate) fn is_housekey_program(path: &str) -> bool {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    name.trim_end_matches(".exe") == ENTRY_NAME
        || std::env::current_exe().is_ok_and(|own| own.as_os_str() == path)
}

impl ClientFile {
    /// Its servers, with what the client's other files withhold of them, or `None` if there is no such
    /// file. `folder` is the project in which the user is. The error is as for [`entries`].
    pub fn read(&self, folder: &Path, most_bytes: usize) -> Result<Option<Vec<Entry>>, String> {
        let file = TextFile::read(&self.path, most_bytes).map_err(|cause| cause.to_string())?;
        if !file.exists() {
            return Ok(None);
        }
        let content = content(self.client, &file.text)?;
        let mut entries = listed_in(self, &content)?;
        restrictions::read_other_files(&mut entries, self, &content, folder, most_bytes);
        Ok(Some(entries))
    }
}

/// The servers in `text`, the content of `file`. The error says why it does not parse, and quotes
/// none of it.
pub fn entries(file: &ClientFile, text: &str) -> Result<Vec<Entry>, String> {
    listed_in(file, &content(file.client, text)?)
}

fn listed_in(file: &ClientFile, content: &Value) -> Result<Vec<Entry>, String> {
    let shared = |key| content.get(key).or_else(|| content.get("mcp")?.get(key)).cloned();
    let listed = |keys: &[&str], file: ClientFile| -> Vec<Entry> {
        let entry = |(name, fields): (&String, &Value)| Entry {
            name: name.clone(),
            fields: in_common_words(file.client, fields),
            written: fields.clone(),
            file: file.clone(),
            inputs: shared("inputs").unwrap_or_default(),
            sandbox: shared("sandbox").unwrap_or_default(),
            table: keys.iter().map(|&key| key.to_owned()).collect(),
            restrictions: Restrictions::in_fields(fields),
        };
        let table = keys.iter().try_fold(content, |table, key| table.get(key));
        let members = table.and_then(Value::as_object).into_iter().flatten();
        members.filter(|(_, fields)| !keys.is_empty() || is_server(fields)).map(entry).collect()
    };
    let mut entries = Vec::new();
    let tables = if file.client == Client::Opencode { ["/mcp"].as_slice() } else { &TABLES };
    for pointer in tables {
        let keys = Vec::from_iter(pointer.split('/').skip(1));
        match content.pointer(pointer) {
            Some(table) if !table.is_null() && !table.is_object() => {
                return Err(format!("`{}` is not a table of servers", keys.join("/")));
            }
            // A server at the top level may have a table's name.
            Some(table) if is_server(table) => {}
            _ => entries.extend(listed(&keys, file.clone())),
        }
    }
    // A plugin's file has its servers at the top level. These files have other settings there.
    let has_settings = matches!(file.client, Client::Codex | Client::Gemini | Client::Opencode);
    if !has_settings && !file.path.ends_with(".claude.json") {
        entries.extend(listed(&[], file.clone()));
    }
    // Claude Code keeps a project's private servers in the user's file.
    let projects = content.get("projects").and_then(Value::as_object);
    for folder in projects.into_iter().flat_map(|projects| projects.keys()) {
        let project = Some(PathBuf::from(folder)).filter(|folder| Path::is_absolute(folder));
        let keys = ["projects", folder, "mcpServers"];
        entries.extend(listed(&keys, ClientFile { project, ..file.clone() }));
    }
    Ok(entries)
}

/// A hook or a status line has a `command` too, and says so in its `type`.
fn is_server(fields: &Value) -> bool {
    SERVER_KEYS.iter().any(|key| fields.get(key).is_some_and(Value::is_string))
        && fields.get("type").is_none_or(|kind| kind != "command")
}

pub(crate) fn content(client: Client, text: &str) -> Result<Value, String> {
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
    if let Some(tables) = item.as_array_of_tables() {
        return tables.iter().map(|table| toml_as_json(&Item::Table(table.clone()))).collect();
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
