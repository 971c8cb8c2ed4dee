// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

#![doc = include_str!("../README.md")]

mod denial;
mod error;
mod policy;
#[cfg_attr(
    not(all(
        target_os = "linux",
        target_endian = "little",
        any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "riscv64"),
    )),
    path = "elsewhere.rs"
)]
mod system;
mod toolchains;

use std::io::{self, Write};
use std::process::Command;
use std::sync::Arc;

pub use self::error::Error;
pub use self::policy::{ChangeablePaths, Origin, Policy};
pub use self::toolchains::Toolchains;

/// The first Landlock ABI that keeps a file from being truncated, and its Linux.
const FILES: (u32, &str) = (3, "6.2");
/// The first that keeps a process from signalling others.
const SIGNALS: (u32, &str) = (6, "6.12");

/// A policy that this kernel can enforce, with a private temporary folder. Clones share the folder,
/// which is removed when the last is dropped.
#[derive(Clone, Debug)]
pub struct Sandbox {
    policy: Arc<Policy>,
    has_network: bool,
    is_read_only: bool,
    temporary: Arc<system::TemporaryFolder>,
}

impl Sandbox {
    /// # Errors
    ///
    /// That of [`check_kernel`], or the first of [`Policy::problems`].
    pub fn new(policy: Policy) -> Result<Self, Error> {
        check_kernel()?;
        if let Some(problem) = policy.problems().into_iter().next() {
            return Err(problem);
        }
        let (has_network, temporary) = (policy.network, Arc::default());
        Ok(Self { policy: Arc::new(policy), has_network, is_read_only: false, temporary })
    }

    /// The same, with nothing writable but a temporary folder. That is a new one, so that these
    /// commands cannot change what the others are about to run.
    #[must_use]
    pub fn read_only(&self) -> Self {
        Self { is_read_only: true, temporary: Arc::default(), ..self.clone() }
    }

    /// The same, with IP sockets allowed.
    #[must_use]
    pub fn with_network(&self) -> Self {
        Self { has_network: true, ..self.clone() }
    }

    /// Has `command` confine itself when it starts, or else fail to start. The paths are looked
    /// up now, so a folder that is new counts. `TMPDIR`, `XDG_CACHE_HOME` and `npm_config_cache` lead
    /// into the temporary folder, unless they are set on `command` already.
    ///
    /// # Errors
    ///
    /// If the policy has come to have a problem, or the kernel refuses.
    pub fn confine(&self, command: &mut Command) -> Result<(), Error> {
        system::confine(self, command)
    }
}

/// Whether this kernel can confine a process.
///
/// # Errors
///
/// What it lacks.
pub fn check_kernel() -> Result<(), Error> {
    require(system::landlock_abi()?, FILES, "the sandbox")
}

/// Whether this kernel also keeps a confined process from signalling those outside.
///
/// # Errors
///
/// What it lacks.
pub fn check_signals() -> Result<(), Error> {
    require(system::landlock_abi()?, SIGNALS, "confining signals")
}

/// For tests: whether one must be skipped, given the check that it depends on. It says so on stderr.
///
/// # Panics
///
/// Instead of skipping, if `HOUSEKEY_REQUIRE_SANDBOX` is set.
pub fn skips_test(check: Result<(), Error>) -> bool {
    let Err(why) = check else { return false };
    assert!(std::env::var_os("HOUSEKEY_REQUIRE_SANDBOX").is_none(), "{why}");
    // The test harness would swallow `eprintln!`.
    let _ =
        writeln!(io::stderr(), "skipped {}: {why}", std::thread::current().name().unwrap_or(""));
    true
}

fn require(abi: u32, (needed, linux): (u32, &str), purpose: &str) -> Result<(), Error> {
    if abi >= needed {
        return Ok(());
    }
    Err(Error::Unavailable(format!(
        "{purpose} needs Landlock ABI {needed} (Linux {linux}), and this kernel has ABI {abi}"
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_old_abi_is_named_with_the_one_that_is_needed() {
        assert!(require(3, FILES, "it").is_ok() && require(6, SIGNALS, "it").is_ok());
        assert!(require(2, FILES, "it").is_err());
        assert_eq!(
            require(5, SIGNALS, "it").unwrap_err().to_string(),
            "it needs Landlock ABI 6 (Linux 6.12), and this kernel has ABI 5"
        );
    }
}
