// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Adding Housekey to a client's file while every other byte stays where it is.

use jsonc_parser::cst::{CstInputValue, CstObject, CstObjectProp, CstRootNode};
use serde_json::json;
use toml_edit::{Array, InlineTable, Item, Table, value};

use crate::entries::{json_error, json_options, parse_toml};
use crate::{Client, ClientFile, entries};

/// The name of Housekey's own entry in a client's file.
pub const ENTRY_NAME: &str = "housekey";
const TOKEN: &str = "HOUSEKEY_TOKEN";

/// How a client starts Housekey.
pub struct Launch {
    /// The path of the `housekey` binary.
    pub program: String,
    /// Its arguments.
    pub args: Vec<String>,
    /// The value of `HOUSEKEY_TOKEN`, which `bridge` needs.
    pub token: Option<String>,
}

/// `text` with an entry for `launch`. An earlier one keeps its other settings.
pub fn with_housekey(file: &ClientFile, text: &str, launch: &Launch) -> Result<String, String> {
    let before = entries(file, text)?;
    let earlier = before.iter().find(|e| e.name == ENTRY_NAME && e.file.project == file.project);
    if let Some(earlier) = earlier {
        if !earlier.is_housekey() {
            return Err(format!("its entry `{ENTRY_NAME}` starts another program; rename that"));
        }
        if earlier.field("command") == Some(&json!(launch.program))
            && earlier.field("args") == Some(&json!(launch.args))
            && earlier.field("env").and_then(|env| env.get(TOKEN)?.as_str())
                == launch.token.as_deref()
        {
            return Ok(text.to_owned());
        }
    }
    let edited = match file.client {
        Client::Codex => edit_toml(text, launch)?,
        client => edit_json(client, text, launch)?,
    };
    // The client would not start with a file that does not parse.
    entries(file, &edited).map(|_| edited)
}

fn edit_json(client: Client, text: &str, launch: &Launch) -> Result<String, String> {
    let root = CstRootNode::parse(text, &json_options()).map_err(json_error)?;
    let table = if client == Client::VsCode { "servers" } else { "mcpServers" };
    let entry = object_at(&object_at(&root.object_value_or_set(), table), ENTRY_NAME);
    for key in ["url", "headers"] {
        if let Some(stale) = property(&entry, key) {
            stale.remove();
        }
    }
    if matches!(client, Client::ClaudeCode | Client::VsCode) || property(&entry, "type").is_some() {
        set(&entry, "type", CstInputValue::String("stdio".to_owned()));
    }
    set(&entry, "command", CstInputValue::String(launch.program.clone()));
    let args = launch.args.iter().cloned().map(CstInputValue::String).collect();
    set(&entry, "args", CstInputValue::Array(args));
    if let Some(token) = &launch.token {
        set(&object_at(&entry, "env"), TOKEN, CstInputValue::String(token.clone()));
    } else if let Some(stale) = entry.object_value("env").and_then(|env| property(&env, TOKEN)) {
        stale.remove();
    }
    Ok(root.to_string())
}

/// If a key is written twice, clients read the last one, and so does this.
fn property(object: &CstObject, key: &str) -> Option<CstObjectProp> {
    object
        .properties()
        .into_iter()
        .rfind(|property| property.decoded_name().as_deref() == Some(key))
}

fn object_at(object: &CstObject, key: &str) -> CstObject {
    let added = || object.append(key, CstInputValue::Object(Vec::new()));
    property(object, key).unwrap_or_else(added).object_value_or_set()
}

fn set(object: &CstObject, key: &str, value: CstInputValue) {
    match property(object, key) {
        Some(property) => property.set_value(value),
        None => drop(object.append(key, value)),
    }
}

fn edit_toml(text: &str, launch: &Launch) -> Result<String, String> {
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
    if let Some(token) = &launch.token {
        let env = entry.entry("env").or_insert(value(InlineTable::new())).as_table_like_mut();
        env.ok_or("its entry's `env` is not a table")?.insert(TOKEN, value(token));
    } else if let Some(env) = entry.get_mut("env").and_then(Item::as_table_like_mut) {
        env.remove(TOKEN);
    }

    // toml_edit writes line feeds alone.
    let edited = document.to_string();
    let is_crlf = text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r'));
    Ok(if is_crlf { edited.replace("\r\n", "\n").replace('\n', "\r\n") } else { edited })
}
