// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Checking the whole trail.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use hub_api::request::VerifyTrail;
use hub_api::{FAULT_FOUND, Fault, GivenHead, Head, Result, Time, Verified};
use rusqlite::types::ValueRef;

use super::ends::add_fault;
use super::walk::{StoredEntry, Walk};
use super::{Ends, Link};
use crate::Store;
use crate::transaction::Db;

/// How many faults are listed. The rest are counted.
const FAULTS_LISTED: usize = 100;

impl Store {
    /// Checks every entry, in one view of the store, and changes nothing.
    pub async fn verify_trail(self: &Arc<Self>, request: VerifyTrail) -> Result<Verified> {
        self.scan(move |db| db.verify(&request)).await
    }
}

impl Db<'_> {
    fn verify(&self, request: &VerifyTrail) -> Result<Verified> {
        let (ends, fault_at_end) = self.ends()?;
        let mut report = Verified {
            began_at: ends.began_at,
            pruned_before: ends.pruned_before,
            last_pruned: ends.pruned.last().map(|run| run.last),
            given_head: request.head.as_ref().map(|head| among_pruned(&ends, head)),
            ..Verified::default()
        };
        let add = |report: &mut Verified, fault: Fault| {
            if request.after.is_none_or(|after| fault.last > after) {
                add_fault(&mut report.faults, fault);
                report.more_faults += u64::from(report.faults.len() > FAULTS_LISTED);
                report.faults.truncate(FAULTS_LISTED);
            }
        };

        let mut walk = Walk::new(self.chain_keys, &ends);
        let mut newest = None;
        self.each_entry(i64::MAX, |entry| {
            for fault in walk.visit(entry).into_iter().chain(recorded_fault(entry)) {
                add(&mut report, fault);
            }
            if (1..=ends.last_unchained).contains(&entry.id) {
                report.unchained += 1;
            } else {
                report.checked += 1;
            }
            let Some(link) = entry.link else { return };
            newest = Some((entry.id, link));
            if request.head.as_ref().is_some_and(|head| is_head(head, entry.id, &link)) {
                report.given_head = Some(GivenHead::Found);
            }
        })?;
        if let Some(fault) = fault_at_end {
            add(&mut report, fault);
        }
        report.head = newest.map(|(id, link)| Head { id, link: BASE64.encode(link) });
        report.intact = report.faults.is_empty() && report.given_head != Some(GivenHead::Absent);
        Ok(report)
    }
}

/// What can be said of a head unless its entry is still there.
fn among_pruned(ends: &Ends, head: &Head) -> GivenHead {
    match ends.pruned_at(head.id) {
        Some(run) if is_head(head, run.last, &run.link) => GivenHead::Found,
        Some(run) if head.id < run.last => GivenHead::Pruned,
        _ => GivenHead::Absent,
    }
}

fn is_head(head: &Head, id: i64, link: &Link) -> bool {
    head.id == id && head.link == BASE64.encode(link)
}

/// The fault that this entry is the record of. An agent's call of such a name has an account.
fn recorded_fault(entry: &StoredEntry<'_>) -> Option<Fault> {
    let [time, ValueRef::Null, _, tool, _, _, _, arguments, ..] = entry.columns else {
        return None;
    };
    if tool != FAULT_FOUND.into() {
        return None;
    }
    let fault = serde_json::from_str(arguments.as_str().ok()?).ok()?;
    Some(Fault { found_at: time.as_i64().ok().map(Time::from_unix_millis), ..fault })
}
