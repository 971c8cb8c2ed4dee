// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Taking entries out of a client's file, and putting them back.

use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::Value;
use toml_edit::{Item, TableLike};

use crate::edit::{object_at, property, set, with_line_ends_of};
use crate::entries::{content, json_error, json_options, parse_toml};
use crate::{Client, ClientFile, Entry, entries};

/// `text` without these entries, which were read from it.
pub fn without(file: &ClientFile, text: &str, gone: &[&Entry]) -> Result<String, String> {
    if gone.is_empty() {
        return Ok(text.to_owned());
    }
    let edited = if file.client == Client::Codex {
        let mut document = parse_toml(text)?;
        for entry in gone {
            toml_table(document.as_item_mut(), &entry.table)?.remove(&entry.name);
        }
        with_line_ends_of(text, document.to_string())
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
    let is_ours = |entry: &&Entry| entry.is_own_entry_of(file);
    removed.retain(|old| !now.iter().any(|it| (&it.table, &it.name) == (&old.table, &old.name)));
    let back = Vec::from_iter(removed.iter().chain(then.iter().filter(is_ours)));

    let rest = without(file, text, &Vec::from_iter(now.iter().filter(is_ours)))?;
    let rest_then = without(file, backup, &back)?;
    let marks = |text: &str| text.replace(|c: char| c.is_whitespace() || c == ',', "");
    if marks(&rest) == marks(&rest_then)
        && content(file.client, &rest)? == content(file.client, &rest_then)?
    {
        return Ok((backup.to_owned(), removed));
    }

    let edited = if file.client == Client::Codex {
        let (mut document, mut old) = (parse_toml(&rest)?, parse_toml(backup)?);
        for entry in back {
            let item = toml_table(old.as_item_mut(), &entry.table)?.remove(&entry.name);
            // As an inline table it has no position, which would be one in the other file.
            let value = item.and_then(|item| item.into_value().ok()).ok_or("an entry is empty")?;
            toml_table(document.as_item_mut(), &entry.table)?.insert(&entry.name, value.into());
        }
        with_line_ends_of(text, document.to_string())
    } else {
        let root = CstRootNode::parse(&rest, &json_options()).map_err(json_error)?;
        for entry in back {
            set(&json_table(&root, &entry.table), &entry.name, as_input(&entry.fields));
        }
        root.to_string()
    };
    entries(file, &edited).map(|_| (edited, removed))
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
        item = item.as_table_like_mut().ok_or(NO_TABLE)?.entry(key).or_insert(toml_edit::table());
    }
    item.as_table_like_mut().ok_or_else(|| NO_TABLE.to_owned())
}

fn as_input(value: &Value) -> CstInputValue {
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
