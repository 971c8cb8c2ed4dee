// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A signal that work should stop, for any async runtime.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Waker};

/// A flag that is raised once, to poll or to await. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Arc<Signal>);

#[derive(Debug, Default)]
struct Signal {
    raised: AtomicBool,
    next_waiter: AtomicU64,
    waiters: Mutex<BTreeMap<u64, Waker>>,
}

impl Cancellation {
    /// A flag that is not raised.
    pub fn new() -> Self {
        Self::default()
    }

    /// Raises the flag and wakes all who wait for it.
    pub fn cancel(&self) {
        self.0.raised.store(true, Ordering::Release);
        let waiters = std::mem::take(&mut *self.0.waiters());
        waiters.into_values().for_each(Waker::wake);
    }

    /// Whether the flag is raised.
    pub fn is_cancelled(&self) -> bool {
        self.0.raised.load(Ordering::Acquire)
    }

    /// Waits until the flag is raised.
    pub async fn cancelled(&self) {
        let waiter = Waiter(&self.0, self.0.next_waiter.fetch_add(1, Ordering::Relaxed));
        poll_fn(|task| {
            // Checked under the lock, so that `cancel` cannot slip in before the waker is stored.
            let mut waiters = self.0.waiters();
            if self.is_cancelled() {
                return Poll::Ready(());
            }
            waiters.insert(waiter.1, task.waker().clone());
            Poll::Pending
        })
        .await;
    }

    /// Runs `work`, or drops it and returns `None` once the flag is raised.
    pub async fn unless_cancelled<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let (mut work, mut cancelled) = (pin!(work), pin!(self.cancelled()));
        poll_fn(|task| {
            if !self.is_cancelled()
                && let Poll::Ready(output) = work.as_mut().poll(task)
            {
                return Poll::Ready(Some(output));
            }
            cancelled.as_mut().poll(task).map(|()| None)
        })
        .await
    }
}

impl Signal {
    fn waiters(&self) -> MutexGuard<'_, BTreeMap<u64, Waker>> {
        self.waiters.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Takes a waker out again when its wait is given up.
struct Waiter<'a>(&'a Signal, u64);

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        self.0.waiters().remove(&self.1);
    }
}
