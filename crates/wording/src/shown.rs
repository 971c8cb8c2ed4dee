// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What an agent wrote, in a form that the owner can believe.

mod characters;
mod lines;

use serde_json::Value;

use self::characters::{is_right_to_left, joins_previous, stays_as_it_is};
pub use self::lines::Line;

/// Has no width, and counts as a left-to-right letter.
const LEFT_TO_RIGHT_MARK: char = '\u{200e}';

/// On one line, every so-manyth space of a run is spelled out. So a run can be counted, and cannot
/// pass for the gap between a label and its text.
const SPELLED_SPACE: usize = 4;

/// Text in which whatever is invisible, or passes for something else, is spelled out as in JSON.
///
/// It comes in [`parts`](Self::parts), which must be drawn from left to right.
#[derive(Clone, Debug, Default)]
pub struct Shown {
    text: String,
    /// What each part is, and where it ends.
    ends: Vec<(Part, usize)>,
}

/// What a part of a [`Shown`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// Any text but a right-to-left word.
    Plain,
    /// One word of a right-to-left script. Drawn without care, it changes places with the next.
    RightToLeft,
}

/// What stands around a piece of text, which decides what else must be escaped in it.
#[derive(Clone, Copy, PartialEq)]
enum Setting {
    Sentence,
    /// It has a box to itself, so no quote can end it, and it may have several lines.
    Alone,
    IndentedJson,
    OneLineJson,
}

impl Shown {
    /// One line of Housekey's own that may quote an agent. Backslashes are left alone.
    pub fn sentence(text: &str) -> Self {
        let mut shown = Self::default();
        shown.push_text(text, Setting::Sentence);
        shown
    }

    /// The name of a tool or an argument: bare if it is an ordinary one, else as a JSON string.
    pub fn name(name: &str) -> Self {
        let is_ordinary = |c: char| c.is_ascii_alphanumeric() || "_-./:".contains(c);
        if !name.is_empty() && name.chars().all(is_ordinary) {
            return Self::sentence(name);
        }
        Self::json(&name.into())
    }

    /// One line of JSON, whose [`text`](Self::text) parses back to `value`.
    pub fn json(value: &Value) -> Self {
        let mut shown = Self::default();
        shown.push_value(value, Setting::OneLineJson, 0);
        shown
    }

    /// For a value with a box to itself. A string is in quotes, with a new line after each `\n`.
    /// Anything else is indented JSON.
    pub fn block(value: &Value) -> Self {
        let mut shown = Self::default();
        let setting = if value.is_string() { Setting::Alone } else { Setting::IndentedJson };
        shown.push_value(value, setting, 0);
        shown
    }

    /// At most `most` characters of it, of which the last is `…` if there were more.
    #[must_use]
    pub fn cut(mut self, most: usize) -> Self {
        let mut starts = self.text.char_indices().skip(most.saturating_sub(1));
        if let (Some((length, _)), Some(_)) = (starts.next(), starts.next()) {
            self.text.truncate(length);
            self.ends.truncate(self.ends.partition_point(|(_, end)| *end < length) + 1);
            if let Some((_, end)) = self.ends.last_mut() {
                *end = length;
            }
            self.push(Part::Plain, "…");
        }
        self
    }

    /// The parts, in the order in which a program reads them.
    pub fn parts(&self) -> impl Iterator<Item = (Part, &str)> {
        let mut start = 0;
        self.ends.iter().map(move |&(part, end)| {
            (part, self.text.get(std::mem::replace(&mut start, end)..end).unwrap_or_default())
        })
    }

    /// The text alone. Right-to-left words in it are drawn as in prose, the first on the right.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The text, with marks around each right-to-left word that keep it in its place.
    pub fn with_direction_marks(&self) -> String {
        let mut marked = String::with_capacity(self.text.len());
        for (part, text) in self.parts() {
            let mark = (part == Part::RightToLeft).then_some(LEFT_TO_RIGHT_MARK);
            marked.extend(mark);
            marked.push_str(text);
            marked.extend(mark);
        }
        marked
    }

