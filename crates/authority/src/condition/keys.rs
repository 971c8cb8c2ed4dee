// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Finding an argument that `when` does not name.

use icu_normalizer::ComposingNormalizerBorrowed;
use serde_json::{Map, Value};

/// In `when`, the keys that are not named.
pub(super) const OTHERS: &str = "*";

/// How much of a key is repeated in a message.
const SHOWN_KEY_BYTES: usize = 64;

/// The first key of a dotted path, and the rest of it.
#[derive(Clone, Copy)]
pub(super) struct Step<'a> {
    path: &'a str,
    pub(super) key: &'a str,
    pub(super) rest: Option<&'a str>,
}

impl<'a> Step<'a> {
    /// A path has one reading. Were `{"a.b": 1}` to do for `a.b` as well, the server would ignore it
    /// and use its default for `b`. So a key has a dot only if `parameters` has that key.
    pub(super) fn first(path: &'a str, parameters: Option<&Map<String, Value>>) -> Self {
        let mut ends = path.match_indices('.').map(|(dot, _)| dot).chain([path.len()]);
        let shortest = ends.next().unwrap_or_default();
        let is_parameter =
            |end: &usize| parameters.is_some_and(|known| known.contains_key(path.split_at(*end).0));
        let (key, rest) = path.split_at(ends.rfind(is_parameter).unwrap_or(shortest));
        Self { path, key, rest: rest.strip_prefix('.') }
    }
}

/// The dotted path of the first key that must not be in `fields`. `named` holds the keys of `when`
/// from this depth on, and `others_pass` says that a `*` stands further up.
pub(super) fn first_unnamed(
    fields: &Map<String, Value>,
    named: &[Step<'_>],
    others_pass: bool,
) -> Option<String> {
    let others_pass = others_pass || named.iter().any(|step| step.path == OTHERS);
    for (key, value) in fields {
        let shown = || key.get(..key.floor_char_boundary(SHOWN_KEY_BYTES)).unwrap_or_default();
        let mut through_key = named.iter().filter(|step| step.key == key).peekable();
        if through_key.peek().is_none() && (!others_pass || resembles(key, named)) {
            return Some(shown().to_owned());
        }
        let deeper: Vec<_> =
            through_key.filter_map(|step| Some(Step::first(step.rest?, None))).collect();
        if !deeper.is_empty()
            && let Some(inner) = first_unnamed_in(value, &deeper, others_pass)
        {
            return Some(format!("{}.{inner}", shown()));
        }
    }
    None
}

fn first_unnamed_in(value: &Value, named: &[Step<'_>], others_pass: bool) -> Option<String> {
    match value {
        Value::Object(fields) => first_unnamed(fields, named, others_pass),
        Value::Array(items) => {
            items.iter().find_map(|item| first_unnamed_in(item, named, others_pass))
        }
        _ => None,
    }
}

/// Whether a server could take `key` for a named one, or for a way into a named one. Go's JSON
/// reader, for one, matches keys without regard to case, and reads `ſ` as `s`.
fn resembles(key: &str, named: &[Step<'_>]) -> bool {
    let leads_through =
        |path: &str, key: &str| path.strip_prefix(key).is_some_and(|rest| rest.starts_with('.'));
    let key = fold(key);
    named.iter().filter(|step| step.path != OTHERS).any(|step| {
        let path = fold(step.path);
        path == key || leads_through(&path, &key) || leads_through(&key, &path)
    })
}

fn fold(key: &str) -> String {
    /// Lowercasing `İ` leaves this after the `i`.
    const DOT_ABOVE: char = '\u{307}';
    if key.is_ascii() {
        return key.to_ascii_lowercase();
    }
    let plain = ComposingNormalizerBorrowed::new_nfkc().normalize(key);
    plain.to_lowercase().to_uppercase().to_lowercase().replace(DOT_ABOVE, "")
}
