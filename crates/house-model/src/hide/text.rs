// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Where a secret ends within a text, and putting a placeholder in its place.

use std::ops::Range;

use house_tools::env;

use crate::credentials::is_switch;

/// Who reads a word of a command.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reader {
    /// The program alone, so `;` or `&` may be part of a password.
    Program,
    /// Perhaps a shell, so `;` or `&` may start another command.
    Shell,
}

/// Whether `value` is too plain to be a secret, and may well decide what a command does, as in
/// `StrictHostKeyChecking=no` or `sort --key 2`.
pub(super) fn is_plain_choice(value: &str) -> bool {
    let is_word =
        ["yes", "no", "on", "off", "none"].iter().any(|word| value.eq_ignore_ascii_case(word));
    let is_small_number = matches!(value.len(), 1 | 2) && value.bytes().all(|b| b.is_ascii_digit());
    is_word || is_small_number || is_switch(value)
}

/// Whether a shell gives `c` a meaning that ends a plain word.
pub(super) fn is_separator(c: char) -> bool {
    c.is_whitespace() || ";&|<>()`'\"\\".contains(c)
}

/// The length of the value at the start of `text`, up to the first thing that a shell would act on.
pub(super) fn value_length(text: &str) -> usize {
    let mut reference_end = 0;
    for (at, c) in text.char_indices() {
        if at < reference_end {
            continue;
        }
        let rest = text.split_at(at).1;
        if let Some(length) = reference_length(rest) {
            reference_end = at + length;
        } else if is_separator(c) || c == '{' || starts_expansion(rest) {
            return at;
        }
    }
    text.len()
}

/// `$(`, `${` or `$NAME`. The `$` in a password such as `pa$sword` is none of these.
fn starts_expansion(text: &str) -> bool {
    matches!(
        text.as_bytes(),
        [b'$', b'(' | b'{', ..] | [b'$', b'A'..=b'Z' | b'_', b'A'..=b'Z' | b'_', ..]
    )
}

/// The length of the `${env:NAME}`, `${env:NAME:-}` or parameter `{name}` at the start of `text`.
fn reference_length(text: &str) -> Option<usize> {
    let inner = text.strip_prefix("${env:").or_else(|| text.strip_prefix('{'))?;
    let after_name = inner.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    let after_optional = after_name.strip_prefix(":-}").filter(|_| text.starts_with('$'));
    let rest = after_name.strip_prefix('}').or(after_optional)?;
    (after_name.len() < inner.len()).then_some(text.len() - rest.len())
}

/// `text` with `placeholder` for each of `secrets`, less the references and parameters in them.
pub(super) fn replace(text: &str, mut secrets: Vec<Range<usize>>, placeholder: &str) -> String {
    secrets.sort_by_key(|secret| secret.start);
    let mut secrets = secrets.into_iter().peekable();
    let mut shown = String::new();
    let (mut secret_end, mut reference_end) = (0, 0);
    let mut was_hidden = false;
    for (at, c) in text.char_indices() {
        while let Some(secret) = secrets.next_if(|secret| secret.start <= at) {
            secret_end = secret_end.max(secret.end);
        }
        if let Some(length) = reference_length(text.split_at(at).1) {
            reference_end = at + length;
        }
        let is_hidden = at < secret_end && at >= reference_end;
        if !is_hidden {
            shown.push(c);
        } else if !was_hidden {
            shown.push_str(placeholder);
        }
        was_hidden = is_hidden;
    }
    shown
}

/// `text` with `placeholder` for all but its `${env:NAME}` references.
pub(super) fn around_references(text: &str, placeholder: &str) -> String {
    let mut shown = String::new();
    let mut rest = text;
    for reference in env::references(text) {
        let (literal, after) = rest.split_once(reference).unwrap_or_default();
        if !literal.is_empty() {
            shown.push_str(placeholder);
        }
        shown.push_str(reference);
        rest = after;
    }
    if !rest.is_empty() {
        shown.push_str(placeholder);
    }
    shown
}
