// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `${env:NAME}` references, which keep secrets out of the settings.

use std::collections::BTreeMap;

use authority::Problem;

const OPENER: &str = "${env:";
/// Ends a reference that is empty if its variable is not set, as in a shell.
const OPTIONAL: &str = ":-}";

/// A reference names a variable that has no value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the environment variable `{name}` is not set")]
pub struct UnsetError {
    name: String,
}

impl UnsetError {
    /// The variable.
    pub fn name(&self) -> &str {
        &self.name
    }
}

/// Whether `text` is one reference, which is not optional, and nothing else.
pub fn is_reference(text: &str) -> bool {
    is_one_reference(text) && !text.ends_with(OPTIONAL)
}

/// The references in `text` as they are written, in order.
#[doc(hidden)]
pub fn references(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (before, _, rest) = split_reference(text)?;
        let written = text.get(before.len()..text.len() - rest.len());
        text = rest;
        written
    })
}

/// The variables that `text` refers to, in order.
pub fn names(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (_, name, rest) = split_reference(text)?;
        text = rest;
        Some(name)
    })
}

/// Replaces each reference by its value. A value is not searched for further references.
///
/// # Errors
///
/// With the first variable that `lookup` does not have, unless it is optional: `${env:NAME:-}`.
pub fn expand(
    mut text: &str,
    mut lookup: impl FnMut(&str) -> Option<String>,
) -> Result<String, UnsetError> {
    let mut expanded = String::new();
    while let Some((before, name, rest)) = split_reference(text) {
        expanded.push_str(before);
        let is_optional = text.strip_suffix(rest).is_some_and(|start| start.ends_with(OPTIONAL));
        match lookup(name) {
            Some(value) => expanded.push_str(&value),
            None if is_optional => {}
            None => return Err(UnsetError { name: name.to_owned() }),
        }
        text = rest;
    }
    Ok(expanded + text)
}

/// Expands the values of variables or headers. One whose whole value is an optional reference is
/// left out if that is not set.
///
/// # Errors
///
/// As for [`expand`].
#[doc(hidden)]
pub fn expand_all(
    values: &BTreeMap<String, String>,
    lookup: impl Fn(&str) -> Option<String>,
) -> Result<BTreeMap<String, String>, UnsetError> {
    let mut expanded = BTreeMap::new();
    for (name, written) in values {
        let value = expand(written, &lookup)?;
        if !is_one_reference(written) || names(written).all(|name| lookup(name).is_some()) {
            expanded.insert(name.clone(), value);
        }
    }
    Ok(expanded)
}

/// Checks a service's `env` mapping.
pub fn check(env: &BTreeMap<String, String>) -> Vec<Problem> {
    let check_entry = |(name, value): (&String, &String)| {
        let error = |message: &str| Problem::error(message).at(["env", name]);
        if name.is_empty() || name.contains(['=', '\0']) {
            Some(error("a variable's name cannot be empty or hold `=` or NUL"))
        } else if value.contains('\0') {
            Some(error("a variable's value cannot hold NUL"))
        } else if value.matches(OPENER).count() != names(value).count() {
            let help = "write `${env:NAME}`, with letters, digits and `_` in the name";
            Some(error("a reference to the environment is malformed").help(help))
        } else {
            None
        }
    };
    env.iter().filter_map(check_entry).collect()
}

fn is_one_reference(text: &str) -> bool {
    matches!(split_reference(text), Some(("", _, "")))
}

/// The text before the first reference, the name in it, and the text after it.
fn split_reference(text: &str) -> Option<(&str, &str, &str)> {
    text.match_indices(OPENER).find_map(|(start, _)| {
        let (before, reference) = text.split_at(start);
        let inner = reference.strip_prefix(OPENER)?;
        let (name, rest) =
            inner.split_at(inner.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')?);
        let rest = rest.strip_prefix('}').or_else(|| rest.strip_prefix(OPTIONAL))?;
        (!name.is_empty()).then_some((before, name, rest))
    })
}
