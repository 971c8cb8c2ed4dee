// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A program whose pipes the caller holds.

use std::fmt;
use std::process::Stdio;
use std::time::Duration;

use mcp_catalog::internal::with_causes;
use process_tree::ServerTree;
use tokio::process::{Child, ChildStdin, ChildStdout};

use super::{Program, describe_end, end_tree};
use crate::{Error, ErrorKind};

/// A [`Program`] that was started without a client. Dropping it ends all that it started.
pub struct Running {
    pub(super) name: String,
    pub(super) child: Child,
    pub(super) tree: ServerTree,
}

impl Program {
    /// Starts the program for a caller that relays its messages rather than being its client. Its
    /// stderr is always this process's.
    ///
    /// # Errors
    ///
    /// If it cannot be started.
    pub fn spawn(&self) -> Result<(Running, ChildStdin, ChildStdout), Error> {
        self.launch(Stdio::inherit())
    }

    pub(super) fn launch(
        &self,
        stderr: Stdio,
    ) -> Result<(Running, ChildStdin, ChildStdout), Error> {
        let name = self.path.to_string_lossy().into_owned();
        let cannot_start = |cause: &dyn fmt::Display| {
            Error::new(ErrorKind::Unreachable, format!("cannot start `{name}`: {cause}"))
        };
        // The system's own error would seem to say that the program is missing.
        if let Some(path) = self.current_dir.as_ref().filter(|path| !path.is_dir()) {
            return Err(cannot_start(&format!("there is no directory `{}`", path.display())));
        }
        let spawned = self.command(stderr).and_then(ServerTree::spawn);
        let (tree, mut child) = spawned.map_err(|error| cannot_start(&with_causes(&error)))?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (stdin, stdout) = pipes.ok_or_else(|| cannot_start(&"it has no pipes"))?;
        Ok((Running { name, child, tree }, stdin, stdout))
    }
}

impl Running {
    /// Waits until the program itself has exited.
    pub async fn exited(&mut self) {
        let _ = self.child.wait().await;
    }

    /// Ends the program and all that it started, and says how it ended. Drop its stdin first: it
    /// has `patience` to exit by itself, and as long again after SIGTERM.
    pub async fn end(mut self, patience: Duration) -> String {
        let status = end_tree(&mut self.child, self.tree, patience).await;
        describe_end(&self.name, status)
    }
}

impl fmt::Debug for Running {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Running").field(&self.name).finish()
    }
}
