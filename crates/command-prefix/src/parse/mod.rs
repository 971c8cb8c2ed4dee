// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Parsers for the literal subset of each shell.
//!
//! They list what they accept and refuse the rest. A full grammar would have to be right about
//! every construct in order to find the commands inside it; these need only stop at its first
//! character. Neither recurses, and neither reads a character more than a few times.

mod bash;
mod bash_word;
mod cursor;
mod powershell;
mod powershell_word;
pub(crate) mod sketch;
pub(crate) mod spell;

use crate::{Command, Condition, Pipeline, Redirect, Refusal, Shell, Stream};
use cursor::Cursor;

const MERGE_ERRORS: Redirect = Redirect::Merge { from: Stream::Error, into: Stream::Output };
const DISCARD_BOTH: [Redirect; 2] =
    [Redirect::Discard(Stream::Output), Redirect::Discard(Stream::Error)];

/// The shells agree on how commands are joined, and differ in what a command is.
pub(crate) fn pipelines(shell: Shell, line: &str) -> Result<Vec<Pipeline>, Refusal> {
    let mut cursor = Cursor::new(line);
    refuse_control_characters(shell, cursor)?;
    let mut pipelines = Vec::new();
    let mut commands = Vec::new();
    let mut condition = Condition::Always;
    loop {
        let mut command = match shell {
            Shell::Bash => bash::command(&mut cursor)?,
            Shell::PowerShell => powershell::command(&mut cursor)?,
        };
        if command == Command::default() {
            let is_awaited = condition != Condition::Always || !commands.is_empty();
            match cursor.peek() {
                Some('\n') => cursor.skip(1),
                None if !is_awaited => break,
                _ => return Err(cursor.refuse("a missing command")),
            }
            continue;
        }
        if command.words.is_empty() {
            return Err(cursor.refuse("an assignment or redirection without a command"));
        }
        let next = if cursor.eat("&&") {
            Some(Condition::AfterSuccess)
        } else if cursor.eat("||") {
            Some(Condition::AfterFailure)
        } else if shell == Shell::Bash && cursor.eat("|&") {
            command.redirects.push(MERGE_ERRORS);
            None
        } else if cursor.eat("|") {
            None
        } else if cursor.eat(";") || cursor.eat("\n") || cursor.peek().is_none() {
            Some(Condition::Always)
        } else {
            return Err(cursor.refuse("a background job"));
        };
        commands.push(command);
        if let Some(next) = next {
            pipelines.push(Pipeline { condition, commands: std::mem::take(&mut commands) });
            condition = next;
        }
    }
    if pipelines.is_empty() { Err(Refusal::Empty) } else { Ok(pipelines) }
}

/// Shells, terminals and people disagree about these, wherever they stand.
fn refuse_control_characters(shell: Shell, mut cursor: Cursor<'_>) -> Result<(), Refusal> {
    loop {
        cursor.take_while(|c| !c.is_control() || c == '\n' || c == '\t');
        if cursor.peek().is_none() {
            return Ok(());
        }
        if !(shell == Shell::PowerShell && cursor.eat("\r\n")) {
            return Err(cursor.refuse("a control character"));
        }
    }
}
