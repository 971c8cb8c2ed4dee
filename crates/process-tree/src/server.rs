// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The tree of a child that runs until it is ended.

use std::io;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{Child, Command};

use crate::keeper::Keeper;
use crate::mark::Mark;
use crate::{open_files, pid_of};

/// Holds the mark too, for sandboxes in which the limit cannot be set or read.
const MARK_VARIABLE: &str = "MCP_CLIENT_TREE";

/// A server and all that it starts. Dropping it ends them, after a moment to exit.
#[derive(Debug)]
pub struct ServerTree {
    /// `None` on a system with no shell, where the child leads the group.
    keeper: Option<Keeper>,
    group: Option<Pid>,
}

impl ServerTree {
    /// Starts `command` in a new process group.
    ///
    /// # Errors
    ///
    /// If it cannot be started.
    pub fn spawn(mut command: Command) -> io::Result<(Self, Child)> {
        let mark = Mark::new()?;
        let keeper = match Keeper::start(mark, None, Duration::ZERO) {
            Ok(keeper) => Some(keeper),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                tracing::warn!("with no /bin/sh, a server may outlive this process");
                None
            }
            Err(error) => return Err(error),
        };
        let group = keeper.as_ref().and_then(Keeper::own_group);
        #[expect(unsafe_code, reason = "the standard library has no safe way to set a limit")]
        // SAFETY: the closure only makes system calls, which is allowed between fork and exec.
        unsafe {
            command.pre_exec(move || {
                mark.put_on_this_process();
                open_files::restore_limit();
                Ok(())
            });
        }
        command.env(MARK_VARIABLE, mark.text()).process_group(Pid::as_raw(group));
        let child = command.spawn()?;
        Ok((Self { keeper, group: group.or_else(|| pid_of(&child)) }, child))
    }

    /// Asks the process group to exit, with SIGTERM.
    pub fn terminate(&self) {
        self.signal_group(Signal::TERM);
    }

    /// Kills the process group and every process that bears the tree's mark.
    pub async fn kill(mut self) {
        // With no keeper, dropping kills the group.
        let Some(mut keeper) = self.keeper.take() else { return };
        if !keeper.order_kill().await {
            self.signal_group(Signal::KILL);
        }
        self.group = None;
        keeper.exited().await;
    }

    fn signal_group(&self, signal: Signal) {
        if let Some(group) = self.group {
            // It fails only when the group is already gone.
            let _ = kill_process_group(group, signal);
        }
    }
}

impl Drop for ServerTree {
    fn drop(&mut self) {
        if self.keeper.is_none() {
            self.signal_group(Signal::KILL);
        }
    }
}
