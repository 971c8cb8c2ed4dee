// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The limit on open files that children get.

use std::sync::OnceLock;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

static FOR_CHILDREN: OnceLock<Rlimit> = OnceLock::new();

/// Has every later tree start with the host's present limit on open files. Call it before raising
/// the limit: a program that uses `select` breaks on a descriptor above 1,023.
pub fn keep_open_files_limit_for_children() {
    FOR_CHILDREN.get_or_init(|| getrlimit(Resource::Nofile));
}

/// It takes no lock and makes one system call, so it may run between fork and exec.
pub(crate) fn restore_limit() {
    if let Some(limit) = FOR_CHILDREN.get() {
        // A sandbox may refuse, and the child can run with the higher limit.
        let _ = setrlimit(Resource::Nofile, *limit);
    }
}
