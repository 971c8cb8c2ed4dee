// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A value line by line, for a page that draws the indentation and the line breaks itself.

use serde_json::Value;

use super::{Part, Setting, Shown};

/// One line of a value.
#[derive(Clone, Debug, Default)]
pub struct Line {
    /// How far it is nested.
    pub depth: usize,
    /// Its text, without indentation.
    pub shown: Shown,
    /// Whether a line break in a string ends it. That must be drawn, or it could pass for a wrap.
    pub ends_in_break: bool,
}

impl Line {
    /// The lines of `value`: a string in quotes, and anything else as JSON with a member to a line.
    pub fn all_of(value: &Value) -> Vec<Self> {
        let mut writer = Writer::default();
        match value {
            Value::String(text) => writer.string(text, Setting::Alone, 0),
            other => writer.value(other, 0),
        }
        writer.next_line(0);
        writer.done
    }
}

#[derive(Default)]
struct Writer {
    done: Vec<Line>,
    line: Line,
}

impl Writer {
    fn value(&mut self, value: &Value, depth: usize) {
        match value {
            Value::String(text) => self.string(text, Setting::IndentedJson, depth + 1),
            Value::Array(items) if !items.is_empty() => {
                self.members(["[", "]"], items.iter().map(|item| (None, item)), depth);
            }
            Value::Object(fields) if !fields.is_empty() => {
                self.members(["{", "}"], fields.iter().map(|(key, it)| (Some(key), it)), depth);
            }
            other => self.plain(&other.to_string()),
        }
    }

    fn members<'a>(
        &mut self,
        [open, close]: [&str; 2],
        members: impl Iterator<Item = (Option<&'a String>, &'a Value)>,
        depth: usize,
    ) {
        for (index, (key, member)) in members.enumerate() {
            self.plain(if index == 0 { open } else { "," });
            self.next_line(depth + 1);
            if let Some(key) = key {
                self.line.shown.push_string(key, Setting::IndentedJson);
                self.plain(": ");
            }
            self.value(member, depth + 1);
        }
        self.next_line(depth);
        self.plain(close);
    }

    /// Its lines after the first are at `depth`.
    fn string(&mut self, text: &str, setting: Setting, depth: usize) {
        self.plain("\"");
        for (index, line) in text.split('\n').enumerate() {
            if index > 0 {
                self.line.ends_in_break = true;
                self.next_line(depth);
            }
            self.line.shown.push_text(line, setting);
        }
        self.plain("\"");
    }

    fn plain(&mut self, text: &str) {
        self.line.shown.push(Part::Plain, text);
    }

    fn next_line(&mut self, depth: usize) {
        self.done.push(std::mem::replace(&mut self.line, Line { depth, ..Line::default() }));
    }
}
