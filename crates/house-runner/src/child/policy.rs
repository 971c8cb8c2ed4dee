// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! From a service's `sandbox` to what the kernel is told.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use house_tools::SandboxSettings;
use sandbox::Policy;

/// The policy for children that get `variables` on top of this process's `PATH` and `HOME`.
/// `settings` must have their defaults filled in. For Housekey's own crates only.
#[doc(hidden)]
pub fn sandbox_policy(
    settings: &SandboxSettings,
    variables: &BTreeMap<String, String>,
    hidden: Vec<PathBuf>,
) -> Policy {
    let variable =
        |name| variables.get(name).map(OsString::from).or_else(|| std::env::var_os(name));
    Policy {
        write: settings.writable().iter().map(PathBuf::from).collect(),
        read: settings.read.iter().map(PathBuf::from).collect(),
        search_path: variable("PATH").unwrap_or_default(),
        home: variable("HOME").map(PathBuf::from),
        hidden,
        network: settings.network,
        sockets: settings.sockets,
        ..Policy::default()
    }
}
