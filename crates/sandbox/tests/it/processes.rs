// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Processes outside stay unread and unchanged.

use std::fs::File;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};

use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use sandbox::Sandbox;

use crate::{Lab, is_refused, run, works, works_or_is_noted};

/// A process that waits for the end of its input. Dropping it ends it.
struct Bystander(Child);

impl Bystander {
    fn start(lab: &Lab, sandbox: Option<&Sandbox>) -> Self {
        let mut command = lab.shell("read -r _");
        if let Some(sandbox) = sandbox {
            sandbox.confine(&mut command).unwrap();
        }
        Self(command.stdin(Stdio::piped()).spawn().unwrap())
    }

    /// Lets it end, and returns the signal that had ended it before.
    fn finish(&mut self) -> Option<i32> {
        self.0.wait().unwrap().signal()
    }
}

impl Drop for Bystander {
    fn drop(&mut self) {
        self.finish();
    }
}

#[test]
fn another_process_cannot_be_looked_into_even_in_the_same_sandbox() {
    let Some(lab) = Lab::with_program() else { return };
    let sandbox = lab.sandbox();
    for bystander in [Bystander::start(&lab, None), Bystander::start(&lab, Some(&sandbox))] {
        let attempt = |name| lab.attempt(name, bystander.0.id());
        for name in ["environ", "descriptor", "limit"] {
            is_refused(&sandbox, attempt(name));
            works(None, attempt(name));
        }
        // Yama forbids these between siblings, on many systems.
        for name in ["mem", "ptrace", "read-memory", "take-descriptor"] {
            is_refused(&sandbox, attempt(name));
            works_or_is_noted(attempt(name));
        }
    }
    works(Some(&sandbox), lab.attempt("own-limit", ""));
}

#[test]
fn another_process_cannot_be_signalled() {
    if sandbox::skips_test(sandbox::check_signals()) {
        return;
    }
    let Some(lab) = Lab::with_program() else { return };
    for name in ["kill", "kill-by-descriptor"] {
        let mut spared = Bystander::start(&lab, None);
        is_refused(&lab.sandbox(), lab.attempt(name, spared.0.id()));
        assert_eq!(spared.finish(), None);

        let mut killed = Bystander::start(&lab, None);
        works(None, lab.attempt(name, killed.0.id()));
        assert_eq!(killed.finish(), Some(libc::SIGKILL));
    }
    works(Some(&lab.sandbox()), lab.shell("sleep 60 & kill $!"));
}

#[test]
fn shared_memory_and_keyrings_are_out_of_reach() {
    let Some(lab) = Lab::with_program() else { return };
    is_refused(&lab.sandbox(), lab.attempt("keyring", ""));
    works_or_is_noted(lab.attempt("keyring", ""));

    let memory = works(None, lab.attempt("make-memory", ""));
    for name in ["attach-memory", "remove-memory"] {
        is_refused(&lab.sandbox(), lab.attempt(name, &memory));
        works(None, lab.attempt(name, &memory));
    }
}

#[test]
fn nothing_can_be_typed_into_a_terminal() {
    let Some(lab) = Lab::with_program() else { return };
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let master = openpt(flags).unwrap();
    unlockpt(&master).unwrap();
    let terminal = || File::from(ioctl_tiocgptpeer(&master, flags).unwrap());
    for name in ["type", "type-high-bits"] {
        let attempt = || {
            let mut command = lab.attempt(name, "");
            command.stdin(terminal());
            command
        };
        is_refused(&lab.sandbox(), attempt());
        // A kernel that has turned this off has another answer, so the refusal was the filter's.
        assert!(matches!(run(None, attempt()).status.code(), Some(0 | libc::EIO)));
    }

    let path = rustix::pty::ptsname(&master, Vec::new()).unwrap();
    let write = || lab.shell(&format!("echo x >{}", path.to_str().unwrap()));
    assert!(!run(Some(&lab.sandbox()), write()).status.success());
    works(None, write());
}

#[test]
fn privileges_are_given_up_for_good() {
    let Some(lab) = Lab::new() else { return };
    let status = works(Some(&lab.sandbox()), lab.shell("cat /proc/self/status"));
    let field = |name| status.lines().find_map(|line| line.strip_prefix(name)).unwrap().trim();
    assert_eq!(field("NoNewPrivs:"), "1");
    const DAC_OVERRIDE: u64 = 1 << 1;
    assert_eq!(u64::from_str_radix(field("CapPrm:"), 16).unwrap() & !DAC_OVERRIDE, 0);
}
