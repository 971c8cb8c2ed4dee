// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Patterns that match a whole name.

mod glob;
mod regex;
mod size;

pub use self::glob::Glob;
use self::regex::LazyRegex;
use crate::Problem;

const MAX_PATTERNS: usize = 64;
const MAX_PATTERN_CHARS: usize = 128;

/// Matches a whole name, case-sensitively.
///
/// In a pattern made only of letters, digits and `._-:/*`, both `*` and `.*` stand for any run of
/// characters and the rest is literal. Any other is a regular expression, lookahead included. There
/// a `*` that starts an alternative or follows a plain character also stands for any run, so
/// `get_*|list_*` means what it seems to, and `get_[a-z]*` keeps its usual meaning.
#[derive(Clone, Debug)]
pub struct Pattern {
    source: Box<str>,
    matcher: Matcher,
}

#[derive(Clone, Debug)]
enum Matcher {
    Glob(Glob),
    Regex(LazyRegex),
}

/// A pattern that cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PatternError {
    /// It is not a valid regular expression.
    #[error("the pattern `{pattern}` does not compile: {cause}")]
    Invalid {
        /// The pattern as written.
        pattern: String,
        /// What is wrong with it.
        cause: String,
    },
    /// Matching one name took too many steps, so the answer is unknown.
    #[error("the pattern `{pattern}` takes too many steps to match")]
    StepLimit {
        /// The pattern as written.
        pattern: String,
    },
}

impl Pattern {
    /// Parses `source`. This is cheap: a regular expression is compiled when first matched.
    pub fn new(source: &str) -> Result<Self, PatternError> {
        let matcher = match Glob::parse(source) {
            Some(glob) => Matcher::Glob(glob),
            None => Matcher::Regex(LazyRegex::parse(source)?),
        };
        Ok(Self { source: source.into(), matcher })
    }

    /// The pattern as written.
    pub fn as_str(&self) -> &str {
        &self.source
    }

    /// Whether `name` is known to match. Right wherever a match permits something.
    pub fn matches(&self, name: &str) -> bool {
        self.try_match(name).unwrap_or(false)
    }

    /// Whether `name` matches, or why that is unknown.
    pub fn try_match(&self, name: &str) -> Result<bool, PatternError> {
        match &self.matcher {
            Matcher::Glob(glob) => Ok(glob.matches(name)),
            Matcher::Regex(regex) => regex.matches(&self.source, name),
        }
    }
}

/// A list of patterns, of which any may match.
#[derive(Clone, Debug, Default)]
pub struct Patterns(Vec<Pattern>);

impl Patterns {
    /// Parses each of `sources`.
    pub fn new(sources: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, PatternError> {
        let patterns = sources.into_iter().map(|source| Pattern::new(source.as_ref()));
        patterns.collect::<Result<_, _>>().map(Self)
    }

    /// Whether all of `sources` together take no more than about 100 MiB once compiled. Ask this
    /// first of patterns that the owner did not write: checking them may compile them.
    #[doc(hidden)]
    pub fn fit_in_memory(sources: impl IntoIterator<Item = impl AsRef<str>>) -> bool {
        let spend = |left, source: &str| {
            // The check refuses a longer one without reading it.
            if source.chars().count() > MAX_PATTERN_CHARS || Glob::parse(source).is_some() {
                return Some(left);
            }
            regex::size_left_after(source, usize::checked_sub(left, size::PATTERN_SIZE)?)
        };
        let mut sources = sources.into_iter();
        sources.try_fold(size::MAX_SIZE, |left, source| spend(left, source.as_ref())).is_some()
    }

    /// The first pattern that is known to match `name`.
    pub fn find(&self, name: &str) -> Option<&Pattern> {
        self.iter().find(|pattern| pattern.matches(name))
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Pattern> {
        self.0.iter()
    }
}

/// Checks a list of patterns: its length, and each one's length and syntax.
pub fn check_patterns(sources: &[String]) -> Vec<Problem> {
    let mut problems = Vec::new();
    if sources.len() > MAX_PATTERNS {
        let message = format!("{} patterns, where at most {MAX_PATTERNS} fit", sources.len());
        problems.push(Problem::error(message).help("use wildcards, or split the list"));
    }
    for (index, source) in sources.iter().enumerate() {
        let length = source.chars().count();
        if length > MAX_PATTERN_CHARS {
            let message =
                format!("a pattern of {length} characters, where at most {MAX_PATTERN_CHARS} fit");
            problems.push(Problem::error(message).at([index]));
        } else if let Err(error) = Pattern::new(source) {
            problems.push(Problem::from(error).at([index]));
        }
    }
    problems
}

impl From<PatternError> for Problem {
    fn from(error: PatternError) -> Self {
        Self::error(error.to_string()).help(
            "a pattern with anything but letters, digits and `._-:/*` is a regular expression",
        )
    }
}
