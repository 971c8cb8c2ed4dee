// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The admin tools and the command line still take all that each release took.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::Release;
use crate::harness::Home;

/// Each command, by its words.
type Commands = BTreeMap<String, Command>;

/// What a command's help promises.
#[derive(Default, Serialize, Deserialize)]
pub struct Command {
    /// How many arguments it cannot do without.
    required: usize,
    /// Such as `--days VALUE`, `--shell takes bash`, or `#0` for its first argument.
    takes: BTreeSet<String>,
}

#[test]
fn every_released_admin_tool_takes_what_it_took() {
    let now = admin_tools();
    for release in Release::all() {
        for (tool, then) in release.json("admin-tools.json").as_object().unwrap() {
            let (name, now) = (release.name(), &now[tool]);
            assert!(takes_all(now, then), "`{tool}` of {name} took\n{then}\nand now takes\n{now}");
        }
    }
}

#[test]
fn every_released_command_takes_what_it_took() {
    let now = commands();
    for release in Release::all() {
        let then: Commands = serde_json::from_value(release.json("commands.json")).unwrap();
        for (command, then) in &then {
            let place = format!("`{command}` of {}", release.name());
            let now = now.get(command).unwrap_or_else(|| panic!("{place} is gone"));
            let lost: Vec<_> = then.takes.difference(&now.takes).collect();
            assert!(lost.is_empty(), "{place} has lost {lost:?}");
            assert!(now.required <= then.required, "{place} required fewer arguments");
        }
    }
}

#[test]
fn a_schema_may_widen_but_not_narrow() {
    let then = json!({
        "properties": {"id": {"type": ["string", "null"]}, "mode": {"oneOf": [{"const": "a"}]}},
        "required": ["id"],
    });
    let with = |pointer: &str, value: Value| {
        let mut now = then.clone();
        *now.pointer_mut(pointer).unwrap() = value;
        takes_all(&now, &then)
    };
    assert!(with("/required", json!([])));
    assert!(with("/properties/id", json!({})));
    assert!(with("/properties/mode/oneOf", json!([{"const": "b"}, {"const": "a"}])));
    assert!(!with("/required", json!(["id", "mode"])));
    assert!(!with("/properties", json!({"id": {}})));
    assert!(!with("/properties/id/type", json!("string")));
    assert!(!with("/properties/id", json!({"maxLength": 9})));
    assert!(!with("/properties/mode/oneOf", json!([{"const": "b"}])));
    assert!(!with("", Value::Null));
}

/// Each admin tool's input schema, by the tool's name.
pub fn admin_tools() -> Value {
    let home = Home::empty();
    let token = home.token("--owner");
    let reply = home.listen(&[]).request("/mcp/housekey", &token, "tools/list", json!({})).json();
    let mut schemas = Map::new();
    for tool in reply["result"]["tools"].as_array().unwrap() {
        let schema = without_names(&tool["inputSchema"], &tool["inputSchema"]);
        schemas.insert(tool["name"].as_str().unwrap().to_owned(), schema);
    }
    schemas.into()
}

/// A schema with its references written out and its prose left out, since Rust's names are in both.
fn without_names(schema: &Value, root: &Value) -> Value {
    match schema {
        Value::Array(items) => items.iter().map(|item| without_names(item, root)).collect(),
        Value::Object(keywords) => {
            let mut plain = Map::new();
            for (keyword, value) in keywords {
                match (keyword.as_str(), value.as_str()) {
                    ("$defs", _) | ("$schema" | "title" | "description", Some(_)) => {}
                    ("$ref", Some(target)) => {
                        let target = without_names(root.pointer(&target[1..]).unwrap(), root);
                        plain.extend(target.as_object().unwrap().clone());
                    }
                    _ => drop(plain.insert(keyword.clone(), without_names(value, root))),
                }
            }
            plain.into()
        }
        other => other.clone(),
    }
}

