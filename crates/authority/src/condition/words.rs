// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Conditions in plain words. The owner and the model read the same ones.

use serde_json::Value;

use super::Condition;
use super::keys::OTHERS;
use super::test::Test;
use crate::{escape, escape_json};

const SHORT_VALUE_BYTES: usize = 200;

/// Whether a long value of an `enum` is said in full.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Length {
    Whole,
    Short,
}

/// "where path is under /srv/inbox (any content; no other arguments)".
pub(super) fn of_all(conditions: &[Condition], length: Length) -> String {
    let (free, tested): (Vec<_>, Vec<_>) = conditions.iter().partition(|one| one.is_free());
    let others_are_free = free.iter().any(|one| one.key == OTHERS);
    let free: Vec<_> = free.iter().map(|one| name(&one.key)).collect();
    if tested.is_empty() {
        return match free.as_slice() {
            _ if others_are_free => "with any arguments".to_owned(),
            [] => "with no arguments".to_owned(),
            _ => format!("with any {} (no other arguments)", joined(&free, "and")),
        };
    }

    let tested: Vec<_> = tested.into_iter().map(|one| of_one(one, length)).collect();
    let rest = match free.as_slice() {
        _ if others_are_free => "any other arguments".to_owned(),
        [] => "no other arguments".to_owned(),
        _ => format!("any {}; no other arguments", joined(&free, "and")),
    };
    format!("where {} ({rest})", tested.join(", and "))
}

/// "cc, if given, is an address at home.example".
pub(super) fn of_one(condition: &Condition, length: Length) -> String {
    let key = name(&condition.key);
    let tests: Vec<_> = condition.tests.iter().map(|test| of_test(test, length)).collect();
    match tests.as_slice() {
        // Such a key fails only where it leads into something that has no keys.
        [] if condition.is_optional => format!("what holds {key} is an object"),
        [] => format!("{key} is given"),
        _ if condition.is_optional => format!("{key}, if given, {}", tests.join(" and ")),
        _ => format!("{key} {}", tests.join(" and ")),
    }
}

fn of_test(test: &Test, length: Length) -> String {
    match test {
        Test::Enum(values) => format!("is {}", any_of(values, |one| value(one, length))),
        Test::Range { minimum, maximum } => match (minimum, maximum) {
            (Some(minimum), Some(maximum)) => format!("is from {minimum} to {maximum}"),
            (Some(minimum), None) => format!("is at least {minimum}"),
            (None, Some(maximum)) => format!("is at most {maximum}"),
            (None, None) => "is a number".to_owned(),
        },
        Test::Matches(patterns) => {
            format!("matches {}", any_of(patterns, |it| escape_json(&it.source.as_str().into())))
        }
        Test::Under(folders) => {
            format!("is under {}", any_of(folders, |folder| name(&folder.to_string_lossy())))
        }
        Test::Host(hosts) => format!("is an http(s) URL on {}", any_of(hosts, ToString::to_string)),
        Test::EmailDomain(domains) => {
            format!("is an address at {}", any_of(domains, ToString::to_string))
        }
    }
}

fn any_of<T>(items: &[T], word: impl Fn(&T) -> String) -> String {
    escape(&joined(&Vec::from_iter(items.iter().map(word)), "or")).into_owned()
}

/// "a", "a or b", "a, b or c".
pub fn joined(items: &[impl AsRef<str>], conjunction: &str) -> String {
    let items: Vec<_> = items.iter().map(AsRef::as_ref).collect();
    match items.as_slice() {
        [most @ .., last] if !most.is_empty() => {
            format!("{} {conjunction} {last}", most.join(", "))
        }
        _ => items.concat(),
    }
}

/// A key, a tool or a folder. An agent may have chosen it, so it is in quotes unless it is one
/// ordinary word, and cannot pass for a part of the sentence.
pub(crate) fn name(text: &str) -> String {
    let is_ordinary = |c: char| c.is_ascii_alphanumeric() || "_-./*".contains(c);
    if !text.is_empty() && text.chars().all(is_ordinary) {
        return text.to_owned();
    }
    escape_json(&text.into())
}

fn value(value: &Value, length: Length) -> String {
    let text = escape_json(value);
    if length == Length::Whole || text.len() <= SHORT_VALUE_BYTES {
        return text;
    }
    let whole = value.as_str().unwrap_or(&text);
    let start = whole.get(..whole.floor_char_boundary(SHORT_VALUE_BYTES / 4));
    let start = escape_json(&start.unwrap_or_default().into());
    format!("the one value of {} bytes that starts with {start}", whole.len())
}
