// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Ends a child and all that it started, even when this process is killed.
//!
//! No code of ours runs after SIGKILL, and Linux's parent-death signal misses grandchildren. So a
//! small shell leads the child's process group and waits on a pipe that only this process holds.
//! As long as it lives, the group's id cannot pass to a stranger.

use std::io;

use tokio::process::{Child, Command};

#[cfg(not(unix))]
pub(super) use self::other::Tree;
#[cfg(unix)]
pub(super) use self::unix::Tree;

#[cfg(unix)]
mod unix {
    use std::process::Stdio;

    use rustix::process::{Pid, Signal, kill_process_group};
    use tokio::io::AsyncWriteExt;

    use super::{Child, Command, io};

    const MARK_VARIABLE: &str = "MCP_CLIENT_TREE";

    /// A line on stdin means "kill now". The end of input means that the client is gone, and the
    /// tree first gets a moment to exit. `$1` is the mark of those who have left the group.
    const KEEPER: &str = r#"
trap '' HUP INT QUIT TERM TSTP TTIN TTOU
read -r _ || { kill -s TERM 0; sleep 0.3; }
for _ in 1 2 3 4 5 6 7 8; do
  marked=$(grep -lsF -e "${1:?}" /proc/[0-9]*/environ)
  [ -n "$marked" ] || break
  for path in $marked; do path=${path#/proc/}; kill -s KILL "${path%/environ}"; done
done
kill -s KILL 0
"#;

    pub(in crate::stdio) struct Tree {
        /// `None` on a system with no shell, where the child leads the group.
        keeper: Option<Child>,
        group: Option<Pid>,
    }

    impl Tree {
        pub(in crate::stdio) fn spawn(mut command: Command) -> io::Result<(Self, Child)> {
            let random = || getrandom::u64().map_err(|error| io::Error::other(error.to_string()));
            let mark = format!("{:016x}{:016x}", random()?, random()?);
            let keeper = match spawn_keeper(&format!("{MARK_VARIABLE}={mark}")) {
                Ok(keeper) => Some(keeper),
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    tracing::warn!("with no /bin/sh, a server may outlive this process");
                    None
                }
                Err(error) => return Err(error),
            };
            let pid = |child: &Child| Pid::from_raw(child.id()?.try_into().ok()?);
            let group = keeper.as_ref().and_then(pid);
            let child =
                command.env(MARK_VARIABLE, mark).process_group(Pid::as_raw(group)).spawn()?;
            Ok((Self { keeper, group: group.or_else(|| pid(&child)) }, child))
        }

        pub(in crate::stdio) fn terminate(&self) {
            self.signal(Signal::TERM);
        }

        pub(in crate::stdio) async fn kill(mut self) {
            let Some(mut keeper) = self.keeper.take() else { return };
            let is_told = match &mut keeper.stdin {
                Some(stdin) => stdin.write_all(b"\n").await.is_ok(),
                None => false,
            };
            if !is_told {
                self.signal(Signal::KILL);
            }
            self.group = None;
            let _ = keeper.wait().await;
        }

        fn signal(&self, signal: Signal) {
            // It fails only when the group is already gone.
            let _ = self.group.map(|group| kill_process_group(group, signal));
        }
    }

    impl Drop for Tree {
        fn drop(&mut self) {
            if self.keeper.is_none() {
                self.signal(Signal::KILL);
            }
        }
    }

    fn spawn_keeper(mark: &str) -> io::Result<Child> {
        Command::new("/bin/sh")
            .args(["-c", KEEPER, "mcp-client-keeper", mark])
            .env_clear()
            .env("PATH", "/usr/bin:/bin:/run/current-system/sw/bin")
            .current_dir("/")
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
    }
}

#[cfg(not(unix))]
mod other {
    use super::{Child, Command, io};

    /// Only the child itself is ended.
    pub(in crate::stdio) struct Tree;

    impl Tree {
        pub(in crate::stdio) fn spawn(mut command: Command) -> io::Result<(Self, Child)> {
            Ok((Self, command.kill_on_drop(true).spawn()?))
        }

        pub(in crate::stdio) fn terminate(&self) {}

        pub(in crate::stdio) async fn kill(self) {}
    }
}
