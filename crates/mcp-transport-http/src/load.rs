// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Counting what is in flight, to bound it and to wait for it.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::pin::pin;
use std::sync::{Arc, Mutex};

use mcp_core::{Caller, Session};
use tokio::sync::Notify;

use crate::budget::Reservation;
use crate::{Transport, lock};

/// The requests that are running.
pub(crate) struct Load<C> {
    state: Mutex<State<C>>,
    emptied: Notify,
}

struct State<C> {
    phase: Phase,
    running: usize,
    by_caller: BTreeMap<u64, usize>,
    /// The session of each request that has had to wait. Only those can be told to stop.
    waiting: BTreeMap<u64, Session<C>>,
    last_serial: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    Serving,
    /// Subscriptions end, and other requests run on.
    Draining,
    /// Everything is cancelled.
    Aborting,
}

/// Counts one request as running, until it is dropped.
pub(crate) struct Ticket<C> {
    load: Arc<Load<C>>,
    caller_hash: u64,
    serial: Option<u64>,
    pub(crate) is_over_limit: bool,
    body: Reservation,
}

impl<C: Caller> Load<C> {
    pub(crate) fn new() -> Arc<Self> {
        let (by_caller, waiting) = Default::default();
        let state = State { phase: Phase::Serving, running: 0, by_caller, waiting, last_serial: 0 };
        Arc::new(Self { state: Mutex::new(state), emptied: Notify::new() })
    }

    /// `None` once the endpoint is shutting down.
    pub(crate) fn admit(
        self: &Arc<Self>,
        caller_hash: u64,
        body: Reservation,
        limits: &Transport,
    ) -> Option<Ticket<C>> {
        let state = &mut *lock(&self.state);
        if state.phase != Phase::Serving {
            return None;
        }
        let callers = state.by_caller.entry(caller_hash).or_default();
        *callers += 1;
        state.running += 1;
        let is_over_limit =
            state.running > limits.max_in_flight || *callers > limits.max_in_flight_per_caller;
        Some(Ticket { load: self.clone(), caller_hash, serial: None, is_over_limit, body })
    }

    pub(crate) fn enter(&self, phase: Phase) {
        let mut state = lock(&self.state);
        state.phase = state.phase.max(phase);
        drop(state);
        for session in &self.waiting() {
            phase.apply(session);
        }
    }

    pub(crate) fn is_serving(&self) -> bool {
        lock(&self.state).phase == Phase::Serving
    }

    pub(crate) fn waiting(&self) -> Vec<Session<C>> {
        lock(&self.state).waiting.values().cloned().collect()
    }

    /// Waits until nothing runs. Call it after leaving [`Phase::Serving`].
    pub(crate) async fn drained(&self) {
        let emptied = pin!(self.emptied.notified());
        if lock(&self.state).running > 0 {
            emptied.await;
        }
    }
}

impl Phase {
    fn apply<C: Caller>(self, session: &Session<C>) {
        match self {
            Self::Serving => {}
            Self::Draining => session.close(),
            Self::Aborting => session.abort(),
        }
    }
}

impl<C: Caller> Ticket<C> {
    /// Counts `bytes` as part of the body.
    pub(crate) fn add_body_bytes(&mut self, bytes: usize) {
        self.is_over_limit |= bytes > 0 && !self.body.add(bytes);
    }

    /// Records the session of a request that has to wait, so that a shutdown can stop it. If a
    /// shutdown has begun already, it is stopped now.
    pub(crate) fn register_for_shutdown(&mut self, session: &Session<C>) {
        if self.serial.is_some() {
            return;
        }
        let mut state = lock(&self.load.state);
        state.last_serial += 1;
        let (serial, phase) = (*self.serial.insert(state.last_serial), state.phase);
        state.waiting.insert(serial, session.clone());
        drop(state);
        phase.apply(session);
    }
}

impl<C> Drop for Ticket<C> {
    fn drop(&mut self) {
        let mut state = lock(&self.load.state);
        let session = self.serial.and_then(|serial| state.waiting.remove(&serial));
        if let Entry::Occupied(mut count) = state.by_caller.entry(self.caller_hash) {
            *count.get_mut() -= 1;
            if *count.get() == 0 {
                count.remove();
            }
        }
        state.running -= 1;
        if state.running == 0 && state.phase != Phase::Serving {
            self.load.emptied.notify_waiters();
        }
        // The last handle on a session drops the host's values, which is no work for under a lock.
        drop((state, session));
    }
}
