// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A parsed line: literal commands, joined by pipes and conditions.

use crate::{Refusal, parse};

/// The language of a line.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Shell {
    /// Bash 4 or later, not interactive.
    #[default]
    Bash,
    /// PowerShell 7.3 or later.
    PowerShell,
}

/// A line that holds nothing but literal commands, so that it can run without a shell.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Script {
    /// The language that it was read as.
    pub shell: Shell,
    /// The pipelines, in order. There is at least one.
    pub pipelines: Vec<Pipeline>,
}

impl Script {
    /// Reads a line, which may span several lines of text, in time linear in its length.
    ///
    /// # Errors
    /// Refuses a line without a command, an invalid one, and any syntax whose effect is not
    /// plain from the text: substitution, variables, blocks, background jobs, files as streams.
    pub fn parse(shell: Shell, line: &str) -> Result<Self, Refusal> {
        Ok(Self { shell, pipelines: parse::pipelines(shell, line)? })
    }

    /// Every command, in order of appearance.
    pub fn commands(&self) -> impl Iterator<Item = &Command> {
        self.pipelines.iter().flat_map(|pipeline| &pipeline.commands)
    }
}

/// Commands that run together, each reading what the one before writes.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pipeline {
    /// When it runs.
    pub condition: Condition,
    /// Its commands. There is at least one.
    pub commands: Vec<Command>,
}

/// When a pipeline runs, given the last one that ran.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Condition {
    /// It is the first, or follows `;` or a line break.
    Always,
    /// It follows `&&`.
    AfterSuccess,
    /// It follows `||`.
    AfterFailure,
}

/// One program or cmdlet with its arguments.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Command {
    /// The `NAME=value` pairs before the program.
    pub variables: Vec<(String, String)>,
    /// The program, then its arguments.
    pub words: Vec<Word>,
    /// The redirections, in the order in which they apply.
    pub redirects: Vec<Redirect>,
}

impl Command {
    /// The commands that any bash line seems to hold, even one that [`Script::parse`] refuses.
    ///
    /// Nothing is expanded, and a line can hide a command from this. So it may give a reason to
    /// ask, and never one to allow.
    pub fn sketch(line: &str) -> Vec<Self> {
        parse::sketch::commands(line)
    }
}

/// A word with its quotes and escapes resolved.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Word {
    /// What the program receives, unless the word is a glob that matches files.
    pub text: String,
    /// The pattern, if the word has an unquoted `*`, `?` or `[`. A backslash stands before each
    /// character that was quoted, except `/`.
    pub glob: Option<String>,
    /// Whether a file or folder has this name. A host that can look sets it, so that
    /// `git checkout src` is told from `git checkout main`.
    pub names_file: bool,
}

impl Word {
    /// A word that is not a glob.
    pub fn literal(text: impl Into<String>) -> Self {
        Self { text: text.into(), glob: None, names_file: false }
    }

    /// Whether this is exactly `text`, whatever files there are.
    pub(crate) fn is(&self, text: &str) -> bool {
        self.glob.is_none() && self.text == text
    }
}

/// A redirection that touches no file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Redirect {
    /// `</dev/null`.
    EmptyInput,
    /// `>/dev/null`, or `>$null`.
    Discard(Stream),
    /// `2>&1`: `from` goes wherever `into` goes at this point.
    Merge {
        /// The stream that is redirected.
        from: Stream,
        /// The stream that it joins.
        into: Stream,
    },
}

/// One of a command's two outputs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    /// Standard output.
    Output,
    /// Standard error.
    Error,
}
