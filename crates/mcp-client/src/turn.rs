// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Lets other tasks run while a server sends without pause.

/// The work after which other tasks run, in bytes read.
const BYTES_PER_TURN: usize = 16 << 10;
/// What it costs to handle a message however short, in the same unit.
const BYTES_PER_STEP: usize = 256;

/// Counts the work that a loop has done since other tasks last ran. The runtime's own budget
/// counts reads, and one read may hold thousands of lines.
#[derive(Debug, Default)]
pub struct Turn {
    spent: usize,
}

impl Turn {
    /// Counts one step that handled `bytes`, and gives way if the turn is over.
    pub async fn spend(&mut self, bytes: usize) {
        self.spent = self.spent.saturating_add(bytes).saturating_add(BYTES_PER_STEP);
        if self.spent >= BYTES_PER_TURN {
            self.spent = 0;
            tokio::task::yield_now().await;
        }
    }
}