/// Whether the schema `now` takes all that `then` took. Where that is not plain, it says no.
fn takes_all(now: &Value, then: &Value) -> bool {
    let Some(keywords) = now.as_object() else { return *now == true || now == then };
    let list = |value: &Value| value.as_array().cloned().unwrap_or_else(|| vec![value.clone()]);
    let is_within = |part, whole| list(part).iter().all(|item| list(whole).contains(item));

    let mut properties = then["properties"].as_object().into_iter().flatten();
    let has_properties = properties.all(|(name, then)| takes_all(&now["properties"][name], then));
    let has_default = then["default"].is_null() || now["default"] == then["default"];
    let adds_no_limit = keywords.iter().all(|(keyword, now)| match keyword.as_str() {
        "properties" | "default" | "format" | "writeOnly" => true,
        "required" => is_within(now, &then[keyword]),
        "type" | "enum" => is_within(&then[keyword], now),
        "items" | "additionalProperties" => takes_all(now, &then[keyword]),
        "anyOf" | "oneOf" => {
            let is_taken = |then| list(now).iter().any(|now| takes_all(now, then));
            list(&then[keyword]).iter().all(is_taken)
        }
        _ => *now == then[keyword],
    });
    has_properties && has_default && adds_no_limit
}

/// Reads the help of every command, and the names of the limits.
pub fn commands() -> Commands {
    let home = Home::empty();
    let mut commands = Commands::new();
    let mut unread = vec!["housekey".to_owned()];
    while let Some(command) = unread.pop() {
        let args: Vec<_> = command.split(' ').skip(1).chain(["-h"]).collect();
        let help = home.run(&args).succeeds().stdout;
        let mut found = Command::default();
        for (heading, section) in help.split("\n\n").filter_map(|text| text.split_once(':')) {
            for (index, line) in section.trim().lines().map(str::trim).enumerate() {
                let (names, about) = line.split_once("  ").unwrap_or((line, ""));
                match heading {
                    "Commands" if names != "help" => unread.push(format!("{command} {names}")),
                    "Usage" if index == 0 => found.required = count_required(line),
                    "Arguments" => found.takes.extend(promises_of(&format!("#{index}"), about)),
                    "Global options" if command != "housekey" => {}
                    _ if names.starts_with('-') => found.takes.extend(promises_of(names, about)),
                    _ => {}
                }
            }
        }
        commands.insert(command, found);
    }
    let refusal = home.run(&["status", "--limit=unknown=1"]).stderr;
    let (_, limits) = refusal.lines().next().unwrap().split_once("the limits are ").unwrap();
    let limits = limits.split(", ").map(|name| format!("--limit takes {name}"));
    commands.get_mut("housekey").unwrap().takes.extend(limits);
    commands
}

/// The arguments and choices that a usage line requires. `<ACCOUNT|--service <SLUG>>` is one.
fn count_required(usage: &str) -> usize {
    let (mut depth, mut count) = (0, 0);
    for c in usage.chars() {
        count += usize::from(c == '<' && depth == 0);
        depth += i32::from("<[".contains(c)) - i32::from(">]".contains(c));
    }
    count
}

/// `names` is a place such as `#0`, or flags such as `-n, --last <COUNT>`.
fn promises_of(names: &str, about: &str) -> Vec<String> {
    let (names, value) = names.split_once(" <").map_or((names, ""), |(names, _)| (names, " VALUE"));
    let mut promises: Vec<_> = names.split(", ").map(|name| format!("{name}{value}")).collect();
    let name = names.rsplit(", ").next().unwrap();
    for note in about.split('[').filter_map(|rest| rest.split_once(']')?.0.split_once(": ")) {
        match note {
            ("env", variable) => {
                promises.push(format!("{name} from {}", variable.split('=').next().unwrap()));
            }
            ("alias" | "aliases", all) => {
                promises.extend(all.split(", ").map(|alias| format!("{alias}{value}")));
            }
            ("possible values", all) => {
                promises.extend(all.split(", ").map(|choice| format!("{name} takes {choice}")));
            }
            // A longer one is prose, which may be reworded.
            ("default", text) if !text.contains(' ') => {
                promises.push(format!("{name} defaults to {text}"));
            }
            _ => {}
        }
    }
    promises
}
