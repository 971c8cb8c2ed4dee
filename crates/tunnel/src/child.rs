// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Passes a tunnel's messages to a stdio server as lines, and the server's lines back.

use std::time::Duration;

use mcp_client::Running;
use mcp_client::internal::{Noise, Turn, is_result};
use mcp_core::internal::{Line, Lines};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::mpsc;
use tokio::time::sleep;

/// How long the output of a server that has exited is still read: its own children may hold it open.
const READ_AFTER_EXIT: Duration = Duration::from_secs(1);

/// One run of the server.
pub(super) struct Child {
    pub(super) running: Running,
    /// Whether it has answered any request with a result.
    pub(super) has_served: bool,
}

impl Child {
    /// Passes messages on until the server ends. The error says that it wrote too long a line.
    pub(super) async fn relay(
        &mut self,
        (stdin, stdout): (ChildStdin, ChildStdout),
        incoming: mpsc::Receiver<String>,
        outgoing: mpsc::Sender<String>,
        max_message_bytes: usize,
    ) -> Result<(), String> {
        let Self { running, has_served } = self;
        let noise = Noise::default();
        let gone = async {
            tokio::select! {
                () = running.exited() => {}
                () = write_lines(stdin, incoming, &noise) => {}
            }
            sleep(READ_AFTER_EXIT).await;
        };
        tokio::select! {
            read = read_lines(stdout, outgoing, max_message_bytes, &noise, has_served) => read,
            () = gone => Ok(()),
        }
    }
}

async fn write_lines(mut stdin: ChildStdin, mut incoming: mpsc::Receiver<String>, noise: &Noise) {
    while let Some(mut message) = incoming.recv().await {
        // In JSON, a line break can only be white space.
        if message.contains('\n') {
            message = message.replace(['\r', '\n'], " ");
        }
        noise.note_sent(&message);
        message.push('\n');
        if stdin.write_all(message.as_bytes()).await.is_err() {
            return;
        }
    }
}

async fn read_lines(
    mut stdout: ChildStdout,
    outgoing: mpsc::Sender<String>,
    max_bytes: usize,
    noise: &Noise,
    has_served: &mut bool,
) -> Result<(), String> {
    let mut lines = Lines::new(max_bytes);
    let mut turn = Turn::default();
    let mut has_complained = false;
    while !lines.is_exhausted() {
        turn.spend(0).await;
        let line = match lines.next_line() {
            Some(Line::Whole(line)) => {
                String::from_utf8_lossy(noise.message_after_text(line).unwrap_or(line))
            }
            Some(Line::TooLong { .. }) => {
                return Err(format!("the server wrote a message of over {max_bytes} bytes"));
            }
            None => {
                // A stream that breaks has ended.
                let count = stdout.read(lines.space()).await.unwrap_or(0);
                lines.filled(count);
                continue;
            }
        };
        let message = line.trim_start_matches('\u{feff}').trim();
        if !message.starts_with(['{', '[']) {
            // The line itself may hold a secret.
            if !std::mem::replace(&mut has_complained, true) {
                tracing::debug!("skipping what the server prints that is not MCP");
            }
            continue;
        }
        *has_served = *has_served || is_result(message);
        if outgoing.send(message.to_owned()).await.is_err() {
            break;
        }
    }
    Ok(())
}
