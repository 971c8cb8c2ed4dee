// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Writing YAML that reads back the same, here and in readers of YAML 1.1.

use std::fmt::Write as _;

use serde_json::Value;

use super::ScalarType;

const LINE_WIDTH: usize = 100;
/// YAML wants `? ` before a key of over 1,024 characters.
const LONGEST_IMPLICIT_KEY: usize = 1000;

/// A value to write, whose keys keep their order.
pub(crate) enum Doc<'a> {
    Json(&'a Value),
    Mapping(Vec<(&'a str, Doc<'a>)>),
}

type Comment<'a> = &'a dyn Fn(&[&str]) -> Option<String>;

/// `comment` is asked, with its path, for what to write above each key.
pub(crate) fn write(entries: &[(&str, Doc<'_>)], comment: Comment<'_>) -> String {
    let mut writer = Writer { out: String::new(), path: Vec::new(), comment };
    writer.mapping(entries);
    writer.out
}

struct Writer<'a> {
    out: String,
    path: Vec<&'a str>,
    comment: Comment<'a>,
}

impl<'a> Writer<'a> {
    fn mapping(&mut self, entries: &[(&'a str, Doc<'a>)]) {
        let indent = "  ".repeat(self.path.len());
        for (key, value) in entries {
            self.path.push(key);
            for line in (self.comment)(&self.path).iter().flat_map(|text| text.lines()) {
                let line = format!("{indent}# {}", authority::escape(line));
                let _ = writeln!(self.out, "{}", line.trim_end());
            }
            let key = text(key);
            let head = if key.len() > LONGEST_IMPLICIT_KEY {
                format!("{indent}? {key}\n{indent}:")
            } else {
                format!("{indent}{key}:")
            };
            self.out.push_str(&head);
            self.value(value, LINE_WIDTH.saturating_sub(head.len()));
            self.path.pop();
        }
    }

    fn value(&mut self, value: &Doc<'a>, room: usize) {
        match value {
            Doc::Mapping(entries) if entries.is_empty() => self.out.push_str(" {}\n"),
            Doc::Mapping(entries) => {
                self.out.push('\n');
                self.mapping(entries);
            }
            Doc::Json(json) => self.json(json, room),
        }
    }

    fn json(&mut self, json: &'a Value, room: usize) {
        let inline = flow(json);
        match json {
            Value::Object(members) if inline.len() >= room => {
                let entries = members.iter().map(|(key, value)| (key.as_str(), Doc::Json(value)));
                self.value(&Doc::Mapping(entries.collect()), room);
            }
            Value::Array(items) if inline.len() >= room && !items.is_empty() => {
                let indent = "  ".repeat(self.path.len());
                self.out.push('\n');
                for item in items {
                    let _ = writeln!(self.out, "{indent}- {}", flow(item));
                }
            }
            _ => {
                let _ = writeln!(self.out, " {inline}");
            }
        }
    }
}

fn flow(json: &Value) -> String {
    match json {
        Value::String(string) => text(string),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(flow).collect::<Vec<_>>().join(", "))
        }
        Value::Object(members) => {
            let members: Vec<_> = members
                .iter()
                .map(|(key, value)| format!("{}: {}", text(key), flow(value)))
                .collect();
            format!("{{{}}}", members.join(", "))
        }
        other => other.to_string(),
    }
}

fn text(string: &str) -> String {
    if needs_no_quotes(string) {
        return string.to_owned();
    }
    let mut out = String::from('"');
    for c in string.chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '\n' => out.push_str("\\n"),
            '\t' => out.push_str("\\t"),
            _ if is_visible(c) => out.push(c),
            _ if c.len_utf16() == 1 => out.push_str(&format!("\\u{:04X}", u32::from(c))),
            _ => out.push_str(&format!("\\U{:08X}", u32::from(c))),
        }
    }
    out + "\""
}

fn is_visible(c: char) -> bool {
    let mut buffer = [0; 4];
    let alone = &*c.encode_utf8(&mut buffer);
    !c.is_control()
        && !matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
        && authority::escape(alone) == alone
}

/// A short list of what is safe anywhere, rather than YAML's long one of what is not.
fn needs_no_quotes(string: &str) -> bool {
    const YAML_1_1_BOOLEANS: [&str; 6] = ["y", "n", "yes", "no", "on", "off"];
    let start = string.trim_start_matches(['-', '.']);
    start.starts_with(|c: char| c.is_alphabetic() || matches!(c, '/' | '_'))
        && !string.starts_with("---")
        && string.chars().all(|c| (c.is_alphanumeric() && is_visible(c)) || " _-./:".contains(c))
        && !string.ends_with([' ', ':'])
        && !string.contains(": ")
        && ScalarType::of_unquoted(string) == ScalarType::Text
        && !YAML_1_1_BOOLEANS.iter().any(|word| string.eq_ignore_ascii_case(word))
}
