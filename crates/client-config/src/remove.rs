// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Taking entries out of a client's file, and putting them back.

use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::Value;
use toml_edit::{Document, Item, Table, TableLike};

use crate::edit::{TOKEN, object_at, property, set, with_line_ends_of};
use crate::entries::{content, json_error, json_options, parse_toml};
use crate::{Client, ClientFile, Entry, entries};

/// `text` without these entries, which were read from it.
pub fn without(file: &ClientFile, text: &str, gone: &[&Entry]) -> Result<String, String> {
    if gone.is_empty() {
        return Ok(text.to_owned());
    }
    let edited = if file.client == Client::Codex {
        let mut edited = text.to_owned();
        for entry in gone {
            edited = without_table(&edited, entry)?;
        }
        with_line_ends_of(text, edited)
    } else {
        let root = CstRootNode::parse(text, &json_options()).map_err(json_error)?;
        for entry in gone {
            let table = json_table(&root, &entry.table);
            // An earlier key of the same name would come into force.
            while let Some(written) = property(&table, &entry.name) {
                written.remove();
            }
        }
        root.to_string()
    };
    entries(file, &edited).map(|_| edited)
}

/// `text` with those of `removed` that it lacks, and with Housekey's entry as `backup` has it. Also
/// returns the entries that came back. If nothing else has changed, that is `backup` to the byte.
pub(crate) fn restored(
    file: &ClientFile,
    text: &str,
    backup: &str,
    mut removed: Vec<Entry>,
) -> Result<(String, Vec<Entry>), String> {
    let (now, then) = (entries(file, text)?, entries(file, backup)?);
    // A backup holds no token, so such an entry would not work. The present one stays.
    let lost_token = then.iter().filter(|it| it.is_own_entry_of(file)).any(|entry| {
        entry.field("env").and_then(|env| env.get(TOKEN)).is_some_and(|token| token == "")
    });
    let is_ours = |entry: &&Entry| !lost_token && entry.is_own_entry_of(file);
    removed.retain(|old| !now.iter().any(|it| (&it.table, &it.name) == (&old.table, &old.name)));
    let back = Vec::from_iter(removed.iter().chain(then.iter().filter(is_ours)));

    let rest = without(file, text, &Vec::from_iter(now.iter().filter(is_ours)))?;
    let rest_then = without(file, backup, &back)?;
    if without_layout(&rest) == without_layout(&rest_then)
        && content(file.client, &rest)? == content(file.client, &rest_then)?
    {
        return Ok((backup.to_owned(), removed));
    }

    let edited = if file.client == Client::Codex {
        let (mut document, mut old) = (parse_toml(&rest)?, parse_toml(backup)?);
        for entry in back {
            let item = toml_table(old.as_item_mut(), &entry.table)?.remove(&entry.name);
            let mut item = item.ok_or("an entry is empty")?;
            if let Some(table) = item.as_table_mut() {
                // The comments above it are still in the file.
                table.decor_mut().set_prefix("\n");
                forget_position(table);
            }
            toml_table(document.as_item_mut(), &entry.table)?.insert(&entry.name, item);
        }
        with_line_ends_of(text, document.to_string())
    } else {
        let root = CstRootNode::parse(&rest, &json_options()).map_err(json_error)?;
        for entry in back {
            set(&json_table(&root, &entry.table), &entry.name, as_input(&entry.written));
        }
        root.to_string()
    };
    entries(file, &edited).map(|_| (edited, removed))
}

/// JSON or TOML without its layout.
pub(crate) fn without_layout(text: &str) -> String {
    text.replace(|c: char| c.is_whitespace() || c == ',', "")
}

/// Whether a JSON value is a list or a table with nothing in it, not even a comment.
pub(crate) fn is_empty_container(value: &impl ToString) -> bool {
    matches!(without_layout(&value.to_string()).as_str(), "[]" | "{}")
}

/// The comments above a table stay. They may be the file's heading, or a server that is commented out.
fn without_table(text: &str, entry: &Entry) -> Result<String, String> {
    let mut document = parse_toml(text)?;
    let servers = toml_table(document.as_item_mut(), &entry.table)?;
    let is_commented = |table: &&mut Table| {
        table.decor().prefix().and_then(|it| it.as_str()).is_some_and(|it| it.contains('#'))
    };
    let Some(table) =
        servers.get_mut(&entry.name).and_then(Item::as_table_mut).filter(is_commented)
    else {
        servers.remove(&entry.name);
        return Ok(document.to_string());
    };
    // Only its header is left, and that line is then cut out of the text.
    table.clear();
    let text = document.to_string();
    let placed = Document::parse(text.as_str()).map_err(|error| error.message().to_owned())?;
    let mut keys = entry.table.iter().chain([&entry.name]);
    let header = keys.try_fold(placed.as_item(), |item, key| item.get(key)).and_then(Item::span);
    let cut = header.and_then(|header| text.split_at_checked(header.start));
    let (before, rest) = cut.ok_or("an entry has no header")?;
    let after = rest.split_once('\n').map_or("", |(_, after)| after);
    Ok(format!("{}{after}", before.trim_end_matches([' ', '\t'])))
}

/// A table's position is one in the file that it was read from.
fn forget_position(table: &mut Table) {
    table.set_position(None);
    table.iter_mut().filter_map(|(_, item)| item.as_table_mut()).for_each(forget_position);
}

fn json_table(root: &CstRootNode, keys: &[String]) -> CstObject {
    keys.iter().fold(root.object_value_or_set(), |table, key| object_at(&table, key))
}

fn toml_table<'a>(
    mut item: &'a mut Item,
    keys: &[String],
) -> Result<&'a mut dyn TableLike, String> {
    const NO_TABLE: &str = "its servers are not a table";
    for key in keys {
        let mut without_header = Table::new();
        without_header.set_implicit(true);
        let table = item.as_table_like_mut().ok_or(NO_TABLE)?;
        item = table.entry(key).or_insert(Item::Table(without_header));
    }
    item.as_table_like_mut().ok_or_else(|| NO_TABLE.to_owned())
}

pub(crate) fn as_input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(*value),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(as_input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields.iter().map(|(key, value)| (key.clone(), as_input(value))).collect(),
        ),
    }
}
