// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What a check reports.

use std::fmt;

use crate::escape;

/// Something wrong with a declaration, and where it is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem {
    /// Whether the declaration can be used in spite of it.
    pub severity: Severity,
    /// The keys that lead to the place, from the value that was checked. A list index is its digits.
    pub path: Vec<String>,
    /// One lowercase line, safe to print on a terminal.
    pub message: String,
    /// What to do about it, likewise safe.
    pub help: Option<String>,
}

/// Whether a [`Problem`] stops a declaration from being used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// It works, though probably not as meant.
    Warning,
    /// It must be refused.
    Error,
}

impl Problem {
    /// A problem that refuses the declaration.
    pub fn error(message: impl AsRef<str>) -> Self {
        let message = escape(message.as_ref()).into_owned();
        Self { severity: Severity::Error, path: Vec::new(), message, help: None }
    }

    /// A problem that the owner should hear of.
    pub fn warning(message: impl AsRef<str>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(message) }
    }

    /// Adds keys to the end of the path.
    #[must_use]
    pub fn at(mut self, keys: impl IntoIterator<Item = impl ToString>) -> Self {
        self.path.extend(keys.into_iter().map(|key| key.to_string()));
        self
    }

    /// Adds keys to the start of the path, for the check of an enclosing value.
    #[must_use]
    pub fn under(mut self, keys: impl IntoIterator<Item = impl ToString>) -> Self {
        self.path.splice(..0, keys.into_iter().map(|key| key.to_string()));
        self
    }

    /// Sets the advice.
    #[must_use]
    pub fn help(mut self, help: impl AsRef<str>) -> Self {
        self.help = Some(escape(help.as_ref()).into_owned());
        self
    }

    /// Sets the advice to "did you mean" when one of `known` is near `typed`.
    #[must_use]
    pub fn suggest<'a>(self, typed: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        match nearest(typed, known) {
            Some(name) => self.help(format!("did you mean `{name}`?")),
            None => self,
        }
    }

    /// Whether the declaration must be refused.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.is_empty() {
            write!(f, "{}: ", escape(&self.path.join(".")))?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Problem {}

/// The one of `known` that `typed` is most likely a misspelling of, if any is close.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // An edit distance costs the product of the lengths, and nobody mistypes a name this long.
    const LONGEST: usize = 128;
    if typed.len() > LONGEST {
        return None;
    }
    let typed = typed.to_lowercase();
    let limit = (typed.len() / 3).max(1);
    known
        .into_iter()
        .filter(|name| name.len().abs_diff(typed.len()) <= limit)
        .map(|name| (strsim::osa_distance(&typed, &name.to_lowercase()), name))
        .filter(|(distance, _)| *distance <= limit)
        .min()
        .map(|(_, name)| name)
}
