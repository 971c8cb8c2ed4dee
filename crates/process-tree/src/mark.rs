// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The number by which processes that have left their tree's process group are found.
//!
//! It is set as the soft limit on file locks. Linux has not enforced that limit since 2.4, but
//! passes it to every descendant and shows it in `/proc/PID/limits`. Unlike a variable, it survives
//! `env -i`, and leaves a command's environment as its owner declared it.

use std::io;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Mark(u64);

impl Mark {
    pub(crate) fn new() -> io::Result<Self> {
        let random = getrandom::u64().map_err(|error| io::Error::other(error.to_string()))?;
        // Always 19 digits, so that one mark is never part of another, and never "unlimited".
        Ok(Self((1 << 62) | (random >> 2)))
    }

    /// The mark as `/proc` shows it.
    pub(crate) fn text(self) -> String {
        self.0.to_string()
    }

    /// Whether the process with this id bears the mark.
    pub(crate) fn is_on(self, id: i32) -> bool {
        let limits = std::fs::read_to_string(format!("/proc/{id}/limits"));
        limits.is_ok_and(|limits| limits.contains(&self.text()))
    }

    /// Marks the calling process. It only makes system calls, so it may run between fork and exec.
    /// A sandbox may refuse them, and the child can run without a mark.
    pub(crate) fn put_on_this_process(self) {
        #[cfg(target_os = "linux")]
        {
            use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
            let maximum = getrlimit(Resource::Locks).maximum;
            let _ = setrlimit(Resource::Locks, Rlimit { current: Some(self.0), maximum });
        }
    }

    /// Removes the mark that `child` has inherited, if the host is itself part of a tree.
    pub(crate) fn remove_from(child: &tokio::process::Child) {
        #[cfg(target_os = "linux")]
        if let Some(id) = crate::pid_of(child) {
            use rustix::process::{Resource, Rlimit, getrlimit, prlimit};
            let maximum = getrlimit(Resource::Locks).maximum;
            let _ = prlimit(Some(id), Resource::Locks, Rlimit { current: maximum, maximum });
        }
        #[cfg(not(target_os = "linux"))]
        let _ = child;
    }
}
