// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Adding Housekey to a client's file while every other byte stays where it is.

use jsonc_parser::cst::{CstInputValue, CstObject, CstObjectProp, CstRootNode};
use serde_json::json;
use toml_edit::{Array, Item, Table, value};

use super::entries::{json_error, json_options, parse_toml};
use super::{Client, ClientFile, entries};

pub(crate) const ENTRY_NAME: &str = "housekey";

/// `text` with an entry that starts `program`. An earlier one keeps its other settings.
pub(crate) fn with_housekey(
    file: &ClientFile,
    text: &str,
    program: &str,
    args: &[String],
) -> Result<String, String> {
    let before = entries(file, text)?;
    let earlier = before.iter().find(|e| e.name == ENTRY_NAME && e.file.project == file.project);
    if let Some(earlier) = earlier {
        if !earlier.is_housekey() {
            return Err(format!("its entry `{ENTRY_NAME}` starts another program; rename that"));
        }
        if earlier.field("command") == Some(&json!(program))
            && earlier.field("args") == Some(&json!(args))
        {
            return Ok(text.to_owned());
        }
    }
    let edited = match file.client {
        Client::Codex => edit_toml(text, program, args)?,
        client => edit_json(client, text, program, args)?,
    };
    // The client would not start with a file that does not parse.
    entries(file, &edited).map(|_| edited)
}

fn edit_json(client: Client, text: &str, program: &str, args: &[String]) -> Result<String, String> {
    let root = CstRootNode::parse(text, &json_options()).map_err(json_error)?;
    let table = if client == Client::VsCode { "servers" } else { "mcpServers" };
    let entry = object_at(&object_at(&root.object_value_or_set(), table), ENTRY_NAME);
    for key in ["url", "headers"] {
        property(&entry, key).into_iter().for_each(CstObjectProp::remove);
    }
    if matches!(client, Client::ClaudeCode | Client::VsCode) || property(&entry, "type").is_some() {
        set(&entry, "type", CstInputValue::String("stdio".to_owned()));
    }
    set(&entry, "command", CstInputValue::String(program.to_owned()));
    let args = args.iter().cloned().map(CstInputValue::String).collect();
    set(&entry, "args", CstInputValue::Array(args));
    Ok(root.to_string())
}

/// Of a key written twice, clients read the last.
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

fn edit_toml(text: &str, program: &str, args: &[String]) -> Result<String, String> {
    const HTTP_KEYS: [&str; 4] =
        ["url", "bearer_token_env_var", "http_headers", "env_http_headers"];
    let mut document = parse_toml(text)?;
    let mut headless = Table::new();
    headless.set_implicit(true);
    let servers = document.entry("mcp_servers").or_insert(Item::Table(headless));
    let empty = if servers.is_inline_table() {
        value(toml_edit::InlineTable::new())
    } else {
        toml_edit::table()
    };
    let entry = servers.as_table_like_mut().map(|all| all.entry(ENTRY_NAME).or_insert(empty));
    let entry = entry.and_then(Item::as_table_like_mut).ok_or("its entry is not a table")?;
    for key in HTTP_KEYS {
        entry.remove(key);
    }
    entry.insert("command", value(program));
    entry.insert("args", value(Array::from_iter(args)));

    // toml_edit writes line feeds alone.
    let edited = document.to_string();
    let is_crlf = text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r'));
    Ok(if is_crlf { edited.replace("\r\n", "\n").replace('\n', "\r\n") } else { edited })
}
