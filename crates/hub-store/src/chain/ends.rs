// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The sealed note of where the chain begins, what retention has cut from it, and where it ends.
//!
//! Writing the note anew, pruning, or copying an entry would hide a fault. So each checks first, and
//! records what it finds.

use hub_api::{FAULT_FOUND, Fault, FaultKind, Outcome, Result, Time};
use ring::hmac;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::walk::Walk;
use super::{Columns, Link, Place};
use crate::Entry;
use crate::transaction::{Db, to_json};

/// How many faults one round of pruning records singly. The rest are recorded as one.
const FAULTS_RECORDED: usize = 10;

/// What the note says.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Ends {
    pub(super) began_at: Option<Time>,
    /// The entries up to this id were written before there was a chain.
    pub(super) last_unchained: i64,
    /// In the order of their ids. There are several if entries with a wrong time have stayed between them.
    pub(super) pruned: Vec<Pruned>,
    pub(super) pruned_before: Option<Time>,
    /// The newest entry when the note was written.
    pub(super) last_id: i64,
    pub(super) last_link: Link,
}

/// A run of entries that retention has deleted.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Pruned {
    pub(super) first: i64,
    pub(super) last: i64,
    /// The link of the last, from which the chain goes on.
    pub(super) link: Link,
}

impl Db<'_> {
    /// Begins the chain after the entries that are there now.
    pub(crate) fn begin_chain(&self) -> Result<()> {
        let last_unchained = self.last_place()?.id;
        self.put_ends(Ends { began_at: Some(self.now), last_unchained, ..Ends::default() })
    }

    /// Notes the newest entry, so that its loss would be found.
    pub(crate) fn note_end(&self) -> Result<()> {
        self.put_ends(self.checked_ends()?)
    }

    /// Deletes these entries, whose ids rise, and leaves the rest of the chain whole.
    pub(crate) fn cut_from_chain(&self, ids: &[i64], before: Time) -> Result<()> {
        let Some(&last) = ids.last() else { return Ok(()) };
        let old_ends = self.checked_ends()?;
        let mut ends = old_ends.clone();
        let mut walk = Walk::new(self.chain_keys, &old_ends);
        let (mut faults, mut first) = (Vec::new(), 1);
        self.each_entry(last, |entry| {
            let found = walk.visit(entry);
            if ids.binary_search(&entry.id).is_err() {
                first = entry.id.saturating_add(1);
                return;
            }
            found.into_iter().for_each(|fault| add_fault(&mut faults, fault));
            // An entry that was slipped in among the pruned ones is no part of the chain.
            if entry.id > 0 && old_ends.pruned_at(entry.id).is_none() {
                ends.pruned.retain(|run| run.last < first || run.first > entry.id);
                let link = entry.link.unwrap_or_default();
                ends.pruned.push(Pruned { first, last: entry.id, link });
            }
        })?;
        ends.pruned.sort_by_key(|run| run.first);
        ends.pruned_before = ends.pruned_before.max(Some(before));

        for id in ids {
            self.execute("DELETE FROM audit WHERE id = $1", [id])?;
        }
        let rest = faults.split_off(faults.len().min(FAULTS_RECORDED));
        faults.extend(rest.into_iter().reduce(|all, next| Fault { last: next.last, ..all }));
        faults.into_iter().try_for_each(|fault| self.record_fault(fault))?;
        self.put_ends(ends)
    }

    /// Records a fault unless the stored entry `id` fits its link. Call it before copying the entry,
    /// since the copy gets a good link whatever it holds.
    pub(crate) fn check_entry(&self, id: i64, columns: &Columns<'_>) -> Result<()> {
        let (link, id_before) = (self.link_of(id)?, id.saturating_sub(1));
        let follows = |previous: Link| link == Some(self.chain_keys.link(&previous, id, columns));
        if follows(self.link_of(id_before)?.unwrap_or_default()) {
            return Ok(());
        }
        let ends = self.checked_ends()?;
        if id <= ends.last_unchained
            || ends.pruned_at(id_before).is_some_and(|run| follows(run.link))
        {
            return Ok(());
        }
        self.record_fault(Fault { kind: FaultKind::Changed, first: id, last: id, found_at: None })
    }

    /// The note, as far as it can be read, and what is wrong with it or with the entry that it ends at.
    pub(super) fn ends(&self) -> Result<(Ends, Option<Fault>)> {
        let stored = self.first("SELECT ends, seal FROM chain", [], |row| {
            let text = row.get_ref(0)?.as_bytes().unwrap_or_default();
            let seal = row.get_ref(1)?.as_bytes().unwrap_or_default();
            let is_sealed = hmac::verify(&self.chain_keys.ends, text, seal).is_ok();
            Ok((serde_json::from_slice::<Ends>(text).unwrap_or_default(), is_sealed))
        })?;
        let (ends, is_sealed) = stored.unwrap_or_default();
        let fault = |kind, first, last| Some(Fault { kind, first, last, found_at: None });
        if !is_sealed {
            let newest = self.last_place()?.id;
            return Ok((ends, fault(FaultKind::Ends, newest, newest)));
        }
        if ends.last_id == 0 {
            return Ok((ends, None));
        }
        let fault = match self.link_of(ends.last_id)? {
            Some(link) if link == ends.last_link => None,
            Some(_) => fault(FaultKind::Changed, ends.last_id, ends.last_id),
            None => {
                let first = self.last_place()?.id.saturating_add(1).min(ends.last_id);
                fault(FaultKind::Missing, first, ends.last_id)
            }
        };
        Ok((ends, fault))
    }

    fn checked_ends(&self) -> Result<Ends> {
        let (ends, fault) = self.ends()?;
        let Some(fault) = fault else { return Ok(ends) };
        // The ids of a lost end are not given again. Whoever overlooks this fault would overlook those entries too.
        if fault.kind == FaultKind::Missing && self.last_place()?.id < ends.last_id {
            self.appended.set(Some(Place { id: ends.last_id, link: ends.last_link }));
        }
        self.record_fault(fault)?;
        Ok(ends)
    }

    fn record_fault(&self, fault: Fault) -> Result<()> {
        tracing::error!(kind = %fault.kind, fault.first, fault.last, "the audit trail has a fault");
        let entry = Entry::by_owner(FAULT_FOUND, Outcome::Error, self.now);
        self.insert_record(&Entry { arguments: Some(to_json(&fault)?), ..entry }).map(drop)
    }

    fn put_ends(&self, ends: Ends) -> Result<()> {
        let last = self.last_place()?;
        let text = to_json(&Ends { last_id: last.id, last_link: last.link, ..ends })?;
        let seal = hmac::sign(&self.chain_keys.ends, text.as_bytes());
        let sql = "INSERT INTO chain (id, ends, seal) VALUES (1, $1, $2)
                   ON CONFLICT (id) DO UPDATE SET ends = excluded.ends, seal = excluded.seal";
        self.execute(sql, params![text, seal.as_ref()]).map(drop)
    }
}

impl Ends {
    /// The run that the entry with this id was pruned in.
    pub(super) fn pruned_at(&self, id: i64) -> Option<&Pruned> {
        self.pruned.iter().find(|run| (run.first..=run.last).contains(&id))
    }
}

/// Adds a fault, as part of the last one if it repeats that or goes on from there.
pub(super) fn add_fault(faults: &mut Vec<Fault>, fault: Fault) {
    if let Some(last) = faults.last_mut()
        && (last.kind, last.first, last.last) == (fault.kind, fault.first, fault.last)
    {
        last.found_at = last.found_at.or(fault.found_at);
    } else if let Some(last) = faults.last_mut()
        && last.kind == fault.kind
        && (last.first..=last.last.saturating_add(1)).contains(&fault.first)
        && (last.found_at, fault.found_at) == (None, None)
    {
        last.last = last.last.max(fault.last);
    } else {
        faults.push(fault);
    }
}
