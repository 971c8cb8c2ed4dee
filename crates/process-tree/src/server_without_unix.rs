// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A server on a system that has no process groups.

use std::io;

use tokio::process::{Child, Command};

/// Stands for a server alone. The server is killed when its [`Child`] is dropped.
#[derive(Debug)]
pub struct ServerTree(());

impl ServerTree {
    /// Starts `command`.
    ///
    /// # Errors
    ///
    /// If it cannot be started.
    pub fn spawn(mut command: Command) -> io::Result<(Self, Child)> {
        Ok((Self(()), command.kill_on_drop(true).spawn()?))
    }

    /// Does nothing: there are no signals to send.
    pub fn terminate(&self) {}

    /// Does nothing: the caller kills the child itself.
    pub async fn kill(self) {}
}
