// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Tests on the real kernel. Each attempt is aimed at something that the test has set up, and is
//! also made unconfined, to show that only the sandbox stops it.

#![cfg(target_os = "linux")]
#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod files;
mod policy;
mod processes;
mod sockets;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use sandbox::{Policy, Sandbox};
use tempfile::TempDir;

const CANARY: &str = "the canary sings";

/// A folder with `root`, which is writable; `shared`, which is readable; and `outside`. The last two
/// each hold a file `canary`.
struct Lab(TempDir);

impl Lab {
    /// `None` if the test must be skipped.
    fn new() -> Option<Self> {
        if sandbox::skips_test(sandbox::check_kernel()) {
            return None;
        }
        let lab = Self(tempfile::tempdir().unwrap());
        for folder in ["root", "shared", "outside"] {
            fs::create_dir(lab.path(folder)).unwrap();
        }
        for file in ["shared/canary", "outside/canary"] {
            fs::write(lab.path(file), CANARY).unwrap();
        }
        Some(lab)
    }

    /// With the program that [`Self::attempt`] runs.
    fn with_program() -> Option<Self> {
        let lab = Self::new()?;
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/attempt.c");
        let built =
            Command::new("cc").arg(source).arg("-o").arg(lab.path("shared/attempt")).output();
        assert!(built.as_ref().unwrap().status.success(), "{built:?}");
        Some(lab)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    fn policy(&self) -> Policy {
        let (write, read) = (vec![self.path("root")], vec![self.path("shared")]);
        Policy { write, read, ..Policy::default() }
    }

    fn sandbox(&self) -> Sandbox {
        Sandbox::new(self.policy()).unwrap()
    }

    fn shell(&self, script: &str) -> Command {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script]).current_dir(self.path("root")).env("LC_ALL", "C");
        command
    }

    fn attempt(&self, name: &str, target: impl ToString) -> Command {
        let mut command = Command::new(self.path("shared/attempt"));
        command.args([name, &target.to_string()]).current_dir(self.path("root"));
        command
    }
}

fn run(sandbox: Option<&Sandbox>, mut command: Command) -> Output {
    if let Some(sandbox) = sandbox {
        sandbox.confine(&mut command).unwrap();
    }
    command.output().unwrap()
}

/// Returns what it printed.
#[track_caller]
fn works(sandbox: Option<&Sandbox>, command: Command) -> String {
    let shown = format!("{command:?}");
    let output = run(sandbox, command);
    assert!(output.status.success(), "{shown}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// For a command of [`Lab::attempt`].
#[track_caller]
fn is_refused(sandbox: &Sandbox, command: Command) {
    let shown = format!("{command:?}");
    let status = run(Some(sandbox), command).status;
    assert!(matches!(status.code(), Some(libc::EACCES | libc::EPERM)), "{shown}: {status}");
}

/// For what a system may itself lack or forbid. Where it does, the refusal proves little.
fn works_or_is_noted(command: Command) -> bool {
    let shown = format!("{:?}", Vec::from_iter(command.get_args()));
    let status = run(None, command).status;
    if !status.success() {
        eprintln!("this system refuses {shown} with no sandbox too: {status}");
    }
    status.success()
}
