// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A child and everything that it starts.
//!
//! A process group is not enough: `timeout`, a shell with job control and `setsid` all leave it.
//! On Linux the child therefore adopts its orphans, and its descendants are looked up in `/proc`.
//! Elsewhere only the group is ended.

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, kill_process_group, test_kill_process_group};
use tokio::process::{Child, Command};
use tokio::time::{Instant, sleep};

/// Time to remove lock files and the like, and then time for the kernel.
const GRACE: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(20);
/// Each round stops the processes that were forked during the last one.
const MAX_FREEZE_ROUNDS: usize = 16;

/// Kills its processes when dropped, unless it was released.
pub(super) struct Tree {
    leader: Option<Pid>,
    /// Start times by process id. They tell a member from a later process with the same id.
    members: BTreeMap<i32, u64>,
}

struct Process {
    id: i32,
    parent: i32,
    session: i32,
    started: u64,
}

impl Tree {
    pub(super) fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        #[expect(unsafe_code, reason = "the standard library has no safe way to start a session")]
        // SAFETY: `detach` only makes system calls, which is allowed between fork and exec.
        unsafe {
            command.pre_exec(detach);
        }
        let child = command.spawn()?;
        let leader = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        Ok((child, Self { leader, members: BTreeMap::new() }))
    }

    /// Lets whatever still runs go on.
    pub(super) fn release(&mut self) {
        self.leader = None;
    }

    /// Asks every process to stop, kills those that do not, and waits until they are gone.
    pub(super) async fn end(&mut self) {
        for signal in [Signal::TERM, Signal::KILL] {
            self.send(signal);
            let deadline = Instant::now() + GRACE;
            while Instant::now() < deadline {
                sleep(POLL).await;
                if !self.is_alive() {
                    return self.release();
                }
            }
        }
        self.release();
    }

    fn is_alive(&mut self) -> bool {
        if cfg!(target_os = "linux") {
            self.find_members();
            return !self.members.is_empty();
        }
        self.leader.is_some_and(|leader| test_kill_process_group(leader).is_ok())
    }

    /// Stops the tree first, so that nothing forks or is orphaned between the search and the signal.
    fn send(&mut self, signal: Signal) {
        for _ in 0..MAX_FREEZE_ROUNDS {
            let has_grown = self.find_members();
            self.send_to_known(Signal::STOP);
            if !has_grown {
                break;
            }
        }
        self.send_to_known(signal);
        self.send_to_known(Signal::CONT);
    }

    /// A failure means that the process has gone already, or has become another user's.
    fn send_to_known(&self, signal: Signal) {
        let Some(leader) = self.leader else { return };
        let _ = kill_process_group(leader, signal);
        for id in self.members.keys().filter_map(|&id| Pid::from_raw(id)) {
            let _ = kill_process(id, signal);
        }
    }

    /// Brings `members` up to date, and says whether any is new.
    fn find_members(&mut self) -> bool {
        let Some(session) = self.leader.map(|leader| leader.as_raw_nonzero().get()) else {
            return false;
        };
        let known = std::mem::take(&mut self.members);
        let is_known = |process: &Process| known.get(&process.id) == Some(&process.started);
        let mut others = living_processes();
        let mut has_grown = false;
        loop {
            let count = others.len();
            others.retain(|process| {
                let is_member = process.session == session
                    || is_known(process)
                    || self.members.contains_key(&process.parent);
                if is_member {
                    has_grown |= !is_known(process);
                    self.members.insert(process.id, process.started);
                }
                !is_member
            });
            if others.len() == count {
                return has_grown;
            }
        }
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        self.send(Signal::KILL);
    }
}

/// Runs in the child. Its own session also keeps it from prompting on the owner's terminal.
fn detach() -> io::Result<()> {
    rustix::process::setsid()?;
    // A sandbox may refuse either, and the command can run without them.
    #[cfg(target_os = "linux")]
    {
        let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
        let _ = rustix::process::set_parent_process_death_signal(Some(Signal::TERM));
    }
    Ok(())
}

fn living_processes() -> Vec<Process> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let read = |entry: std::fs::DirEntry| {
        let id = entry.file_name().to_str()?.parse().ok()?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        // The program's name comes first, in parentheses, and may hold anything. See proc_pid_stat(5).
        let fields = str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?;
        let mut fields = fields.split_whitespace();
        fields.next().filter(|&state| state != "Z")?;
        let parent = fields.next()?.parse().ok()?;
        let session = fields.nth(1)?.parse().ok()?;
        Some(Process { id, parent, session, started: fields.nth(15)?.parse().ok()? })
    };
    entries.filter_map(read).collect()
}
