// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Whether a server has been stopped by a signal, going by Linux's `/proc`.

use std::path::Path;

/// Whether the process `id`, or another of its group, is stopped, as by SIGSTOP. A server is often
/// the child of a launcher such as `npx`. With no `/proc`, none is.
pub fn is_stopped(id: u32) -> bool {
    let Some((_, group)) = state_and_group(&Path::new("/proc").join(id.to_string())) else {
        return false;
    };
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let mut processes = entries.filter_map(|entry| state_and_group(&entry.path()));
    processes.any(|found| found == ('T', group))
}

fn state_and_group(folder: &Path) -> Option<(char, u32)> {
    let fields = stat_fields(folder)?;
    let mut fields = fields.split_whitespace();
    Some((fields.next()?.parse().ok()?, fields.nth(1)?.parse().ok()?))
}

/// The fields of a process's `stat`, from its state on. See proc_pid_stat(5).
pub(crate) fn stat_fields(folder: &Path) -> Option<String> {
    let stat = std::fs::read(folder.join("stat")).ok()?;
    // The program's name comes first, in parentheses, and may hold anything.
    Some(str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?.to_owned())
}
