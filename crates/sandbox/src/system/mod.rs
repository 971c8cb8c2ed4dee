// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Confining a process on Linux.

mod filter;
mod kernel;
mod places;
mod ruleset;
mod temporary;

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

use landlock::{RulesetCreated, RulesetStatus};
use rustix::thread::{CapabilitySet, CapabilitySets, capabilities, set_capabilities};
use seccompiler::BpfProgramRef;

pub(crate) use self::kernel::landlock_abi;
pub(crate) use self::temporary::TemporaryFolder;
use crate::{Error, Policy, Sandbox};

pub(crate) fn problems(policy: &Policy) -> Vec<Error> {
    places::open(policy).into_iter().filter_map(Result::err).collect()
}

pub(crate) fn confine(sandbox: &Sandbox, command: &mut Command) -> Result<(), Error> {
    let places = places::open(&sandbox.policy).into_iter().collect::<Result<Vec<_>, _>>()?;
    let (temporary_path, temporary) = sandbox.temporary.open()?;
    let ruleset = ruleset::create(sandbox, places, temporary)
        .map_err(|error| Error::Unavailable(format!("Landlock has refused the rules: {error}")))?;
    let filter = filter::compile(sandbox.has_network, sandbox.policy.sockets)
        .map_err(|error| Error::Unavailable(format!("cannot build the seccomp filter: {error}")))?;

    // Some programs, such as Go and npm, stop if they cannot write their cache in the home folder.
    let caches = [("XDG_CACHE_HOME", ".cache"), ("npm_config_cache", ".npm")];
    let caches = caches.map(|(name, folder)| (name, temporary_path.join(folder)));
    for (name, path) in caches.into_iter().chain([("TMPDIR", temporary_path)]) {
        if !command.get_envs().any(|(set, _)| set == name) {
            command.env(name, path);
        }
    }
    // Each child takes it from its own copy of this memory.
    let mut ruleset = Some(ruleset);
    #[expect(unsafe_code, reason = "the standard library has no safe way to act before `exec`")]
    // SAFETY: `enter` neither allocates nor locks. It only makes system calls, which is allowed
    // between fork and exec.
    unsafe {
        command.pre_exec(move || enter(ruleset.take(), &filter));
    }
    Ok(())
}

/// Runs in the child. After any error the command is not executed.
fn enter(ruleset: Option<RulesetCreated>, filter: BpfProgramRef<'_>) -> io::Result<()> {
    kernel::close_others_on_exec()?;
    drop_capabilities()?;
    // This also sets `no_new_privs`, so `exec` does not give root its capabilities back.
    let status = ruleset.ok_or(io::ErrorKind::InvalidInput)?.restrict_self();
    if status.map_err(|_| io::Error::last_os_error())?.ruleset == RulesetStatus::NotEnforced {
        return Err(io::ErrorKind::Unsupported.into());
    }
    seccompiler::apply_filter(filter).map_err(|_| io::Error::last_os_error())
}

/// Several capabilities get past Landlock: with `CAP_PERFMON`, for one, a process reads any other's
/// environment. The one that stays lets root in a container work in a project that another user owns.
fn drop_capabilities() -> io::Result<()> {
    let kept = capabilities(None)?.effective & CapabilitySet::DAC_OVERRIDE;
    let inheritable = CapabilitySet::empty();
    Ok(set_capabilities(None, CapabilitySets { effective: kept, permitted: kept, inheritable })?)
}
