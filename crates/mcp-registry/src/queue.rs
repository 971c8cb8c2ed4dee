// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Which calls may run at the same time.
//!
//! Two fair semaphores decide it. Mutations and exclusive calls wait in line for the one permit of
//! `turn`. Each read takes one permit of `reads`, and an exclusive call that has the turn takes all
//! of them. So a read does not wait in line. It waits only for an exclusive call that has the turn.
//!
//! Each party has at most one call in that line. Its others wait behind that one, so parties take
//! turns.
//!
//! The calls that a call makes stand in a queue of its own: see [`Queue::inside`].

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio::task::coop::unconstrained;

/// More reads than memory could hold, and within tokio's limit on 32-bit targets.
const MAX_READS: u32 = 1 << 28;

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

/// Who wants to enter.
#[derive(Clone, Copy)]
pub(crate) enum Entrant<'a> {
    /// A call that has not started, with its party.
    New(Option<&'a Arc<str>>),
    /// A call that let others pass. It has started, so it is never turned away.
    Returning,
}

#[derive(Debug)]
pub(crate) struct Queue {
    reads: Arc<Semaphore>,
    turn: Arc<Semaphore>,
    waiting: Arc<Semaphore>,
    /// For each party with a call waiting, the one permit to stand in line.
    parties: Mutex<HashMap<Arc<str>, Weak<Semaphore>>>,
    /// How many waits for a client there are. Those calls have not ended, but hold no permit.
    pub(crate) asking: watch::Sender<usize>,
}

/// The right to run, until it is dropped.
#[derive(Debug)]
pub(crate) struct Permit {
    // Dropped in this order, so that waiting reads start before the next exclusive call asks.
    _reads: Option<OwnedSemaphorePermit>,
    _turn: Option<OwnedSemaphorePermit>,
}

impl Queue {
    /// A queue in which at most `limit` calls wait for their turn.
    pub(crate) fn new(limit: usize) -> Self {
        Self {
            reads: Arc::new(Semaphore::new(MAX_READS as usize)),
            turn: Arc::new(Semaphore::new(1)),
            waiting: Arc::new(Semaphore::new(limit.min(Semaphore::MAX_PERMITS))),
            parties: Mutex::default(),
            asking: watch::Sender::new(0),
        }
    }

    /// A queue for the calls that are made by one which runs in this queue with `access`.
    ///
    /// A mutation overlaps other callers' reads, so an exclusive call inside it must wait for those.
    pub(crate) fn inside(&self, access: Access) -> Self {
        let own = Self::new(Semaphore::MAX_PERMITS);
        if access == Access::Mutation { Self { reads: self.reads.clone(), ..own } } else { own }
    }

    /// The right to run, if a read or a mutation can have it without waiting.
    pub(crate) fn try_enter(&self, access: Access) -> Option<Permit> {
        let take_now = |semaphore: &Arc<Semaphore>| Arc::clone(semaphore).try_acquire_owned().ok();
        match access {
            Access::Read => Some(Permit { _reads: Some(take_now(&self.reads)?), _turn: None }),
            Access::Mutation => Some(Permit { _reads: None, _turn: Some(take_now(&self.turn)?) }),
            Access::Exclusive => None,
        }
    }

    /// Waits for the right to run; `None` if the line is full. The first poll fixes the place in
    /// line, and dropping the future gives it up.
    pub(crate) async fn enter(&self, access: Access, entrant: Entrant<'_>) -> Option<Permit> {
        if access == Access::Read {
            return Some(Permit { _reads: take(&self.reads, 1).await, _turn: None });
        }
        let turn = match Arc::clone(&self.turn).try_acquire_owned() {
            Ok(turn) => turn,
            Err(_) => {
                let (_waiting, party) = match entrant {
                    Entrant::New(party) => (Some(self.waiting.try_acquire().ok()?), party),
                    Entrant::Returning => (None, None),
                };
                let _in_line = match party {
                    Some(party) => take(&self.place_of(party), 1).await,
                    None => None,
                };
                take(&self.turn, 1).await?
            }
        };
        let reads =
            if access == Access::Exclusive { take(&self.reads, MAX_READS).await } else { None };
        Some(Permit { _reads: reads, _turn: Some(turn) })
    }

    fn place_of(&self, party: &Arc<str>) -> Arc<Semaphore> {
        let mut parties = self.parties.lock().unwrap_or_else(PoisonError::into_inner);
        parties.retain(|_, place| place.strong_count() > 0);
        parties.get(party).and_then(Weak::upgrade).unwrap_or_else(|| {
            let place = Arc::new(Semaphore::new(1));
            parties.insert(party.clone(), Arc::downgrade(&place));
            place
        })
    }

    /// Waits until every call that is running or in line has ended.
    pub(crate) async fn drained(&self) {
        loop {
            let alone = self.enter_last().await;
            if *self.asking.borrow() == 0 {
                return;
            }
            drop(alone);
            let _never_closed = self.asking.subscribe().wait_for(|count| *count == 0).await.is_ok();
        }
    }

    async fn enter_last(&self) -> Permit {
        let mut _turn = take(&self.turn, 1).await;
        // A party's later calls join the line only as its earlier ones leave it.
        while self.parties.lock().is_ok_and(|all| all.values().any(|it| it.strong_count() > 0)) {
            _turn = None;
            tokio::task::yield_now().await;
            _turn = take(&self.turn, 1).await;
        }
        Permit { _reads: take(&self.reads, MAX_READS).await, _turn }
    }
}

/// Never `None`, since nothing closes the semaphores.
async fn take(semaphore: &Arc<Semaphore>, permits: u32) -> Option<OwnedSemaphorePermit> {
    // A task that has spent its tokio budget would otherwise yield before it joins the line, and
    // a later call could pass it.
    unconstrained(Arc::clone(semaphore).acquire_many_owned(permits)).await.ok()
}