    /// The text with its right-to-left letters spelled out, for a terminal that reorders words and
    /// ignores direction marks. `None` if such a terminal would move nothing.
    pub fn without_right_to_left(&self) -> Option<String> {
        let mut spelled = String::new();
        let (mut is_after_word, mut would_move) = (false, false);
        for (part, text) in self.parts() {
            if part == Part::RightToLeft {
                would_move |= is_after_word;
                is_after_word = true;
            } else if let Some(c) = text.chars().find(|c| c.is_ascii_alphabetic() || c.is_numeric())
            {
                would_move |= is_after_word && c.is_numeric();
                is_after_word = false;
            }
            for c in text.chars() {
                if is_right_to_left(c) {
                    spelled.push_str(&escape(c));
                } else {
                    spelled.push(c);
                }
            }
        }
        would_move.then_some(spelled)
    }

    fn push_value(&mut self, value: &Value, setting: Setting, depth: usize) {
        match value {
            Value::String(text) => self.push_string(text, setting),
            Value::Array(items) if !items.is_empty() => {
                for (index, item) in items.iter().enumerate() {
                    self.push(Part::Plain, if index == 0 { "[" } else { "," });
                    self.start_line(setting, depth + 1);
                    self.push_value(item, setting, depth + 1);
                }
                self.start_line(setting, depth);
                self.push(Part::Plain, "]");
            }
            Value::Object(fields) if !fields.is_empty() => {
                for (index, (key, item)) in fields.iter().enumerate() {
                    self.push(Part::Plain, if index == 0 { "{" } else { "," });
                    self.start_line(setting, depth + 1);
                    self.push_string(key, setting);
                    self.push(
                        Part::Plain,
                        if setting == Setting::OneLineJson { ":" } else { ": " },
                    );
                    self.push_value(item, setting, depth + 1);
                }
                self.start_line(setting, depth);
                self.push(Part::Plain, "}");
            }
            other => self.push(Part::Plain, &other.to_string()),
        }
    }

    fn start_line(&mut self, setting: Setting, depth: usize) {
        if setting == Setting::IndentedJson {
            self.push(Part::Plain, "\n");
            self.push(Part::Plain, &"  ".repeat(depth));
        }
    }

    fn push_string(&mut self, text: &str, setting: Setting) {
        self.push(Part::Plain, "\"");
        self.push_text(text, setting);
        self.push(Part::Plain, "\"");
    }

    fn push_text(&mut self, text: &str, setting: Setting) {
        // Where the characters start that have stayed as they are since the last escape.
        let mut kept_from = 0;
        let mut spaces = 0;
        let mut part = Part::Plain;
        for (at, c) in text.char_indices() {
            let end = at + c.len_utf8();
            let before = text.get(kept_from..at).unwrap_or_default();
            let after = text.get(end..).unwrap_or_default();
            spaces = if c == ' ' { spaces + 1 } else { 0 };
            let stays = match c {
                '\\' => setting == Setting::Sentence,
                '"' => matches!(setting, Setting::Sentence | Setting::Alone),
                ' ' if matches!(setting, Setting::Alone | Setting::IndentedJson) => true,
                ' ' => spaces % SPELLED_SPACE != 0,
                _ => stays_as_it_is(before, c, after),
            };
            if !stays {
                self.push(Part::Plain, &escape(c));
                if c == '\n' && setting == Setting::Alone {
                    self.push(Part::Plain, "\n");
                }
                kept_from = end;
                continue;
            }
            if !joins_previous(c) {
                part = if is_right_to_left(c) { Part::RightToLeft } else { Part::Plain };
            }
            self.push(part, c.encode_utf8(&mut [0; 4]));
        }
    }

    fn push(&mut self, part: Part, text: &str) {
        self.text.push_str(text);
        self.ends.pop_if(|(last, _)| *last == part);
        self.ends.push((part, self.text.len()));
    }
}

fn escape(c: char) -> String {
    match c {
        '\n' | '\r' | '\t' | '\\' | '"' => c.escape_default().to_string(),
        _ => c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect(),
    }
}
