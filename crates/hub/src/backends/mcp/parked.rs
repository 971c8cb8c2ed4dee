// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Calls that a server holds open while a stateless client is away answering its question.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use hub_store::lock;
use mcp_catalog::Error;
use mcp_client::Asked;
use tokio::time::Instant;

use crate::base::{Clock, Config};

/// As long as the `requestState` that leads back to one.
const LIFETIME: Duration = Duration::from_mins(15);

pub(crate) struct ParkedCalls {
    by_ticket: Mutex<HashMap<String, Call>>,
    limit_per_account: usize,
    clock: Clock,
}

struct Call {
    asked: Box<Asked>,
    account: String,
    since: Instant,
}

impl ParkedCalls {
    pub(super) fn new(config: &Config) -> Self {
        Self {
            by_ticket: Mutex::default(),
            limit_per_account: config.max_calls_per_account,
            clock: config.clock.clone(),
        }
    }

    /// At the account's limit, its oldest call is given up.
    pub(super) fn park(&self, ticket: String, account: &str, asked: Box<Asked>) {
        let mut calls = lock(&self.by_ticket);
        let own = || calls.iter().filter(|(_, call)| call.account == account);
        if own().count() >= self.limit_per_account
            && let Some(oldest) =
                own().min_by_key(|(_, call)| call.since).map(|(key, _)| key.clone())
        {
            calls.remove(&oldest);
        }
        calls.insert(
            ticket,
            Call { asked, account: account.to_owned(), since: self.clock.instant() },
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

    pub(super) fn clear(&self) {
        lock(&self.by_ticket).clear();
    }
}
