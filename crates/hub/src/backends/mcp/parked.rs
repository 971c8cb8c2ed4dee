// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Calls that a server holds open while a stateless client is away answering its question.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hub_store::lock;
use mcp_catalog::Error;
use mcp_client::Asked;
use tokio::task::AbortHandle;
use tokio::time::Instant;

use crate::backend::Permission;
use crate::base::{Clock, Config};

/// As long as the `requestState` that leads back to one.
const LIFETIME: Duration = Duration::from_mins(15);

/// How often a request that waits for its client is judged again.
const CHECK_EVERY: Duration = Duration::from_millis(500);

pub(crate) struct ParkedCalls {
    by_ticket: Arc<Mutex<HashMap<String, Call>>>,
    limit_per_account: usize,
    clock: Clock,
}

struct Call {
    asked: Box<Asked>,
    account: String,
    since: Instant,
    _watching: AbortOnDrop,
}

struct AbortOnDrop(AbortHandle);

impl ParkedCalls {
    pub(super) fn new(config: &Config) -> Self {
        Self {
            by_ticket: Arc::default(),
            limit_per_account: config.max_calls_per_account,
            clock: config.clock.clone(),
        }
    }

    /// The call is given up when its `permission` goes. At the account's limit, its oldest is.
    pub(super) fn park(
        &self,
        ticket: String,
        account: &str,
        asked: Box<Asked>,
        permission: Arc<dyn Permission>,
    ) {
        let mut calls = lock(&self.by_ticket);
        let own = || calls.iter().filter(|(_, call)| call.account == account);
        if own().count() >= self.limit_per_account
            && let Some(oldest) =
                own().min_by_key(|(_, call)| call.since).map(|(key, _)| key.clone())
        {
            calls.remove(&oldest);
        }
        let (all, own_ticket) = (Arc::downgrade(&self.by_ticket), ticket.clone());
        let watching = tokio::spawn(async move {
            withdrawn(permission.as_ref()).await;
            if let Some(all) = all.upgrade() {
                lock(&all).remove(&own_ticket);
            }
        });
        let (account, since) = (account.to_owned(), self.clock.instant());
        calls.insert(
            ticket,
            Call { asked, account, since, _watching: AbortOnDrop(watching.abort_handle()) },
        );
    }

    /// A ticket works once.
    pub(super) fn resume(&self, ticket: &str) -> Result<Box<Asked>, Error> {
        let call = lock(&self.by_ticket).remove(ticket).ok_or_else(|| {
            Error::invalid_params("the call that `requestState` continues has ended")
        })?;
        Ok(call.asked)
    }

    pub(super) fn expire(&self) {
        lock(&self.by_ticket).retain(|_, call| self.clock.since(call.since) < LIFETIME);
    }

    pub(super) fn is_empty(&self) -> bool {
        lock(&self.by_ticket).is_empty()
    }

    pub(super) fn clear(&self) {
        lock(&self.by_ticket).clear();
    }
}

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// Ends once `permission` no longer stands.
pub(super) async fn withdrawn(permission: &dyn Permission) {
    loop {
        tokio::time::sleep(CHECK_EVERY).await;
        if !permission.still_stands(None).await {
            return;
        }
    }
}
