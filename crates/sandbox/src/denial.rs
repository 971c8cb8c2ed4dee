// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Telling a model that a failure may be the sandbox's doing.
//!
//! The kernel does not tell the parent what it has refused, so this goes by what was printed.

use std::path::PathBuf;

use crate::Sandbox;

/// What programs print for the errors that the sandbox gives, in lower case.
const REFUSALS: &[&str] = &[
    "permission denied",
    "operation not permitted",
    "invalid cross-device link",
    "bad system call",
];
/// The names of those errors. In lower case they are parts of words, such as `fileAccess`.
const ERROR_NAMES: &[&str] = &["EACCES", "EPERM"];
/// What they print when they get no socket, if they do not pass the error on.
const NO_NETWORK: &[&str] = &[
    "could not resolve",
    "couldn't resolve",
    "failure in name resolution",
    "name or service not known",
    "eai_again",
    "could not connect to server",
    "couldn't connect to server",
];

impl Sandbox {
    /// What the sandbox allows, if `printed` looks as if it has refused something.
    pub fn explain(&self, printed: &str) -> Option<String> {
        let names_error = ERROR_NAMES.iter().any(|name| printed.contains(name));
        let printed = printed.to_ascii_lowercase();
        let has_any = |signs: &[&str]| signs.iter().any(|sign| printed.contains(sign));
        let is_offline = !self.has_network && has_any(NO_NETWORK);
        if !(names_error || has_any(REFUSALS) || is_offline) {
            return None;
        }
        let listed = |paths: &[PathBuf]| -> String {
            paths.iter().map(|path| format!("`{}`, ", path.display())).collect()
        };
        let (write, read) = (listed(&self.policy.write), listed(&self.policy.read));
        let (write, read) =
            if self.is_read_only { (String::new(), write + &read) } else { (write, read) };
        let sockets = match (self.has_network, self.policy.sockets) {
            (false, false) => " It has no network, not even to localhost, and no Unix sockets.",
            (false, true) => " It has no network, not even to localhost.",
            (true, false) => " It has no Unix sockets.",
            (true, true) => "",
        };
        Some(format!(
            "This ran in a sandbox, which may be the cause. It can write only in: {write}$TMPDIR. \
             It can also read: {read}the system's folders, those on PATH.{sockets} Only the owner \
             can widen the sandbox."
        ))
    }
}
