// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The process's limit on open files, which each connection counts against.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// Kept for the store, for services and their pipes, and for tunnels.
const RESERVED: u64 = 1024;

/// Raises the soft limit as far as `connections` need. Returns how many of them fit.
pub(super) fn make_room_for(connections: usize) -> usize {
    process_tree::keep_open_files_limit_for_children();
    let wanted = (connections as u64).saturating_add(RESERVED);
    let Rlimit { current: Some(soft), maximum: hard } = getrlimit(Resource::Nofile) else {
        return connections;
    };
    let raised = wanted.min(hard.unwrap_or(u64::MAX)).max(soft);
    let limit = match setrlimit(Resource::Nofile, Rlimit { current: Some(raised), maximum: hard }) {
        Ok(()) => raised,
        Err(_) => soft,
    };
    let fitting = limit - RESERVED.min(limit / 2);
    connections.min(usize::try_from(fitting).unwrap_or(usize::MAX))
}
