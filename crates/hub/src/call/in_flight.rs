// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Counts calls, so that one account cannot starve the rest and the hub can wait for them all.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use hub_store::lock;
use tokio::sync::Notify;

use crate::base::Caller;

#[derive(Debug)]
pub(crate) struct InFlight {
    limit: usize,
    by_account: Mutex<HashMap<Arc<str>, usize>>,
    emptied: Notify,
}

#[derive(Debug)]
pub(crate) struct Permit<'a>(&'a InFlight, &'a Arc<str>);

impl InFlight {
    pub(crate) fn new(limit: usize) -> Self {
        Self { limit, by_account: Mutex::default(), emptied: Notify::new() }
    }

    /// `None` at the limit. A caller without a token has the process to itself, and so has none.
    pub(crate) fn enter<'a>(&'a self, caller: &'a Caller) -> Option<Permit<'a>> {
        let mut by_account = lock(&self.by_account);
        let count = by_account.get(&caller.account).copied().unwrap_or_default();
        if caller.token.is_some() && count >= self.limit {
            return None;
        }
        by_account.insert(caller.account.clone(), count + 1);
        Some(Permit(self, &caller.account))
    }

    /// Whether one more call of `account`, with a token, would be over the limit.
    pub(crate) fn is_full(&self, account: &str) -> bool {
        lock(&self.by_account).get(account).is_some_and(|count| *count >= self.limit)
    }

    pub(crate) async fn drained(&self) {
        loop {
            let emptied = self.emptied.notified();
            if lock(&self.by_account).is_empty() {
                return;
            }
            emptied.await;
        }
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        let mut by_account = lock(&self.0.by_account);
        match by_account.get_mut(self.1) {
            Some(count @ 2..) => *count -= 1,
            _ => drop(by_account.remove(self.1)),
        }
        if by_account.is_empty() {
            self.0.emptied.notify_waiters();
        }
    }
}
