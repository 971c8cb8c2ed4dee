// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The one record of one call, from its arrival to its end.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use hub_api::{Outcome, Result};
use hub_store::{Allowance, AuditLog, Entry, StartedId};

use super::Shown;
use crate::base::{Caller, Shared};

/// Writes its record when dropped, so that a cancelled or panicking call leaves one too.
#[derive(Debug)]
pub(crate) struct Recorder<'a> {
    log: &'a AuditLog,
    open_records: &'a AtomicUsize,
    /// Filled in as the call goes on. Until it ends, its outcome is `cancelled`.
    pub(crate) entry: Entry,
    arrived: Instant,
    started: Option<StartedId>,
}

impl<'a> Recorder<'a> {
    /// Begins a record, unless so many are unwritten that the call must be refused.
    pub(crate) async fn open(shared: &'a Shared, caller: &Caller, tool: &str) -> Result<Self> {
        let log = &shared.log;
        log.make_room().await?;
        let entry = Entry {
            account: Some(caller.account.clone()),
            token: caller.token_id.clone(),
            ..Entry::new(tool, Outcome::Cancelled, shared.now())
        };
        let open_records = &shared.open_records;
        open_records.fetch_add(1, Ordering::Relaxed);
        Ok(Self { log, open_records, entry, arrived: Instant::now(), started: None })
    }

    pub(crate) fn set_arguments(&mut self, Shown { arguments, hidden }: Shown<String>) {
        (self.entry.arguments, self.entry.hidden) = (Some(arguments), hidden);
    }

    /// Puts the call on record before it runs. It must not run if this fails.
    pub(crate) async fn start(&mut self) -> Result<()> {
        let (entry, id) = self.start_entry();
        let is_alone = self.open_records.load(Ordering::Relaxed) == 1;
        self.log.record_start(entry, id, is_alone).await
    }

    /// The same, and takes a turn. Returns false, having recorded nothing, if none is left.
    pub(crate) async fn start_counted(&mut self, allowance: Allowance) -> Result<bool> {
        let (entry, id) = self.start_entry();
        self.log.record_counted_start(entry, id, allowance).await
    }

    fn start_entry(&mut self) -> (Entry, StartedId) {
        let id = self.started.insert(StartedId::default()).clone();
        let outcome =
            if self.entry.tool_use.is_some() { Outcome::Allowed } else { Outcome::Started };
        (Entry { outcome, ..self.entry.clone() }, id)
    }
}

impl Drop for Recorder<'_> {
    fn drop(&mut self) {
        self.open_records.fetch_sub(1, Ordering::Relaxed);
        let blank = Entry::new(self.entry.tool.clone(), Outcome::Cancelled, self.entry.time);
        let mut entry = std::mem::replace(&mut self.entry, blank);
        entry.duration_ms = Some(self.arrived.elapsed().as_millis().try_into().unwrap_or(u32::MAX));
        if std::thread::panicking() {
            entry.outcome = Outcome::Error;
        }
        let (account, outcome) = (entry.account.as_deref(), entry.outcome.as_str());
        tracing::info!(account, tool = &*entry.tool, outcome, ms = entry.duration_ms, "call");
        // What a client goes on to run is on record already, and its outcome comes later.
        if entry.outcome != Outcome::Allowed {
            self.log.record(entry, self.started.take());
        }
    }
}
