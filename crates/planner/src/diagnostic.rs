// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What is wrong with a file, and where.

use std::fmt::{self, Write as _};

use serde::{Serialize, Serializer};

use crate::excerpt::Excerpt;
use crate::source::{Source, Span};

/// A file whose structure is wrong, so that nothing can be planned from it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError {
    diagnostics: Vec<Diagnostic>,
}

impl ParseError {
    pub(crate) fn new(findings: impl IntoIterator<Item = Finding>, source: &Source) -> Self {
        Self { diagnostics: findings.into_iter().map(|f| f.into_error(source)).collect() }
    }

    /// The problems, in the order of the file. Never empty.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// Every problem as [`Diagnostic::render`] gives it, with blank lines between.
    pub fn render(&self, file_name: &str) -> String {
        self.diagnostics.iter().map(|d| d.render(file_name)).collect::<Vec<_>>().join("\n\n")
    }
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> = self.diagnostics.iter().map(Diagnostic::to_string).collect();
        f.write_str(&lines.join("\n"))
    }
}

impl std::error::Error for ParseError {}

/// One error or warning. No part of it holds a secret or a control character.
///
/// It displays as one line, and serialises as that line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    is_warning: bool,
    message: String,
    help: Option<String>,
    path: String,
    place: Option<Place>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Place {
    line: usize,
    column: usize,
    excerpt: Excerpt,
}

impl Diagnostic {
    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// What to do about it.
    pub fn help(&self) -> Option<&str> {
        self.help.as_deref()
    }

    /// The keys that lead to it, joined by dots. Empty for the file as a whole.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The line and the column in characters, both counted from 1.
    pub fn position(&self) -> Option<(usize, usize)> {
        self.place.as_ref().map(|place| (place.line, place.column))
    }

    /// Several lines in the manner of `rustc`, without a final line break.
    pub fn render(&self, file_name: &str) -> String {
        let level = if self.is_warning { "warning" } else { "error" };
        let digits = self.place.as_ref().map_or(1, |place| place.line.to_string().len());
        let gutter = " ".repeat(digits);
        let mut out =
            format!("{level}: {}\n{gutter}--> {}", self.message, authority::escape(file_name));
        if let Some(Place { line, column, excerpt }) = &self.place {
            let _ = writeln!(out, ":{line}:{column}");
            excerpt.write(&mut out, *line, &gutter);
        }
        if !self.path.is_empty() {
            let _ = write!(out, " at {}", self.path);
        }
        if let Some(help) = &self.help {
            let _ = write!(out, "\n{gutter} = help: {help}");
        }
        out
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.is_empty() {
            write!(f, "{}: ", self.path)?;
        }
        f.write_str(&self.message)?;
        if let Some((line, column)) = self.position() {
            write!(f, " (line {line}, column {column})")?;
        }
        self.help.iter().try_for_each(|help| write!(f, "; {help}"))
    }
}

impl Serialize for Diagnostic {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A diagnostic in the making, whose place is still an offset.
pub(crate) struct Finding {
    message: String,
    help: Option<String>,
    path: String,
    /// Starts at the problem, and covers as much of it as may be printed.
    pub(crate) span: Option<Span>,
}

impl Finding {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), help: None, path: String::new(), span: None }
    }

    pub(crate) fn help(self, help: impl Into<String>) -> Self {
        self.maybe_help(Some(help.into()))
    }

    pub(crate) fn maybe_help(self, help: Option<String>) -> Self {
        Self { help, ..self }
    }

    pub(crate) fn under(self, path: &[impl AsRef<str>]) -> Self {
        let keys: Vec<_> = path.iter().map(AsRef::as_ref).collect();
        Self { path: keys.join("."), ..self }
    }

    /// Points at text that cannot be a secret.
    pub(crate) fn showing(self, span: Span) -> Self {
        Self { span: Some(span), ..self }
    }

    /// Points at text that may be a secret.
    pub(crate) fn hiding(self, span: Span) -> Self {
        self.showing(Span::at(span.start))
    }

    pub(crate) fn into_error(self, source: &Source) -> Diagnostic {
        let place = self.span.map(|span| {
            let line = source.line(span.start);
            Place {
                line: line.number,
                column: source.column(span.start),
                excerpt: Excerpt::new(&line, span.end.saturating_sub(span.start)),
            }
        });
        let escape = |text: &str| authority::escape(text).into_owned();
        Diagnostic {
            is_warning: false,
            message: escape(&self.message),
            help: self.help.as_deref().map(escape),
            path: escape(&self.path),
            place,
        }
    }

    pub(crate) fn into_warning(self, source: &Source) -> Diagnostic {
        Diagnostic { is_warning: true, ..self.into_error(source) }
    }
}

/// "did you mean ...?", if one of `known` is a slip away from `typed`.
pub(crate) fn did_you_mean<'a>(
    typed: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Option<String> {
    authority::nearest(typed, known).map(|name| format!("did you mean `{name}`?"))
}

/// "`a`, `b` or `c`".
pub(crate) fn one_of<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let names: Vec<_> = names.into_iter().map(|name| format!("`{name}`")).collect();
    authority::internal::joined(&names, "or")
}
