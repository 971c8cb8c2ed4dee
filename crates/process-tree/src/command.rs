// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The tree of a child that runs to an end.
//!
//! A process group is not enough: `timeout`, a shell with job control and `setsid` all leave it.
//! On Linux the child therefore adopts its orphans, and its descendants are looked up in `/proc`.
//! Elsewhere only the group is ended.

use std::io;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, kill_process_group, test_kill_process_group};
use tokio::process::{Child, Command};
use tokio::time::{Instant, sleep};

use crate::keeper::Keeper;
use crate::mark::Mark;
use crate::members::Members;
use crate::{open_files, pid_of};

/// How long processes get to exit after each signal. After SIGTERM they may remove lock files.
const GRACE: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(20);
/// Each round stops the processes that were forked during the last one.
const MAX_FREEZE_ROUNDS: usize = 16;
/// When the host dies, Linux sends the child SIGTERM. The keeper's own SIGTERM would interrupt the
/// programs that the child then runs to clean up, so it waits this long.
const KEEPER_DELAY: Duration = Duration::from_millis(700);

/// A command and all that it starts. Dropping it kills them at once.
#[derive(Debug)]
pub struct CommandTree {
    /// The child, whose id is also that of its session and group. `None` once it is released.
    leader: Option<Pid>,
    mark: Mark,
    members: Members,
    keeper: Option<Keeper>,
}

impl CommandTree {
    /// Starts `command` in a new session. On Linux it gets SIGTERM when the calling thread ends.
    ///
    /// # Errors
    ///
    /// If it cannot be started.
    pub fn spawn(mut command: Command) -> io::Result<(Self, Child)> {
        let mark = Mark::new()?;
        #[expect(unsafe_code, reason = "the standard library has no safe way to start a session")]
        // SAFETY: `prepare_child` only makes system calls, which is allowed between fork and exec.
        unsafe {
            command.pre_exec(move || prepare_child(mark));
        }
        let child = command.spawn()?;
        let leader = pid_of(&child);
        // The keeper starts while the command does. The command runs already, so it is too late to fail.
        let keeper = Keeper::start(mark, leader, KEEPER_DELAY)
            .inspect_err(|error| {
                tracing::warn!("a command may outlive this process: cannot start /bin/sh: {error}");
            })
            .ok();
        Ok((Self { leader, mark, members: Members::default(), keeper }, child))
    }

    /// Lets whatever still runs go on, also after this process has ended.
    pub async fn release(mut self) {
        self.leader = None;
        if let Some(mut keeper) = self.keeper.take() {
            keeper.dismiss();
            keeper.exited().await;
        }
    }

    /// Asks every process to stop, kills those that do not, and waits until they are gone.
    pub async fn end(mut self) {
        for signal in [Signal::TERM, Signal::KILL] {
            self.send(signal);
            if self.is_gone_within(GRACE).await {
                break;
            }
        }
        self.release().await;
    }

    async fn is_gone_within(&mut self, limit: Duration) -> bool {
        let deadline = Instant::now() + limit;
        while Instant::now() < deadline {
            sleep(POLL).await;
            if !self.is_alive() {
                return true;
            }
        }
        false
    }

    fn is_alive(&mut self) -> bool {
        let Some(leader) = self.leader else { return false };
        if cfg!(target_os = "linux") {
            self.members.update(leader, self.mark);
            return !self.members.is_empty();
        }
        test_kill_process_group(leader).is_ok()
    }

    /// Stops the tree first, so that nothing forks or is orphaned between the search and the signal.
    fn send(&mut self, signal: Signal) {
        let Some(leader) = self.leader else { return };
        for _ in 0..MAX_FREEZE_ROUNDS {
            let has_grown = self.members.update(leader, self.mark);
            self.send_to_known(leader, Signal::STOP);
            if !has_grown {
                break;
            }
        }
        self.send_to_known(leader, signal);
        self.send_to_known(leader, Signal::CONT);
    }

    /// A failure means that the process has gone already, or has become another user's.
    fn send_to_known(&self, group: Pid, signal: Signal) {
        let _ = kill_process_group(group, signal);
        for id in self.members.ids() {
            let _ = kill_process(id, signal);
        }
    }
}

impl Drop for CommandTree {
    fn drop(&mut self) {
        self.send(Signal::KILL);
        if let Some(keeper) = &mut self.keeper {
            keeper.dismiss();
        }
    }
}

/// Runs in the child. Its own session also keeps it from prompting on the owner's terminal.
fn prepare_child(mark: Mark) -> io::Result<()> {
    rustix::process::setsid()?;
    mark.put_on_this_process();
    open_files::restore_limit();
    // A sandbox may refuse either, and the command can run without them.
    #[cfg(target_os = "linux")]
    {
        let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
        let _ = rustix::process::set_parent_process_death_signal(Some(Signal::TERM));
    }
    Ok(())
}
