// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Which calls may run at the same time.
//!
//! Two fair semaphores decide it. Mutations and exclusive calls line up for the one `turn`. Each
//! read takes one seat of the `floor`, and an exclusive call that has the turn takes every seat.
//! So reads pass the line, and stop only for an exclusive call at its head.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::coop::unconstrained;

/// More reads than memory could hold, and within tokio's limit on 32-bit targets.
const SEATS: u32 = 1 << 28;

/// What a call may overlap with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    /// Other reads, and one mutation.
    Read,
    /// Reads.
    Mutation,
    /// Nothing.
    Exclusive,
}

/// Its clones are the same queue.
#[derive(Clone, Debug)]
pub(crate) struct Queue {
    floor: Arc<Semaphore>,
    turn: Arc<Semaphore>,
    places: Arc<Semaphore>,
}

/// The right to run, until it is dropped.
#[derive(Debug)]
pub(crate) struct Slot {
    // Dropped in this order, so that waiting reads are seated before the next exclusive call asks.
    _seats: Option<OwnedSemaphorePermit>,
    _turn: Option<OwnedSemaphorePermit>,
}

impl Queue {
    /// A queue in which at most `limit` calls wait for their turn.
    pub(crate) fn new(limit: usize) -> Self {
        Self {
            floor: Arc::new(Semaphore::new(SEATS as usize)),
            turn: Arc::new(Semaphore::new(1)),
            places: Arc::new(Semaphore::new(limit.min(Semaphore::MAX_PERMITS))),
        }
    }

    /// The right to run, if a read or a mutation can have it without waiting.
    pub(crate) fn try_enter(&self, access: Access) -> Option<Slot> {
        let take_now = |semaphore: &Arc<Semaphore>| Arc::clone(semaphore).try_acquire_owned().ok();
        match access {
            Access::Read => Some(Slot { _seats: Some(take_now(&self.floor)?), _turn: None }),
            Access::Mutation => Some(Slot { _seats: None, _turn: Some(take_now(&self.turn)?) }),
            Access::Exclusive => None,
        }
    }

    /// Waits for the right to run; `None` if the line is full. The first poll fixes the place in
    /// line, and dropping the future gives it up.
    pub(crate) async fn enter(&self, access: Access) -> Option<Slot> {
        if access == Access::Read {
            return Some(Slot { _seats: take(&self.floor, 1).await, _turn: None });
        }
        let turn = match Arc::clone(&self.turn).try_acquire_owned() {
            Ok(turn) => turn,
            Err(_) => {
                let _place = self.places.try_acquire().ok()?;
                take(&self.turn, 1).await?
            }
        };
        let seats = if access == Access::Exclusive { take(&self.floor, SEATS).await } else { None };
        Some(Slot { _seats: seats, _turn: Some(turn) })
    }

    /// Waits until every call that is running or in line has ended.
    pub(crate) async fn drained(&self) {
        let _turn = take(&self.turn, 1).await;
        let _seats = take(&self.floor, SEATS).await;
    }
}

/// Never `None`, since nothing closes the semaphores.
async fn take(semaphore: &Arc<Semaphore>, permits: u32) -> Option<OwnedSemaphorePermit> {
    // A task that has spent its tokio budget would otherwise yield before it joins the line, and
    // a later call could pass it.
    unconstrained(Arc::clone(semaphore).acquire_many_owned(permits)).await.ok()
}
