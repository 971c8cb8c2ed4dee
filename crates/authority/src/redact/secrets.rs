// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Known values that are masked wherever they appear.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Map, Value};

use super::MASKED;

/// Anything shorter turns up by chance, and masking it would point it out. A door code has four.
const SHORTEST: usize = 4;

/// The same for one line of a longer value, such as a key file.
const SHORTEST_LINE: usize = 16;

const URL_ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Values to mask wherever they appear: as they are, or as JSON or a URL would spell them.
///
/// Values under four bytes are ignored. Masking takes one pass, however many values there are.
#[derive(Clone, Default)]
pub struct Secrets {
    spellings: BTreeSet<String>,
    /// `None` with spellings present means that they were too many to search for.
    searcher: Option<AhoCorasick>,
}

impl Secrets {
    /// The set of these values.
    pub fn new(values: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self::of_at_least(SHORTEST, values)
    }

    /// Like [`Self::new`], but ignores any value, or part of one, that is shorter than `bytes`. With
    /// 12, the header `Bearer admin` is masked as a whole, and `admin` alone is not.
    #[doc(hidden)]
    pub fn of_at_least(bytes: usize, values: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut spellings = BTreeSet::new();
        for value in values {
            let value = value.as_ref().trim();
            // A server that rejects a header tends to quote the token without its scheme.
            let token = value.split_once(' ').and_then(|(scheme, token)| {
                let is_scheme = |known: &&str| scheme.eq_ignore_ascii_case(known);
                ["bearer", "basic", "token"].iter().any(is_scheme).then_some(token.trim())
            });
            let lines = value.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_LINE);
            for part in [value].into_iter().chain(token).chain(lines) {
                if part.len() >= bytes.max(SHORTEST) && part != MASKED {
                    spellings.extend(spellings_of(part));
                }
            }
        }
        Self::from_spellings(spellings)
    }

    fn from_spellings(spellings: BTreeSet<String>) -> Self {
        // The fastest kind to build, since masked arguments make a new set for each call.
        let mut builder = AhoCorasick::builder();
        builder.kind(Some(AhoCorasickKind::NoncontiguousNFA));
        let searcher = if spellings.is_empty() { None } else { builder.build(&spellings).ok() };
        Self { spellings, searcher }
    }

    /// The values of both sets.
    #[must_use]
    pub fn union(&self, other: &Self) -> Self {
        Self::from_spellings(&self.spellings | &other.spellings)
    }

    /// Whether there is nothing to mask.
    pub fn is_empty(&self) -> bool {
        self.spellings.is_empty()
    }

    /// `text` with every occurrence masked. Occurrences that overlap become one mask.
    pub fn mask_text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if self.is_empty() {
            return text.into();
        }
        let Some(searcher) = &self.searcher else { return MASKED.to_owned().into() };
        let mut spans: Vec<(usize, usize)> = Vec::new();
        // Matches come in the order of their ends, so one can swallow only the latest spans.
        for found in searcher.find_overlapping_iter(text) {
            let mut start = found.start();
            while let Some((earlier, _)) = spans.pop_if(|(_, end)| *end > start) {
                start = start.min(earlier);
            }
            spans.push((start, found.end()));
        }
        if spans.is_empty() {
            return text.into();
        }
        let mut masked = String::with_capacity(text.len());
        let mut copied = 0;
        for (start, end) in spans {
            masked.extend([text.get(copied..start).unwrap_or_default(), MASKED]);
            copied = end;
        }
        masked.extend(text.get(copied..));
        masked.into()
    }

    /// Masks every string, number and key of `value` in place.
    pub fn mask_json(&self, value: &mut Value) {
        if self.is_empty() {
            return;
        }
        match value {
            Value::String(text) => {
                if let Cow::Owned(masked) = self.mask_text(text) {
                    *text = masked;
                }
            }
            Value::Number(number) => {
                if let Cow::Owned(masked) = self.mask_text(&number.to_string()) {
                    *value = masked.into();
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_json(item)),
            Value::Object(fields) => {
                fields.values_mut().for_each(|field| self.mask_json(field));
                if fields.keys().any(|key| matches!(self.mask_text(key), Cow::Owned(_))) {
                    self.mask_keys(fields);
                }
            }
            Value::Null | Value::Bool(_) => {}
        }
    }

    /// A masked key that would equal another is numbered, so that neither value is lost.
    fn mask_keys(&self, fields: &mut Map<String, Value>) {
        let mut masked = Vec::new();
        fields.retain(|key, field| match self.mask_text(key) {
            Cow::Owned(key) => {
                masked.push((key, field.take()));
                false
            }
            Cow::Borrowed(_) => true,
        });
        let mut number = 1;
        for (key, field) in masked {
            let mut unique = key.clone();
            while fields.contains_key(&unique) {
                number += 1;
                unique = format!("{key} ({number})");
            }
            fields.insert(unique, field);
        }
    }
}

fn spellings_of(value: &str) -> [String; 4] {
    let quoted = Value::from(value).to_string();
    let in_json = quoted.get(1..quoted.len() - 1).unwrap_or(value).to_owned();
    let in_url = utf8_percent_encode(value, URL_ESCAPED).to_string();
    let in_form = in_url.replace("%20", "+");
    [value.to_owned(), in_json, in_url, in_form]
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secrets").finish_non_exhaustive()
    }
}
