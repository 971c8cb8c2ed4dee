// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The one record of one call, from its arrival to its end.

use std::sync::Arc;
use std::time::Instant;

use hub_api::{Outcome, Result};
use hub_store::{AuditLog, Entry, StartedId};

use super::Shown;
use crate::base::Shared;

/// Writes its record when dropped, so that a cancelled or panicking call leaves one too.
#[derive(Debug)]
pub(crate) struct Recorder<'a> {
    log: &'a AuditLog,
    /// Filled in as the call goes on. Until it ends, its outcome is `cancelled`.
    pub(crate) entry: Entry,
    arrived: Instant,
    started: Option<StartedId>,
}

impl<'a> Recorder<'a> {
    /// Begins a record, unless so many are unwritten that the call must be refused.
    pub(crate) async fn open(shared: &'a Shared, account: &Arc<str>, tool: &str) -> Result<Self> {
        let log = &shared.log;
        log.make_room().await?;
        let entry = Entry {
            account: Some(account.clone()),
            ..Entry::new(tool, Outcome::Cancelled, shared.now())
        };
        Ok(Self { log, entry, arrived: Instant::now(), started: None })
    }

    pub(crate) fn set_arguments(&mut self, Shown { arguments, hidden }: Shown<String>) {
        (self.entry.arguments, self.entry.hidden) = (Some(arguments), hidden);
    }

    /// Puts the call on record before it runs. It must not run if this fails.
    pub(crate) async fn start(&mut self) -> Result<()> {
        let id = self.started.insert(StartedId::default()).clone();
        self.log.record_start(Entry { outcome: Outcome::Started, ..self.entry.clone() }, id).await
    }
}

impl Drop for Recorder<'_> {
    fn drop(&mut self) {
        let blank = Entry::new(self.entry.tool.clone(), Outcome::Cancelled, self.entry.time);
        let mut entry = std::mem::replace(&mut self.entry, blank);
        entry.duration_ms = Some(self.arrived.elapsed().as_millis().try_into().unwrap_or(u32::MAX));
        if std::thread::panicking() {
            entry.outcome = Outcome::Error;
        }
        let (account, outcome) = (entry.account.as_deref(), entry.outcome.as_str());
        tracing::info!(account, tool = &*entry.tool, outcome, ms = entry.duration_ms, "call");
        self.log.record(entry, self.started.take());
    }
}
