// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Text from an agent or a server, made safe to show to the owner.

use std::borrow::Cow;

use serde_json::Value;

/// `text` on one line, with control, direction and invisible characters spelled out as in JSON.
///
/// Backslashes are left alone, so escaping twice changes nothing.
pub fn escape(text: &str) -> Cow<'_, str> {
    escape_where(text, can_deceive)
}

/// Like [`escape`], but line breaks and tabs stay: for a command's output, or for indented JSON.
pub fn escape_lines(text: &str) -> Cow<'_, str> {
    let needs_escape = |c| can_deceive(c) && !matches!(c, '\n' | '\t');
    if text.contains("\r\n") {
        return escape_where(&text.replace("\r\n", "\n"), needs_escape).into_owned().into();
    }
    escape_where(text, needs_escape)
}

/// `value` as one line of JSON that is safe to show and parses back to the same value.
pub fn escape_json(value: &Value) -> String {
    escape(&value.to_string()).into_owned()
}

fn escape_where(text: &str, needs_escape: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.chars().any(&needs_escape) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        match c {
            _ if !needs_escape(c) => escaped.push(c),
            '\n' => escaped.push_str("\\n"),
            '\r' => escaped.push_str("\\r"),
            '\t' => escaped.push_str("\\t"),
            _ => escaped.extend(c.encode_utf16(&mut [0; 2]).iter().map(|u| format!("\\u{u:04x}"))),
        }
    }
    escaped.into()
}

/// Whether `c` can move the cursor, reorder what follows it, or hide in plain sight.
fn can_deceive(c: char) -> bool {
    c.is_control()
        || matches!(c,
            '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{180e}' | '\u{feff}' // soft hyphen, joiner, marks
            | '\u{115f}' | '\u{1160}' | '\u{3164}' | '\u{ffa0}' // blank fillers
            | '\u{200b}'..='\u{200f}' // zero width, and direction marks
            | '\u{2028}'..='\u{202e}' // line separators, embeddings and overrides
            | '\u{2060}'..='\u{206f}' // invisible operators and isolates
            | '\u{fff9}'..='\u{fffb}' // annotations
            | '\u{e0000}'..='\u{e0fff}' // tags and variation selectors, which can spell hidden text
        )
}
