// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Limits on the bytes that are kept in memory, in all and for each caller.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use mcp_core::Reply;
use mcp_core::internal::withhold;

use crate::lock;

/// A body or a reply of this size passes however full the server is. It may be a cancellation.
pub(crate) const ALWAYS_PASSES: usize = 16 << 10;

/// A limit on the bytes that all requests may keep in memory together.
#[derive(Debug)]
pub(crate) struct Budget {
    used: Mutex<Used>,
    limit: usize,
    /// A holder that has this much gets no more.
    share: usize,
}

#[derive(Debug, Default)]
struct Used {
    total: usize,
    by_holder: BTreeMap<u64, usize>,
}

/// A part of a [`Budget`], given back when it is dropped.
#[derive(Debug)]
pub(crate) struct Reservation {
    budget: Arc<Budget>,
    holder: u64,
    bytes: usize,
}

/// A reply that counts against a budget until its last byte is written or given up.
struct UnreadReply {
    json: Vec<u8>,
    _reservation: Reservation,
}

impl Budget {
    pub(crate) fn new(limit: usize, shares: usize) -> Arc<Self> {
        Arc::new(Self { used: Mutex::default(), limit, share: (limit / shares).max(1) })
    }

    pub(crate) fn open(self: &Arc<Self>, holder: u64) -> Reservation {
        Reservation { budget: self.clone(), holder, bytes: 0 }
    }

    /// The JSON of `reply`, or of an error in its place if too much is unread already.
    pub(crate) fn hold(self: &Arc<Self>, holder: u64, reply: Reply) -> Bytes {
        if reply.json().len() <= ALWAYS_PASSES {
            return reply.into_json().into();
        }
        let mut reservation = self.open(holder);
        // Its own size does not count, so that a reply of any size can be had alone.
        if !reservation.add(0) {
            return withhold(reply).into_json().into();
        }
        reservation.add(reply.json().len());
        Bytes::from_owner(UnreadReply { json: reply.into_json(), _reservation: reservation })
    }
}

impl Reservation {
    /// Adds `bytes`. Returns `false` if the total is now over the limit, or if the holder's other
    /// reservations already fill its share.
    pub(crate) fn add(&mut self, bytes: usize) -> bool {
        let used = &mut *lock(&self.budget.used);
        let held = used.by_holder.entry(self.holder).or_default();
        self.bytes += bytes;
        *held += bytes;
        used.total += bytes;
        used.total <= self.budget.limit && *held - self.bytes < self.budget.share
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let mut used = lock(&self.budget.used);
        used.total -= self.bytes;
        if let Entry::Occupied(mut held) = used.by_holder.entry(self.holder) {
            *held.get_mut() -= self.bytes;
            if *held.get() == 0 {
                held.remove();
            }
        }
    }
}

impl AsRef<[u8]> for UnreadReply {
    fn as_ref(&self) -> &[u8] {
        &self.json
    }
}
