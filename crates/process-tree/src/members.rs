// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Finds the processes of a session, and their descendants, in Linux's `/proc`.

use std::collections::BTreeMap;

use rustix::process::Pid;

use crate::mark::Mark;
use crate::stopped::stat_fields;

/// The living processes of a tree, as start times by process id. The start time tells a member from
/// a later process with the same id. With no `/proc` there are none.
#[derive(Debug, Default)]
pub(crate) struct Members(BTreeMap<i32, u64>);

struct Process {
    id: i32,
    parent: i32,
    session: i32,
    started: u64,
    is_marked: bool,
}

impl Members {
    /// Looks again, and says whether any member is new. A member is in `session`, bears `mark`,
    /// was a member before, or is the child of one.
    pub(crate) fn update(&mut self, session: Pid, mark: Mark) -> bool {
        let known = std::mem::take(&mut self.0);
        let is_known = |process: &Process| known.get(&process.id) == Some(&process.started);
        let mut others = living_processes(mark);
        let mut has_grown = false;
        loop {
            let count = others.len();
            others.retain(|process| {
                let is_member = process.session == session.as_raw_nonzero().get()
                    || process.is_marked
                    || is_known(process)
                    || self.0.contains_key(&process.parent);
                if is_member {
                    has_grown |= !is_known(process);
                    self.0.insert(process.id, process.started);
                }
                !is_member
            });
            if others.len() == count {
                return has_grown;
            }
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = Pid> {
        self.0.keys().filter_map(|&id| Pid::from_raw(id))
    }
}

fn living_processes(mark: Mark) -> Vec<Process> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let read = |entry: std::fs::DirEntry| {
        let id = entry.file_name().to_str()?.parse().ok()?;
        let fields = stat_fields(&entry.path())?;
        let mut fields = fields.split_whitespace();
        fields.next().filter(|&state| state != "Z")?;
        let parent = fields.next()?.parse().ok()?;
        let session = fields.nth(1)?.parse().ok()?;
        let started = fields.nth(15)?.parse().ok()?;
        Some(Process { id, parent, session, started, is_marked: mark.is_on(id) })
    };
    entries.filter_map(read).collect()
}
