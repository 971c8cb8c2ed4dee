// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The common kind of pattern, matched without a regular expression.
//!
//! Every decision comes through here. The `wildmatch` crate takes two to five times as long.

/// The literal pieces between wildcards. There is always at least one, and any may be empty.
#[derive(Clone, Debug)]
pub struct Glob(Box<[Box<str>]>);

impl Glob {
    /// `None` when `source` is a regular expression.
    pub(super) fn parse(source: &str) -> Option<Self> {
        let is_glob = source.chars().all(|c| c.is_alphanumeric() || "._-:/*".contains(c));
        is_glob.then(|| Self::with_stars(&source.replace(".*", "*")))
    }

    /// Only `*` is special in `source`.
    pub fn with_stars(source: &str) -> Self {
        Self(source.split('*').map(Box::from).collect())
    }

    /// Whether it matches the whole of `name`.
    pub fn matches(&self, name: &str) -> bool {
        let [first, middle @ .., last] = &*self.0 else {
            return self.0.first().is_some_and(|only| **only == *name);
        };
        // Taking each piece at its first place leaves the most room for the others.
        name.strip_prefix(&**first)
            .and_then(|rest| rest.strip_suffix(&**last))
            .and_then(|rest| {
                middle.iter().try_fold(rest, |rest, piece| Some(rest.split_once(&**piece)?.1))
            })
            .is_some()
    }
}
