// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The shell that ends a tree when the host dies.
//!
//! No code of ours runs after SIGKILL, and Linux's parent-death signal misses grandchildren. So a
//! small shell waits on a pipe that only the host holds, and acts when the pipe closes.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::Pid;
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};

use crate::mark::Mark;
use crate::pid_of;

/// A line on stdin means "kill now". The end of input means that the host is gone, and the tree
/// first gets a moment to exit. The arguments are those of [`Keeper::start`].
const SCRIPT: &str = r#"
trap '' HUP INT QUIT TERM TSTP TTIN TTOU
mark=${1:?} group=${2:-$$} delay=$3
if ! read -r _; then
  [ "$delay" = 0 ] || sleep "$delay"
  kill -TERM "-$group"
  sleep 0.3
fi
for _ in 1 2 3 4 5 6 7 8; do
  marked=$(grep -lsF -e "$mark" /proc/[0-9]*/limits /proc/[0-9]*/environ)
  is_done=yes
  for path in $marked; do
    id=${path#/proc/}; id=${id%/*}
    read -r stat <"/proc/$id/stat" || continue
    kill -KILL "$id"
    case ${stat##*) } in Z*) ;; *) is_done=;; esac
  done
  [ -z "$is_done" ] || break
done
kill -KILL "-$group"
"#;

/// Dropping a keeper closes its pipe, so it ends the tree as if the host had died.
#[derive(Debug)]
pub(crate) struct Keeper(Child);

impl Keeper {
    /// Starts a keeper for the processes in `group` and those that bear `mark`. With no `group`,
    /// it is the one that the keeper leads. Once the host is gone, the keeper waits for `delay`.
    pub(crate) fn start(mark: Mark, group: Option<Pid>, delay: Duration) -> io::Result<Self> {
        let group = group.map(|group| group.as_raw_nonzero().to_string()).unwrap_or_default();
        let shell = Command::new("/bin/sh")
            .args(["-c", SCRIPT, "process-tree-keeper"])
            .args([mark.text(), group, delay.as_secs_f32().to_string()])
            .env_clear()
            .env("PATH", "/usr/bin:/bin:/run/current-system/sw/bin")
            .current_dir("/")
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        // Otherwise the keeper of an outer tree would kill this one before it has done its work.
        Mark::remove_from(&shell);
        Ok(Self(shell))
    }

    /// The process group that the keeper leads. While it lives, the id cannot pass to a stranger.
    pub(crate) fn own_group(&self) -> Option<Pid> {
        pid_of(&self.0)
    }

    /// Tells the keeper to kill the tree now. Returns `false` if the keeper is gone.
    pub(crate) async fn order_kill(&mut self) -> bool {
        match &mut self.0.stdin {
            Some(stdin) => stdin.write_all(b"\n").await.is_ok(),
            None => false,
        }
    }

    /// Kills the keeper, so that it does nothing to the tree.
    pub(crate) fn dismiss(&mut self) {
        // It fails only when the keeper is already gone.
        let _ = self.0.start_kill();
    }

    /// Waits until the keeper has exited, after an order or a dismissal.
    pub(crate) async fn exited(mut self) {
        let _ = self.0.wait().await;
    }
}
