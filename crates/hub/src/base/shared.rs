// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The parts of a hub that its backends use too.

use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex};

use hub_api::{Result, Time};
use hub_store::{AuditLog, Store, lock};
use mcp_catalog::Changes;
use sandbox::ChangeablePaths;

use super::{Config, KnownSecrets};

/// What every part of one hub shares. It owns no backend, so a backend may hold it.
#[derive(Debug)]
pub(crate) struct Shared {
    pub(crate) config: Config,
    pub(crate) store: Arc<Store>,
    pub(crate) log: AuditLog,
    /// How many calls are under way.
    pub(crate) open_records: AtomicUsize,
    /// Told when anybody's list may have changed. `call::ListChanges` works out whose has.
    pub(crate) changes: Changes,
    /// What the sandboxes of the newest snapshot may change.
    pub(crate) changeable: ChangeablePaths,
    /// Those of the newest snapshot.
    secrets: Mutex<Arc<KnownSecrets>>,
}

impl Shared {
    /// Opens the store, creating or upgrading it if need be.
    pub(crate) fn open(config: Config) -> Result<Self> {
        let (folder, key_file) = match &config.stand_in_dir {
            Some(scratch) => (scratch, None),
            None => (&config.data_dir, config.key_file.as_deref()),
        };
        if !config.creates_store {
            Store::require(folder, key_file)?;
        }
        let clock = config.clock.clone();
        let store = Store::open(folder, key_file, config.store_wait, move || clock.now())?;
        let log = AuditLog::start(&store, config.max_audit_backlog_bytes)?;
        Ok(Self {
            config,
            store,
            log,
            open_records: AtomicUsize::new(0),
            changes: Changes::new(),
            changeable: ChangeablePaths::default(),
            secrets: Mutex::default(),
        })
    }

    /// The newest that this process has loaded. A call may itself have refreshed a token, so what
    /// comes back from a service is masked with these.
    pub(crate) fn secrets(&self) -> Arc<KnownSecrets> {
        lock(&self.secrets).clone()
    }

    pub(crate) fn set_secrets(&self, secrets: Arc<KnownSecrets>) {
        *lock(&self.secrets) = secrets;
    }

    pub(crate) fn now(&self) -> Time {
        self.config.clock.now()
    }
}
