// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Keeps this process's snapshot as new as the store.

use std::sync::{Arc, Mutex};

use hub_api::Result;
use hub_store::lock;
use mcp_catalog::Change;

use super::Snapshot;
use crate::backends::Builder;
use crate::base::Shared;

/// The newest snapshot, and how to get a newer one.
#[derive(Debug)]
pub(crate) struct LiveState {
    shared: Arc<Shared>,
    builder: Arc<Builder>,
    snapshot: Mutex<Arc<Snapshot>>,
}

impl LiveState {
    pub(crate) fn load(shared: Arc<Shared>) -> Result<Self> {
        let builder = Arc::default();
        let snapshot = Snapshot::load(&shared, &builder, &Snapshot::default())?;
        Ok(Self { shared, builder, snapshot: Mutex::new(Arc::new(snapshot)) })
    }

    /// The state as it is now: a change that any process has committed is in it.
    pub(crate) fn snapshot(&self) -> Result<Arc<Snapshot>> {
        let snapshot = self.last_loaded();
        if self.shared.store.is_at(snapshot.epoch)? { Ok(snapshot) } else { self.reload() }
    }

    /// The newest snapshot that this process has, without a look at the store.
    pub(crate) fn last_loaded(&self) -> Arc<Snapshot> {
        lock(&self.snapshot).clone()
    }

    /// Like [`Self::snapshot`], but asks the database itself rather than the epoch file.
    pub(crate) fn reload(&self) -> Result<Arc<Snapshot>> {
        let mut current = lock(&self.snapshot);
        if self.shared.store.epoch()? == current.epoch {
            return Ok(current.clone());
        }
        let next = Arc::new(Snapshot::load(&self.shared, &self.builder, &current)?);
        // Dropped outside the lock, with the backends that only it holds.
        let _previous = std::mem::replace(&mut *current, next.clone());
        drop(current);

        for change in [Change::Tools, Change::Prompts, Change::Resources] {
            self.shared.changes.notify(&change);
        }
        Ok(next)
    }
}
