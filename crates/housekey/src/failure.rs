// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! How a command fails: what it says, and its exit code.

use std::fmt::Display;
use std::process::ExitCode;

use authority::escape_lines;

use crate::output::{self, style};

pub(crate) type Result<T = (), E = Failure> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Exit {
    /// A plan has errors, or something was refused or went wrong.
    Failed = 1,
    /// The command line is wrong, or a file does not parse.
    Usage = 2,
    /// A signal ended the command. Shells report SIGINT so.
    Interrupted = 130,
    /// Nobody reads the output any more. Shells report SIGPIPE so.
    BrokenPipe = 141,
}

#[derive(Debug)]
pub(crate) struct Failure {
    exit: Exit,
    message: Option<String>,
    help: Option<String>,
}

impl Failure {
    /// The message is lowercase, has no final stop, and need not be escaped.
    pub(crate) fn new(message: impl Display) -> Self {
        Self { message: Some(message.to_string()), ..Exit::Failed.into() }
    }

    pub(crate) fn usage(message: impl Display) -> Self {
        Self { exit: Exit::Usage, ..Self::new(message) }
    }

    pub(crate) fn help(self, help: impl Display) -> Self {
        Self { help: Some(help.to_string()), ..self }
    }

    pub(crate) fn message(&self) -> &str {
        self.message.as_deref().unwrap_or_default()
    }

    pub(crate) fn report(self) -> ExitCode {
        if let Some(message) = &self.message {
            output::note(format!("{}: {}", style::bad("error"), escape_lines(message)));
        }
        if let Some(help) = &self.help {
            output::note(format!("  {} {}", style::accent("help:"), escape_lines(help)));
        }
        ExitCode::from(self.exit as u8)
    }
}

/// An error that was already printed; only the exit code remains.
impl From<Exit> for Failure {
    fn from(exit: Exit) -> Self {
        Self { exit, message: None, help: None }
    }
}

impl From<hub::Error> for Failure {
    fn from(error: hub::Error) -> Self {
        Self::new(error)
    }
}
