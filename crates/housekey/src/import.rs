// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The parts of `init` that ask the user, start servers or write YAML. `client_config` has the rest.

mod existing;
mod file;
mod probe;

use client_config::{Entry, Import};

pub(crate) use self::existing::Existing;
pub(crate) use self::file::{HEAD, first_file};
pub(crate) use self::probe::probe_all;
use crate::failure::Result;
use crate::output::style;
use crate::prompt;

/// Asks for the values that `entry` needs and only the user knows, if there is a terminal.
pub(crate) async fn ask_for_inputs(import: &mut Import, entry: &Entry) -> Result {
    if !prompt::has_terminal() {
        return Ok(());
    }
    while let Some(question) = import.next_question(entry) {
        let text = format!("{} needs {} (Enter to skip):", entry.name, question.about);
        let answer = prompt::ask_hidden(&style::plain(text).to_string()).await?;
        import.answer(question, answer.unwrap_or_default());
    }
    Ok(())
}
