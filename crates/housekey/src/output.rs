// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Writing for people and for scripts. Results go to stdout, and all else to stderr.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use authority::escape_lines;
use serde::Serialize;
pub(crate) use wording::terminal::{detail, headed_table, style, table};

use crate::failure::{Exit, Failure, Result};

/// Prints styled text as whole lines. The styles are dropped where colour is not wanted.
pub(crate) fn print(text: &str) -> Result {
    write_lines(anstream::stdout().lock(), text)
}

/// Prints text that is not ours, such as a tool's output: escaped for a terminal, else unchanged.
pub(crate) fn verbatim(text: &str) -> Result {
    let stdout = io::stdout().lock();
    if stdout.is_terminal() {
        write_lines(stdout, &escape_lines(text))
    } else {
        write_lines(stdout, text)
    }
}

/// Prints one JSON value: indented on a terminal, else on one line.
pub(crate) fn json(value: &impl Serialize) -> Result {
    if !io::stdout().is_terminal() {
        return json_line(value);
    }
    verbatim(&serde_json::to_string_pretty(value).map_err(Failure::new)?)
}

/// Prints one JSON value on one line.
pub(crate) fn json_line(value: &impl Serialize) -> Result {
    let text = serde_json::to_string(value).map_err(Failure::new)?;
    write_lines(io::stdout().lock(), &escape_lines(&text))
}

/// Prints styled text on stderr. A failure to write is ignored.
pub(crate) fn note(text: impl Display) {
    let _ = write_lines(anstream::stderr().lock(), &text.to_string());
}

fn write_lines(mut stream: impl Write, text: &str) -> Result {
    let end = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    let written = write!(stream, "{text}{end}").and_then(|()| stream.flush());
    written.map_err(|cause| match cause.kind() {
        io::ErrorKind::BrokenPipe => Exit::BrokenPipe.into(),
        _ => Failure::new(format!("cannot write the output: {cause}")),
    })
}
