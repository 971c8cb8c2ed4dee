// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The language of the data files: `COMMAND, ...: VERB WORD... => REASON`, one statement a line.

/// A line that is not a statement about programs.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {problem}")]
#[non_exhaustive]
pub struct StatementError {
    /// The line, from 1.
    pub line: usize,
    /// What is wrong with it.
    pub problem: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Verb {
    Known,
    Like,
    Aliases,
    Subcommands,
    Plain,
    Options,
    Style,
    Never,
    Interpreter,
    Danger,
    Leading,
    Arguments,
    Operands,
    Outputs,
    Apart,
    Values,
    Paths,
    Destinations,
    Piped,
    Unless,
    Runs,
    Version,
    Folder,
    Recursive,
    Follows,
}

/// Each verb, whether words follow it, and whether a reason does.
const VERBS: [(&str, Verb, bool, bool); 25] = [
    ("known", Verb::Known, false, false),
    ("like", Verb::Like, true, false),
    ("aliases", Verb::Aliases, true, false),
    ("subcommands", Verb::Subcommands, true, false),
    ("plain", Verb::Plain, false, false),
    ("options", Verb::Options, true, false),
    ("style", Verb::Style, true, false),
    ("never", Verb::Never, false, true),
    ("interpreter", Verb::Interpreter, false, true),
    ("danger", Verb::Danger, true, true),
    ("leading", Verb::Leading, true, true),
    ("arguments", Verb::Arguments, true, true),
    ("operands", Verb::Operands, true, true),
    ("outputs", Verb::Outputs, true, false),
    ("apart", Verb::Apart, false, true),
    ("values", Verb::Values, true, true),
    ("paths", Verb::Paths, false, true),
    ("destinations", Verb::Destinations, true, true),
    ("piped", Verb::Piped, false, true),
    ("unless", Verb::Unless, true, false),
    ("runs", Verb::Runs, true, false),
    ("version", Verb::Version, true, false),
    ("folder", Verb::Folder, true, false),
    ("recursive", Verb::Recursive, true, false),
    ("follows", Verb::Follows, true, false),
];

/// How a program reads its arguments.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Style {
    /// Its dangerous options are all listed, so those of `*` do not apply.
    Reviewed,
    /// `--` ends its options.
    Dashes,
    /// `-abc` is one option, not three.
    Words,
    /// Its options ignore case.
    AnyCase,
    /// Its first argument may be options without a dash, as with `tar xf`.
    Bundle,
    /// It takes a sed script.
    Sed,
    /// It is a whole command without any of its subcommands.
    Alone,
    /// It reads all that is under a folder.
    Recursive,
    /// It follows the links that it finds under a folder.
    Follows,
    /// It changes nothing, unless one of its dangers applies.
    Reader,
}

/// What a runner starts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Target {
    /// One script of the project.
    Script,
    /// One script of the project or, failing that, a program.
    ScriptOrProgram,
    /// A script for each operand.
    Scripts,
    /// A program.
    Program,
    /// The module after `-m`.
    Module,
}

impl Target {
    pub(super) fn parse(word: &str) -> Option<Self> {
        Some(match word {
            "script" => Self::Script,
            "script-or-program" => Self::ScriptOrProgram,
            "scripts" => Self::Scripts,
            "program" => Self::Program,
            "module" => Self::Module,
            _ => return None,
        })
    }
}

impl Style {
    pub(super) fn parse(word: &str) -> Option<Self> {
        Some(match word {
            "reviewed" => Self::Reviewed,
            "dashes" => Self::Dashes,
            "words" => Self::Words,
            "anycase" => Self::AnyCase,
            "bundle" => Self::Bundle,
            "sed" => Self::Sed,
            "alone" => Self::Alone,
            "recursive" => Self::Recursive,
            "follows" => Self::Follows,
            "reader" => Self::Reader,
            _ => return None,
        })
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Statement<'a> {
    commands: &'a str,
    pub(super) verb: Verb,
    words: &'a str,
    pub(super) reason: &'a str,
    /// Whether `loses` stands before the verb.
    pub(super) loses_work: bool,
}

impl<'a> Statement<'a> {
    pub(super) fn parse(line: &'a str) -> Result<Self, String> {
        let (commands, rest) =
            line.split_once(": ").ok_or("expected `COMMAND: VERB WORD... => REASON`")?;
        let (rest, reason) = rest.split_once(" => ").unwrap_or((rest, ""));
        let marked = rest.trim_start().strip_prefix("loses ");
        let (rest, loses_work) = (marked.unwrap_or(rest), marked.is_some());
        let (name, words) = rest.trim().split_once(' ').unwrap_or((rest.trim(), ""));
        let Some(&(_, verb, has_words, has_reason)) = VERBS.iter().find(|verb| verb.0 == name)
        else {
            let known = VERBS.map(|verb| verb.0).join(", ");
            return Err(format!("`{}` is not one of {known}", name.escape_debug()));
        };
        let statement = Self { commands, verb, words, reason: reason.trim(), loses_work };
        let problem = match verb {
            _ if statement.commands().any(str::is_empty) => "needs a command before it",
            _ if has_words && words.is_empty() => "needs words after it",
            _ if !has_words && !words.is_empty() => "takes no words",
            _ if has_reason && statement.reason.is_empty() => "needs ` => REASON`",
            _ if !has_reason && !statement.reason.is_empty() => "takes no reason",
            _ if loses_work && !has_reason => "cannot follow `loses`",
            Verb::Runs if statement.words().next().and_then(Target::parse).is_none() => {
                "takes script, script-or-program, scripts, program or module"
            }
            Verb::Values
                if statement.words().all(|word| word.starts_with('-'))
                    || !statement.words().any(|word| word.starts_with('-')) =>
            {
                "takes options and patterns"
            }
            Verb::Operands if words.parse::<usize>().is_err() => "takes a number",
            Verb::Style if statement.words().any(|word| Style::parse(word).is_none()) => {
                "takes reviewed, dashes, words, anycase, bundle, sed, alone, recursive, follows or reader"
            }
            Verb::Options
            | Verb::Danger
            | Verb::Leading
            | Verb::Outputs
            | Verb::Unless
            | Verb::Version
            | Verb::Folder
            | Verb::Follows
                if statement.words().any(|word| !word.starts_with('-')) =>
            {
                "takes options, which start with `-`"
            }
            _ => return Ok(statement),
        };
        Err(format!("`{name}` {problem}"))
    }

    /// Each command that the statement is about: a program and its subcommands.
    pub(super) fn commands(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.commands.split(',').map(str::trim)
    }

    pub(super) fn words(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.words.split_ascii_whitespace()
    }
}

/// The lines that are neither blank nor comments, numbered from 1.
pub(super) fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines().map(str::trim)).filter(|(_, l)| !l.is_empty() && !l.starts_with('#'))
}
