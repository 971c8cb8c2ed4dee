// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The parts of a hub that its backends use too.

use std::sync::Arc;

use hub_api::{Result, Time};
use hub_store::{AuditLog, Store};
use mcp_catalog::Changes;

use super::Config;

/// What every part of one hub shares. It owns no backend, so a backend may hold it.
#[derive(Debug)]
pub(crate) struct Shared {
    pub(crate) config: Config,
    pub(crate) store: Arc<Store>,
    pub(crate) log: AuditLog,
    /// Told when anybody's list may have changed. `call::ListChanges` works out whose has.
    pub(crate) changes: Changes,
}

impl Shared {
    /// Opens the store, creating or upgrading it if need be.
    pub(crate) fn open(config: Config) -> Result<Self> {
        let key_file = config.key_file.as_deref();
        let clock = config.clock.clone();
        let store =
            Store::open(&config.data_dir, key_file, config.store_wait, move || clock.now())?;
        let log = AuditLog::start(&store, config.max_audit_backlog_bytes)?;
        Ok(Self { config, store, log, changes: Changes::new() })
    }

    pub(crate) fn now(&self) -> Time {
        self.config.clock.now()
    }
}
