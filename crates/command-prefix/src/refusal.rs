// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Why a line has no rule or is not covered.

/// Why a line has no rule, or is not covered. The words in it are the line's own: escape the
/// message before it reaches a terminal or a page.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// The line is not valid, or holds more than literal commands.
    #[error("{found} at line {line}, column {column}")]
    Syntax {
        /// What stands there, such as "a command substitution".
        found: &'static str,
        /// The line, from 1.
        line: usize,
        /// The column in characters, from 1.
        column: usize,
    },
    /// There is nothing but space and comments.
    #[error("there is no command")]
    Empty,
    /// The text of a rule is more than the words of one command.
    #[error("a rule is the first words of one command, without operators, redirections or globs")]
    NotARule,
    /// The program is named by a path, so what it is depends on the folder.
    #[error("`{program}` is a path, not a known program")]
    Path {
        /// The path.
        program: String,
    },
    /// Nothing is known of the program.
    #[error("`{program}` is not a known program")]
    UnknownProgram {
        /// Its name.
        program: String,
    },
    /// The command stops where subcommands still follow.
    #[error("`{command}` stops before a known subcommand")]
    Incomplete {
        /// The words that are known.
        command: String,
    },
    /// An option before the subcommand may or may not take the next word as its value.
    #[error("`{option}` before the subcommand of `{command}` is not understood")]
    UnknownOption {
        /// The words that are known.
        command: String,
        /// The option.
        option: String,
    },
    /// A program, option, argument or variable does more than a rule for the command should allow.
    #[error("`{words}` {reason}")]
    Dangerous {
        /// The command and the word at fault.
        words: String,
        /// What it does, such as "runs another program".
        reason: String,
    },
    /// No rule starts this command.
    #[error("no rule covers `{command}`")]
    NoRule {
        /// The program and its subcommands.
        command: String,
    },
    /// The command starts scripts or programs, and it is not plain which.
    #[error("`{command}` does not plainly name what it runs")]
    NoTarget {
        /// The runner.
        command: String,
    },
}

impl Refusal {
    pub(crate) fn dangerous(words: &str, reason: &str) -> Self {
        Self::Dangerous { words: excerpt(words), reason: reason.to_owned() }
    }
}

/// Keeps a message short however long the word is that it quotes.
pub(crate) fn excerpt(text: &str) -> String {
    const LIMIT: usize = 80;
    match text.char_indices().nth(LIMIT) {
        Some((end, _)) => format!("{}...", text.split_at(end).0),
        None => text.to_owned(),
    }
}
