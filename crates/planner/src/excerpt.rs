// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! One line of the file with a mark under it, safe to print.
//!
//! Any value may be a secret, above all in a file that is wrong: under a misspelt `token`, say.
//! So an excerpt keeps keys and punctuation, and of values only the marked one, if it is public.

use std::fmt::Write as _;

use unicode_width::UnicodeWidthStr;

use crate::source::Line;

const HIDDEN: char = '…';
/// Enough for any line typed by hand. JSON on one line is cut to this.
const CONTEXT_BYTES: usize = 120;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Excerpt {
    before: String,
    marked: String,
    after: String,
}

impl Excerpt {
    /// `public` is how many bytes at the mark may be shown.
    pub(crate) fn new(line: &Line<'_>, public: usize) -> Self {
        let cut = line.before.len().saturating_sub(CONTEXT_BYTES);
        let before = line.before.get(line.before.ceil_char_boundary(cut)..).unwrap_or_default();
        let rest = line.after.get(..line.after.floor_char_boundary(public + CONTEXT_BYTES));
        let rest = rest.unwrap_or_default();
        let (marked, after) = rest.split_at(rest.floor_char_boundary(public.min(CONTEXT_BYTES)));

        let mut before = without_values(before, cut == 0);
        let mut marked = authority::escape(marked).into_owned();
        let mut after = without_values(after, marked.is_empty() && before.trim().is_empty());
        if marked.is_empty() && !after.is_empty() {
            marked = after.remove(0).into();
            if marked.starts_with(HIDDEN) && before.ends_with(HIDDEN) {
                before.pop();
            }
        }
        Self { before, marked, after }
    }

    pub(crate) fn write(&self, out: &mut String, number: usize, gutter: &str) {
        let Self { before, marked, after } = self;
        let indent = " ".repeat(before.width());
        let carets = "^".repeat(marked.width().max(1));
        let text = format!("{number} | {before}{marked}{after}");
        let _ = write!(out, "{gutter} |\n{}\n{gutter} | {indent}{carets}", text.trim_end());
    }
}

/// Keeps spaces, brackets and `key:`, and puts one `…` for each stretch of anything else.
fn without_values(mut rest: &str, mut key_may_follow: bool) -> String {
    let mut out = String::new();
    while let Some(c) = rest.chars().next() {
        let mut length = c.len_utf8();
        match c {
            ' ' | '\t' => out.push(' '),
            '#' if out.is_empty() || out.ends_with(' ') => break,
            '{' | '}' | '[' | ']' | ',' => {
                key_may_follow = matches!(c, '{' | ',');
                out.push(c);
            }
            '-' if out.trim().is_empty() && rest.starts_with("- ") => out.push(c),
            ':' if out.is_empty() => out.push(c),
            _ => {
                if let Some(key) = leading_key(rest).filter(|_| key_may_follow) {
                    length = key.len();
                    out.push_str(key);
                } else if out.trim_end().ends_with(HIDDEN) {
                    out.truncate(out.trim_end().len());
                } else {
                    out.push(HIDDEN);
                }
                key_may_follow = false;
            }
        }
        rest = rest.get(length..).unwrap_or_default();
    }
    out
}

/// A name with its colon, as `kind:` or `"kind":`.
fn leading_key(text: &str) -> Option<&str> {
    let (key, value) = text.split_once(':')?;
    let name = key.trim_matches(['"', '\'']);
    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '<'));
    let is_key = value.is_empty() || value.starts_with(' ') || name.len() + 2 == key.len();
    text.get(..=key.len()).filter(|_| is_name && is_key)
}
