// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Adding Housekey to a client's file while every other byte stays where it is.

use jsonc_parser::cst::{CstInputValue, CstObject, CstObjectProp, CstRootNode};
use serde_json::{Value, json};
use toml_edit::{Array, InlineTable, Item, Table, value};

use crate::entries::{json_error, json_options, parse_toml};
use crate::restrictions::texts;
use crate::{Client, ClientFile, Entry, Launch, entries};

/// The name of Housekey's own entry in a client's file.
pub const ENTRY_NAME: &str = "housekey";
pub(crate) const TOKEN: &str = "HOUSEKEY_TOKEN";

/// `text` with an entry for `launch`. An earlier one keeps its other settings.
pub fn with_housekey(file: &ClientFile, text: &str, launch: &Launch) -> Result<String, String> {
    let before = entries(file, text)?;
    let earlier = before.iter().find(|e| e.name == ENTRY_NAME && e.file.project == file.project);
    let lacks = Lacks::of(earlier, file.client, launch);
    if let Some(earlier) = earlier {
        if !earlier.is_housekey() {
            return Err(format!("its entry `{ENTRY_NAME}` starts another program; rename that"));
        }
        if earlier.field("command") == Some(&json!(launch.program))
            && earlier.field("args") == Some(&json!(launch.args))
            && earlier.field("env").and_then(|env| env.get(TOKEN)?.as_str())
                == launch.token.as_deref()
            && lacks.timeout.is_none()
            && lacks.variables.is_empty()
        {
            return Ok(text.to_owned());
        }
    }
    let edited = match file.client {
        Client::Codex => edit_toml(text, launch, &lacks)?,
        client => edit_json(client, text, launch, &lacks)?,
    };
    // The client would not start with a file that does not parse.
    entries(file, &edited).map(|_| edited)
}

/// What an entry needs beside its command, of the settings that its client has.
struct Lacks<'a> {
    /// The key and its value. A longer timeout that the entry has is left alone.
    timeout: Option<(&'static str, i64)>,
    variables: Vec<&'a str>,
}

impl<'a> Lacks<'a> {
    fn of(entry: Option<&Entry>, client: Client, launch: &'a Launch) -> Self {
        let field = |key| entry.and_then(|entry| entry.field(key));
        let seconds = i64::from(u32::try_from(launch.timeout.as_secs()).unwrap_or(u32::MAX));
        let timeout = match client {
            Client::ClaudeCode | Client::Gemini | Client::Opencode => {
                Some(("timeout", seconds * 1000))
            }
            Client::Codex => Some(("tool_timeout_sec", seconds)),
            Client::ClaudeDesktop | Client::Cursor | Client::VsCode => None,
        };
        let is_more = |&(key, needed): &(&'static str, i64)| {
            field(key).and_then(Value::as_f64).is_none_or(|set| set < needed as f64)
        };
        // Codex passes on only the variables that an entry names.
        let is_lacking = |name: &&str| {
            client == Client::Codex && !texts(field("env_vars")).any(|listed| listed == *name)
        };
        let variables = launch.variables.iter().map(String::as_str).filter(is_lacking).collect();
        Self { timeout: timeout.filter(is_more), variables }
    }
}

fn edit_json(
    client: Client,
    text: &str,
    launch: &Launch,
    lacks: &Lacks<'_>,
) -> Result<String, String> {
    let root = CstRootNode::parse(text, &json_options()).map_err(json_error)?;
    let (table, kind, variables) = match client {
        Client::VsCode => ("servers", "stdio", "env"),
        Client::Opencode => ("mcp", "local", "environment"),
        _ => ("mcpServers", "stdio", "env"),
    };
    let entry = object_at(&object_at(&root.object_value_or_set(), table), ENTRY_NAME);
    for key in ["url", "httpUrl", "headers"] {
        if let Some(stale) = property(&entry, key) {
            stale.remove();
        }
    }
    let needs_type = matches!(client, Client::ClaudeCode | Client::VsCode | Client::Opencode);
    if needs_type || property(&entry, "type").is_some() {
        set(&entry, "type", CstInputValue::String(kind.to_owned()));
    }
    let program = CstInputValue::String(launch.program.clone());
    let args = launch.args.iter().cloned().map(CstInputValue::String);
    if client == Client::Opencode {
        set(&entry, "command", CstInputValue::Array([program].into_iter().chain(args).collect()));
    } else {
        set(&entry, "command", program);
        set(&entry, "args", CstInputValue::Array(args.collect()));
    }
    if let Some((key, timeout)) = lacks.timeout {
        set(&entry, key, CstInputValue::Number(timeout.to_string()));
    }
    if let Some(token) = &launch.token {
        set(&object_at(&entry, variables), TOKEN, CstInputValue::String(token.clone()));
    } else if let Some(stale) = entry.object_value(variables).and_then(|env| property(&env, TOKEN))
    {
        stale.remove();
    }
    Ok(root.to_string())
}

/// If a key is written twice, clients read the last one, and so does this.
pub(crate) fn property(object: &CstObject, key: &str) -> Option<CstObjectProp> {
    object
        .properties()
        .into_iter()
        .rfind(|property| property.decoded_name().as_deref() == Some(key))
}

pub(crate) fn object_at(object: &CstObject, key: &str) -> CstObject {
    let added = || object.append(key, CstInputValue::Object(Vec::new()));
    property(object, key).unwrap_or_else(added).object_value_or_set()
}

pub(crate) fn set(object: &CstObject, key: &str, value: CstInputValue) {
    match property(object, key) {
        Some(property) => property.set_value(value),
        None => drop(object.append(key, value)),
    }
}

fn edit_toml(text: &str, launch: &Launch, lacks: &Lacks<'_>) -> Result<String, String> {
    const HTTP_KEYS: [&str; 4] =
        ["url", "bearer_token_env_var", "http_headers", "env_http_headers"];
    let mut document = parse_toml(text)?;
    let mut without_header = Table::new();
    without_header.set_implicit(true);
    let servers = document.entry("mcp_servers").or_insert(Item::Table(without_header));
    let empty =
        if servers.is_inline_table() { value(InlineTable::new()) } else { toml_edit::table() };
    let entry = servers.as_table_like_mut().map(|all| all.entry(ENTRY_NAME).or_insert(empty));
    let entry = entry.and_then(Item::as_table_like_mut).ok_or("its entry is not a table")?;
    for key in HTTP_KEYS {
        entry.remove(key);
    }
    entry.insert("command", value(&launch.program));
    entry.insert("args", value(Array::from_iter(&launch.args)));
    if let Some((key, timeout)) = lacks.timeout {
        entry.insert(key, value(timeout));
    }
    if !lacks.variables.is_empty() {
        let passed = entry.entry("env_vars").or_insert(value(Array::new())).as_array_mut();
        passed
            .ok_or("its entry's `env_vars` is not a list")?
            .extend(lacks.variables.iter().copied());
    }
    if let Some(token) = &launch.token {
        let env = entry.entry("env").or_insert(value(InlineTable::new())).as_table_like_mut();
        env.ok_or("its entry's `env` is not a table")?.insert(TOKEN, value(token));
    } else if let Some(env) = entry.get_mut("env").and_then(Item::as_table_like_mut) {
        env.remove(TOKEN);
    }
    Ok(with_line_ends_of(text, document.to_string()))
}

/// `edited` with CRLF line ends if `original` has them. The TOML and YAML writers emit only LF.
pub fn with_line_ends_of(original: &str, edited: String) -> String {
    let is_crlf = original.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r'));
    if is_crlf { edited.replace("\r\n", "\n").replace('\n', "\r\n") } else { edited }
}
