// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The tests that one value can be put to.

use std::cmp::Ordering;
use std::path::PathBuf;

use serde_json::{Number, Value};

use super::address::{Address, Domain, mail_domain};
use super::{Paths, number};
use crate::pattern::Glob;

const LINE_BREAKS: [char; 7] = ['\n', '\r', '\u{b}', '\u{c}', '\u{85}', '\u{2028}', '\u{2029}'];

#[derive(Clone, Debug)]
pub(super) enum Test {
    Enum(Vec<Value>),
    /// At least one end is set.
    Range {
        minimum: Option<Number>,
        maximum: Option<Number>,
    },
    Matches(Vec<TextPattern>),
    Under(Vec<PathBuf>),
    Host(Vec<Domain>),
    EmailDomain(Vec<Domain>),
}

/// An entry of `matches`.
#[derive(Clone, Debug)]
pub(super) struct TextPattern {
    pub(super) source: String,
    /// One for each line, so that no `*` crosses a line break.
    lines: Vec<Glob>,
}

impl Test {
    /// A value of another type than the test is about fails.
    pub(super) fn holds(&self, value: &Value, paths: &Paths<'_>) -> bool {
        match (self, value) {
            (Self::Enum(listed), _) => listed.iter().any(|one| number::is_same_value(one, value)),
            (Self::Range { minimum, maximum }, Value::Number(value)) => {
                let is_in_order = |a, b| number::compare(a, b).is_some_and(Ordering::is_le);
                minimum.as_ref().is_none_or(|minimum| is_in_order(minimum, value))
                    && maximum.as_ref().is_none_or(|maximum| is_in_order(value, maximum))
            }
            (Self::Matches(patterns), Value::String(text)) => {
                patterns.iter().any(|pattern| pattern.matches(text))
            }
            (Self::Under(folders), Value::String(path)) => paths.is_under(path, folders),
            (Self::Host(hosts), Value::String(url)) => {
                Address::of(url).is_some_and(|to| hosts.iter().any(|host| host.serves(to)))
            }
            (Self::EmailDomain(domains), Value::String(address)) => mail_domain(address)
                .is_some_and(|to| domains.iter().any(|domain| domain.covers(to))),
            _ => false,
        }
    }

    /// For a value that fails, although it may seem to its writer to meet the words.
    pub(super) fn advice(&self, value: &Value, paths: &Paths<'_>) -> Option<&'static str> {
        match (self, value) {
            (Self::Range { .. }, Value::String(_)) => Some("give a number, not text"),
            (Self::Under(_), Value::String(path)) => paths.advice(path),
            (Self::Host(_), Value::String(url)) => Some(match Address::of(url) {
                Some(_) => "no other subdomain or port counts",
                None => "give the whole URL, with no user name, backslash or unencoded space",
            }),
            (Self::EmailDomain(_), Value::String(address)) => {
                let is_bare = mail_domain(address).is_some_and(|it| !it.contains([' ', ',', ';']));
                (!is_bare).then_some("give one bare address, with no name")
            }
            _ => None,
        }
    }
}

impl TextPattern {
    pub(super) fn new(source: &str) -> Self {
        let lines = source.split(LINE_BREAKS).map(Glob::with_stars).collect();
        Self { source: source.to_owned(), lines }
    }

    fn matches(&self, text: &str) -> bool {
        text.matches(LINE_BREAKS).eq(self.source.matches(LINE_BREAKS))
            && self.lines.iter().zip(text.split(LINE_BREAKS)).all(|(glob, line)| glob.matches(line))
    }
}
