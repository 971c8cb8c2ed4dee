// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Finding the user part and the query of URLs.
//!
//! The text is not parsed and written again: it may be invalid or hold references, and the owner
//! must see it as it is written.

use std::ops::Range;

use house_tools::env;

use super::text::{Reader, is_plain_choice, is_separator, value_length};
use crate::credentials::{looks_random, names_secret};

/// Parsers end the host at any of these, and the host that is shown must be the one they read.
const AFTER_HOST: [char; 4] = ['/', '\\', '?', '#'];

/// The secrets in a setting that is one URL and nothing else.
pub(super) fn secrets_in_address(address: &str) -> Vec<Range<usize>> {
    // Parsers take any number of slashes after `http:`. Text with no scheme may start with a user.
    let is_filler = |c: char| c == '/' || c == '\\' || c.is_whitespace();
    let rest = match address.split_once(':') {
        Some((scheme, rest))
            if rest.starts_with(is_filler) || scheme.to_lowercase().contains("http") =>
        {
            rest.trim_start_matches(is_filler)
        }
        _ => address,
    };
    let mut secrets = Vec::from_iter(login(rest, address.len() - rest.len()));
    let Some((place, query)) = address.split_once('?') else { return secrets };
    let mut start = place.len() + 1;
    if env::names(query).next().is_none() {
        secrets.push(start..address.len());
        return secrets;
    }
    // A reference says little without the name of its parameter.
    for pair in query.split('&') {
        secrets.push(start + name_length(pair).unwrap_or(0)..start + pair.len());
        start += pair.len() + 1;
    }
    secrets
}

/// The secrets in each URL that stands somewhere in `text`.
pub(super) fn secrets_in_text(text: &str, reader: Reader) -> Vec<Range<usize>> {
    let mut secrets = Vec::new();
    let mut pieces = text.split("://");
    let before = pieces.next().unwrap_or_default();
    // Quotes and the like before a URL mean that it stands in JSON or in code.
    let is_whole_word = reader == Reader::Program && !before.contains(is_separator);
    let mut start = before.len();
    let mut query_end = 0;
    for piece in pieces {
        start += "://".len();
        let url = piece.split(char::is_whitespace).next().unwrap_or_default();
        let plain = url.split(is_separator).next().unwrap_or_default();
        if let Some(login) = login(url, start) {
            if is_whole_word || login.end <= start + value_length(url) {
                secrets.push(login);
            } else if let Some(start) = password_start(plain).map(|at| start + at) {
                // A shell would end the URL sooner, and then what looks like a user is the host.
                secrets.push(start..start + value_length(text.split_at(start).1));
            }
        }
        let place = if is_whole_word { url } else { plain };
        if let Some(mark) = place.find('?').filter(|mark| start + mark >= query_end) {
            query_end = query(text, start + mark + 1, is_whole_word, &mut secrets);
        }
        start += piece.len();
    }
    secrets
}

/// The `user:password` of a URL. `url` is what follows its scheme, and stands at `start`.
fn login(url: &str, start: usize) -> Option<Range<usize>> {
    let authority = url.split(AFTER_HOST).next()?;
    if let Some(at) = authority.rfind('@') {
        return Some(start..start + at);
    }
    // People leave `/` and `#` in passwords unescaped. What would be the port is then no number.
    let password = password_start(authority)?;
    Some(start + password..start + url.rfind('@')?)
}

/// Where the text after `user:` starts, unless that text may be the port of a host.
fn password_start(url: &str) -> Option<usize> {
    let (user, after) = url.split(AFTER_HOST).next()?.split_once(':')?;
    let is_port = after.bytes().all(|b| b.is_ascii_digit()) || after.starts_with(['$', '{']);
    (!is_port && !user.contains(['[', '$'])).then_some(user.len() + 1)
}

/// Adds the secret values of the query at `start`, and returns its end. The names stay, since to a shell
/// `&name=value` sets a variable, and `&name` runs a program.
fn query(text: &str, start: usize, is_whole_word: bool, secrets: &mut Vec<Range<usize>>) -> usize {
    let mut at = start;
    loop {
        let pair = text.split_at(at).1;
        let name = pair.split_at(name_length(pair).unwrap_or(0)).0;
        at += name.len();
        let rest = text.split_at(at).1;
        let length =
            if is_whole_word { rest.find('&').unwrap_or(rest.len()) } else { value_length(rest) };
        if may_be_secret(name, rest.split_at(length).0) {
            secrets.push(at..at + length);
        }
        at += length;
        match rest.split_at(length).1.strip_prefix('&') {
            Some(next) if is_whole_word || name_length(next).is_some() => at += 1,
            _ => return at,
        }
    }
}

/// In a command, a query often says what is done, as in `?turn=on`. So a value stays if its `name=`
/// says that it is something else, and it does not look like a key.
fn may_be_secret(name: &str, value: &str) -> bool {
    let says_nothing = name.trim_end_matches('=').len() <= 2;
    !is_plain_choice(value) && (says_nothing || names_secret(name) || looks_random(value))
}

/// The length of the `name=` at the start of `pair`. In `c2VjcmV0==`, the `=` only pads a key.
fn name_length(pair: &str) -> Option<usize> {
    let rest = pair.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_-.[]%".contains(c));
    let value = rest.strip_prefix('=')?;
    (!value.is_empty() && !value.starts_with('=')).then_some(pair.len() - value.len())
}
