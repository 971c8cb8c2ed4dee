// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Following the chain from entry to entry.

use hub_api::{Fault, FaultKind, Result};

use super::{ChainKeys, Columns, Ends, Link, columns, read_columns, read_link};
use crate::transaction::Db;

/// An entry as the store has it now.
pub(super) struct StoredEntry<'a> {
    pub(super) id: i64,
    pub(super) link: Option<Link>,
    pub(super) columns: Columns<'a>,
}

/// A check that is shown the entries in the order of their ids.
pub(super) struct Walk<'a> {
    keys: &'a ChainKeys,
    ends: &'a Ends,
    next_id: i64,
    /// Unknown after a hole. The entry there cannot be checked.
    previous: Option<Link>,
}

impl Db<'_> {
    /// Shows `visit` each entry up to the id `last`, oldest first.
    pub(super) fn each_entry(
        &self,
        last: i64,
        mut visit: impl FnMut(&StoredEntry<'_>),
    ) -> Result<()> {
        let sql =
            concat!("SELECT id, link, ", columns!(), " FROM audit WHERE id <= $1 ORDER BY id");
        self.all(sql, [last], |row| {
            let (id, link) = (row.get(0)?, read_link(row.get_ref(1)?));
            visit(&StoredEntry { id, link, columns: read_columns(row, 2)? });
            Ok(())
        })
        .map(drop)
    }
}

impl<'a> Walk<'a> {
    pub(super) fn new(keys: &'a ChainKeys, ends: &'a Ends) -> Self {
        Self { keys, ends, next_id: 1, previous: Some(Link::default()) }
    }

    /// What is missing before this entry, and what is wrong with it.
    pub(super) fn visit(&mut self, entry: &StoredEntry<'_>) -> Vec<Fault> {
        let fault = |kind| Fault { kind, first: entry.id, last: entry.id, found_at: None };
        if entry.id < 1 || self.ends.pruned_at(entry.id).is_some() {
            return vec![fault(FaultKind::Added)];
        }
        let mut faults = self.move_to(entry.id);
        if entry.id <= self.ends.last_unchained {
            // Its id can have been given again only after the whole chain was deleted.
            faults.extend(entry.link.map(|_| fault(FaultKind::Added)));
        } else {
            let fits =
                |previous| entry.link == Some(self.keys.link(&previous, entry.id, &entry.columns));
            if entry.link.is_none() || !self.previous.is_none_or(fits) {
                faults.push(fault(FaultKind::Changed));
            }
        }
        self.next_id = entry.id.saturating_add(1);
        self.previous = Some(entry.link.unwrap_or_default());
        faults
    }

    /// Passes over the ids before `id`, and returns the holes among them that retention did not make.
    fn move_to(&mut self, id: i64) -> Vec<Fault> {
        let mut holes = Vec::new();
        while self.next_id < id {
            if let Some(run) = self.ends.pruned_at(self.next_id) {
                (self.next_id, self.previous) = (run.last.saturating_add(1), Some(run.link));
                continue;
            }
            let starts = self.ends.pruned.iter().map(|run| run.first);
            let end = starts.filter(|first| *first > self.next_id).fold(id, i64::min);
            let first = self.next_id.max(self.ends.last_unchained.saturating_add(1));
            if first < end {
                holes.push(Fault {
                    kind: FaultKind::Missing,
                    first,
                    last: end - 1,
                    found_at: None,
                });
                self.previous = None;
            }
            self.next_id = end;
        }
        holes
    }
}
