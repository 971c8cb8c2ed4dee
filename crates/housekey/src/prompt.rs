// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Asking the person at the terminal.

use std::io::{self, IsTerminal, Write};

use crate::failure::{Failure, Result};
use crate::signal;

/// Whether somebody can answer a question.
pub(crate) fn has_terminal() -> bool {
    io::stdin().is_terminal()
}

/// Asks on stderr, and returns the line that was typed: `None` at the end of input.
pub(crate) async fn ask(question: &str) -> Result<Option<String>> {
    let _ = write!(anstream::stderr(), "{question} ");
    let reading = tokio::task::spawn_blocking(|| io::stdin().lines().next().transpose());
    let line = signal::unless_stopped(reading).await;
    if !matches!(line, Ok(Ok(Ok(Some(_))))) {
        // Nobody pressed Enter, so the cursor is still on the question's line.
        let _ = writeln!(io::stderr());
    }
    let line = line?.map_err(Failure::new)?;
    line.map_err(|cause| Failure::new(format!("cannot read the answer: {cause}")))
}

/// Asks a question whose answer is no unless it is clearly yes.
pub(crate) async fn confirm(question: &str) -> Result<bool> {
    let answer = ask(&format!("{question} [y/N]")).await?.unwrap_or_default();
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

/// Like [`ask`], without showing what is typed.
#[cfg(unix)]
pub(crate) async fn ask_hidden(question: &str) -> Result<Option<String>> {
    use rustix::termios::{LocalModes, OptionalActions, tcgetattr, tcsetattr};

    let cannot = |cause| Failure::new(format!("cannot set up the terminal: {cause}"));
    let visible = tcgetattr(io::stdin()).map_err(cannot)?;
    let mut hidden = visible.clone();
    hidden.local_modes.remove(LocalModes::ECHO);
    hidden.local_modes.insert(LocalModes::ECHONL);
    tcsetattr(io::stdin(), OptionalActions::Now, &hidden).map_err(cannot)?;
    let answer = ask(question).await;
    tcsetattr(io::stdin(), OptionalActions::Now, &visible).map_err(cannot)?;
    answer
}

#[cfg(not(unix))]
pub(crate) async fn ask_hidden(_question: &str) -> Result<Option<String>> {
    Err(Failure::usage("typing cannot be hidden on this platform").help("pipe the value in"))
}
