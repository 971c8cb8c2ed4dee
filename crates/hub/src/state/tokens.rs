// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A token as a snapshot holds it.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use hub_api::{Time, Token};

/// How far a token's time of last use may be behind, in milliseconds.
const NOTE_USE_EVERY: u64 = 60_000;

/// A token, in a form that a request can share and need not copy.
#[derive(Debug)]
pub(crate) struct KnownToken {
    /// Look it up in a later snapshot to see whether it has been revoked.
    pub(crate) hash: Arc<str>,
    pub(crate) id: Arc<str>,
    pub(crate) about: Token,
    /// The last use that the store has been told of.
    noted_at: AtomicI64,
}

impl KnownToken {
    pub(super) fn new(hash: &str, about: Token) -> Self {
        let noted_at = AtomicI64::new(about.last_used_at.map_or(i64::MIN, Time::unix_millis));
        Self { hash: hash.into(), id: about.id.as_str().into(), about, noted_at }
    }

    /// Whether the store is to be told of a use at `now`. That is true once a minute at most.
    pub(crate) fn claim_note(&self, now: Time) -> bool {
        let (noted, now) = (self.noted_at.load(Ordering::Relaxed), now.unix_millis());
        noted.abs_diff(now) >= NOTE_USE_EVERY
            && self
                .noted_at
                .compare_exchange(noted, now, Ordering::Relaxed, Ordering::Relaxed)
                .is_ok()
    }
}
