// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Keeps this process's snapshot as new as the store, and stops the backends that it has dropped.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::join_all;
use hub_api::Result;
use hub_store::lock;
use mcp_catalog::{Cancellation, Change};
use tokio::sync::watch;

use super::Snapshot;
use super::presence::Presence;
use crate::backends::Builder;
use crate::base::{Clock, Shared};

/// A token that expires changes nothing in the store, so it has to be looked for.
const EXPIRY_CHECK: Duration = Duration::from_secs(5);

/// The newest snapshot, and how to get a newer one.
#[derive(Debug)]
pub(crate) struct LiveState {
    pub(crate) presence: Presence,
    shared: Arc<Shared>,
    builder: Arc<Builder>,
    snapshot: Mutex<Arc<Snapshot>>,
    reloaded: watch::Sender<()>,
    /// One signal for each retired backend, raised when it has stopped.
    stopping: Mutex<Vec<Cancellation>>,
}

/// For whoever must act when a token stops working or a service is changed.
pub(crate) struct StateWatch {
    reloaded: watch::Receiver<()>,
    clock: Clock,
}

impl LiveState {
    pub(crate) fn load(shared: Arc<Shared>) -> Result<Self> {
        let builder = Arc::default();
        let snapshot = Snapshot::load(&shared, &builder, &Snapshot::default())?;
        Ok(Self {
            presence: Presence::new(&shared.config.data_dir),
            shared,
            builder,
            snapshot: Mutex::new(Arc::new(snapshot)),
            reloaded: watch::Sender::new(()),
            stopping: Mutex::default(),
        })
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

    /// Begins to watch for changes from now on.
    pub(crate) fn watch(&self) -> StateWatch {
        StateWatch { reloaded: self.reloaded.subscribe(), clock: self.shared.config.clock.clone() }
    }

    /// Like [`Self::snapshot`], but asks the database itself rather than the epoch file.
    pub(crate) fn reload(&self) -> Result<Arc<Snapshot>> {
        let mut current = lock(&self.snapshot);
        if self.shared.store.epoch()? == current.epoch {
            return Ok(current.clone());
        }
        let next = Arc::new(Snapshot::load(&self.shared, &self.builder, &current)?);
        let previous = std::mem::replace(&mut *current, next.clone());
        drop(current);

        // First, so that a tunnel's socket is closed with the true reason.
        self.reloaded.send_replace(());
        self.retire_backends(&previous, &next);
        if next.may_change_lists(&previous) {
            for change in [Change::Tools, Change::Prompts, Change::Resources] {
                self.shared.changes.notify(&change);
            }
        }
        Ok(next)
    }

    /// Stops every backend, and waits for those that are stopping already. No call is in flight.
    pub(crate) async fn stop_backends(&self) {
        let snapshot = self.last_loaded();
        join_all(snapshot.services.values().map(|service| service.stop())).await;
        let stopping = std::mem::take(&mut *lock(&self.stopping));
        for stopped in stopping {
            stopped.cancelled().await;
        }
    }

    fn retire_backends(&self, previous: &Snapshot, next: &Snapshot) {
        let mut stopping = lock(&self.stopping);
        for (slug, service) in &previous.services {
            stopping.extend(service.retire(next.services.get(slug)));
        }
        stopping.retain(|stopped| !stopped.is_cancelled());
    }
}

impl StateWatch {
    /// Ends when the state should be looked at again.
    pub(crate) async fn next(&mut self) {
        tokio::select! {
            Ok(()) = self.reloaded.changed() => {}
            () = self.clock.sleep(EXPIRY_CHECK) => {}
        }
    }
}
