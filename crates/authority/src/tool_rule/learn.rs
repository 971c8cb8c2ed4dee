// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! From the arguments of one call to the `when` that is learned from it.

use std::path::Path;

use serde_json::{Map, Value, json};

use crate::condition::{ANY, Address, UNDER, is_only_a_path};
use crate::{Call, Conditions, Paths};

/// The owner must be able to read a rule, and each call is tested against it.
const MAX_KEYS: usize = 64;
const MAX_KEY_BYTES: usize = 128;

/// Beside a path, these hold what is written to it, which is never the same twice.
const FILE_CONTENTS: [&str; 2] = ["content", "edits"];

/// A path under one of these keys, or in a folder of one of these names, is a program. Its folder
/// would let any other program there run.
const PROGRAM_KEYS: [&str; 7] =
    ["cmd", "command", "exec", "executable", "program", "script", "shell"];
const PROGRAM_FOLDERS: [&str; 4] = ["bin", ".bin", "libexec", "sbin"];

type Fields = Map<String, Value>;

/// `None` if `when` has no way to say it.
pub(super) fn when(arguments: &Fields, shown: &Fields, paths: &Paths<'_>) -> Option<Fields> {
    let mut when = Map::new();
    add_fields("", arguments, shown, paths, &mut when)?;
    let is_path = |(key, value): (&String, &Value)| {
        !FILE_CONTENTS.contains(&key.as_str()) && value.as_str().is_some_and(is_absolute_path)
    };
    if arguments.iter().any(is_path) {
        for key in FILE_CONTENTS.into_iter().filter(|key| arguments.contains_key(*key)) {
            when.retain(|named, _| named.split('.').next() != Some(key));
            when.insert(key.to_owned(), ANY.into());
        }
    }
    Some(when)
}

fn add_fields(
    prefix: &str,
    fields: &Fields,
    shown: &Fields,
    paths: &Paths<'_>,
    when: &mut Fields,
) -> Option<()> {
    for (name, value) in fields {
        // In `when`, a `*` would stand for every other argument.
        if name.contains('*') || prefix.len() + name.len() > MAX_KEY_BYTES {
            return None;
        }
        add_value(format!("{prefix}{name}"), value, shown.get(name)?, paths, when)?;
    }
    Some(())
}

/// Goes as deep as it must to leave free only what is masked.
fn add_value(
    key: String,
    value: &Value,
    shown: &Value,
    paths: &Paths<'_>,
    when: &mut Fields,
) -> Option<()> {
    let tests = match (value, shown) {
        _ if value == shown => tests_for(&key, value, paths),
        (Value::Object(fields), Value::Object(shown)) => {
            return add_fields(&format!("{key}."), fields, shown, paths, when);
        }
        (Value::Array(items), Value::Array(shown)) if items.iter().all(Value::is_object) => {
            for (item, shown) in items.iter().zip(shown) {
                add_fields(&format!("{key}."), item.as_object()?, shown.as_object()?, paths, when)?;
            }
            return Some(());
        }
        _ => ANY.into(),
    };
    // One key stands for every item of an array, so they must agree.
    let earlier = when.insert(key, tests.clone());
    (when.len() <= MAX_KEYS && earlier.is_none_or(|earlier| earlier == tests)).then_some(())
}

fn tests_for(key: &str, value: &Value, paths: &Paths<'_>) -> Value {
    let wider = match value.as_str() {
        Some(path) if is_absolute_path(path) => {
            let folder = paths.folder_to_learn(path).filter(|it| !is_program(key, path, it));
            folder.map(|folder| json!({UNDER: [folder]}))
        }
        Some(url) => Address::of(url).map(|address| json!({"host": [address.to_string()]})),
        None => None,
    };
    // An odd spelling fails the wider test, and `https://*.example.org` must not become a wildcard.
    let holds = |tests: &Value| {
        let alone = |value: &Value| Map::from_iter([("value".to_owned(), value.clone())]);
        let when = Conditions::new(alone(tests));
        when.is_ok_and(|when| when.check(&Call::new(&alone(value), *paths)).is_ok())
    };
    wider.filter(holds).unwrap_or_else(|| json!({"enum": [value]}))
}

fn is_absolute_path(text: &str) -> bool {
    (text.starts_with('/') || Path::new(text).is_absolute()) && is_only_a_path(text)
}

/// `folder` is where `path` leads, which a link may make another than the one that it names.
fn is_program(key: &str, path: &str, folder: &str) -> bool {
    let folders = [Path::new(path).parent(), Some(Path::new(folder))].into_iter().flatten();
    let mut names = folders.filter_map(|folder| folder.file_name()?.to_str());
    let mut words = key.split(['.', '_', '-']);
    names.any(|name| PROGRAM_FOLDERS.contains(&name))
        || words.any(|word| PROGRAM_KEYS.contains(&word.to_ascii_lowercase().as_str()))
}
