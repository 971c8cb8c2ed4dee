// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Counts, lists and shortened text.

/// "1 tool", "2 tools".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first line of `text`, cut to `most` characters.
pub fn brief(text: &str, most: usize) -> String {
    let line = text.trim().lines().next().unwrap_or_default();
    if line.chars().nth(most).is_none() {
        return line.to_owned();
    }
    line.chars().take(most.saturating_sub(1)).chain(['…']).collect()
}

/// Each of `items` in backticks, with commas between them.
pub fn in_backticks(items: &[String]) -> String {
    Vec::from_iter(items.iter().map(|item| format!("`{item}`"))).join(", ")
}

/// Breaks `text` after a comma, a colon or a full stop where a line would pass `width` characters.
pub(crate) fn wrapped(text: &str, width: usize) -> Vec<String> {
    let (mut lines, mut line, mut phrase) = (Vec::new(), String::new(), String::new());
    let mut words = text.split_inclusive(' ').peekable();
    while let Some(word) = words.next() {
        phrase += word;
        if !word.trim_end().ends_with([',', ':', ';', '.']) && words.peek().is_some() {
            continue;
        }
        if !line.is_empty() && line.chars().count() + phrase.trim_end().chars().count() > width {
            lines.push(std::mem::take(&mut line).trim_end().to_owned());
        }
        line += &std::mem::take(&mut phrase);
    }
    lines.push(line);
    lines
}
