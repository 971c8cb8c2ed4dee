// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Writes records in batches, on a thread of its own.
//!
//! A finished call only joins a queue. A call that must be on record before it runs waits for the
//! next commit, which it shares with all others that wait.

use std::mem;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use tokio::sync::oneshot;

use super::Entry;
use crate::store::{Db, Link};
use crate::sync::lock;
use crate::{Error, Result, Time};

/// The least time between two commits that nobody waits for.
const LINGER: Duration = Duration::from_millis(5);
const RETRY: Duration = Duration::from_millis(500);
const PRUNE_EVERY: Duration = Duration::from_hours(1);

#[derive(Debug)]
pub(crate) struct Log {
    shared: Arc<Shared>,
    writer: Option<JoinHandle<()>>,
}

/// The id of a `started` record once it is written, and 0 until then.
#[derive(Clone, Debug, Default)]
pub(crate) struct Placeholder(Arc<AtomicI64>);

#[derive(Debug)]
struct Shared {
    queue: Mutex<Queue>,
    wake: Condvar,
    backlog_limit: usize,
    is_backed_up: AtomicBool,
    is_failing: AtomicBool,
}

#[derive(Debug, Default)]
struct Queue {
    writes: Vec<Write>,
    weight: usize,
    waiters: Vec<oneshot::Sender<Result<(), String>>>,
    is_closed: bool,
}

#[derive(Debug)]
enum Write {
    Start(Entry, Placeholder),
    Finish(Entry, Option<Placeholder>),
}

impl Log {
    pub(crate) fn start(link: Link, backlog_limit: usize) -> Result<Self> {
        let shared = Arc::new(Shared {
            queue: Mutex::default(),
            wake: Condvar::new(),
            backlog_limit,
            is_backed_up: AtomicBool::new(false),
            is_failing: AtomicBool::new(false),
        });
        let theirs = Arc::clone(&shared);
        let writer = std::thread::Builder::new().name("audit".into());
        let writer = writer.spawn(move || theirs.write_until_closed(link));
        let writer = writer.map_err(|error| Error::Store(error.to_string()))?;
        Ok(Self { shared, writer: Some(writer) })
    }

    /// Queues a final record, which takes the place of its call's `started` one.
    pub(crate) fn record(&self, entry: Entry, replaces: Option<Placeholder>) {
        let mut queue = lock(&self.shared.queue);
        let was_idle = queue.writes.is_empty();
        queue.weight += entry.weight();
        queue.writes.push(Write::Finish(entry, replaces));
        if queue.weight > self.shared.backlog_limit {
            self.shared.is_backed_up.store(true, Ordering::Relaxed);
        }
        drop(queue);
        if was_idle {
            self.shared.wake.notify_one();
        }
    }

    /// Returns once the record would survive the death of this process.
    pub(crate) async fn record_start(&self, entry: Entry, id: Placeholder) -> Result<()> {
        self.commit(Some(Write::Start(entry, id))).await
    }

    /// Returns once everything queued so far is in the store.
    pub(crate) async fn flush(&self) -> Result<()> {
        self.commit(None).await
    }

    /// Holds a call back while too many records are unwritten, and fails if they cannot be.
    pub(crate) async fn make_room(&self) -> Result<()> {
        if self.shared.is_backed_up.load(Ordering::Relaxed) { self.flush().await } else { Ok(()) }
    }

    /// Whether the last write failed.
    pub(crate) fn is_failing(&self) -> bool {
        self.shared.is_failing.load(Ordering::Relaxed)
    }

    async fn commit(&self, write: Option<Write>) -> Result<()> {
        let (done, committed) = oneshot::channel();
        {
            let mut queue = lock(&self.shared.queue);
            queue.writes.extend(write);
            queue.waiters.push(done);
        }
        self.shared.wake.notify_one();
        let stopped = |_| Err("the audit writer has stopped".to_owned());
        committed.await.unwrap_or_else(stopped).map_err(Error::Store)
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        lock(&self.shared.queue).is_closed = true;
        self.shared.wake.notify_one();
        if let Some(writer) = self.writer.take() {
            let _ = writer.join();
        }
    }
}

impl Shared {
    fn write_until_closed(&self, mut link: Link) {
        let mut not_before = Instant::now();
        let mut prune_at = Instant::now();
        loop {
            let mut batch = self.next_batch(not_before);
            let outcome = if batch.writes.is_empty() {
                Ok(())
            } else {
                link.write(|db| {
                    batch.writes.iter().try_for_each(|write| write.apply(db))?;
                    // After the inserts, so that the table is never empty and ids never restart.
                    if prune_at <= Instant::now() && !db.prune_records(Time::now())? {
                        prune_at = Instant::now() + PRUNE_EVERY;
                    }
                    Ok(())
                })
            };
            let outcome = outcome.map_err(|error| match error {
                Error::Store(cause) => cause,
                other => other.to_string(),
            });
            not_before = Instant::now() + if outcome.is_ok() { LINGER } else { RETRY };
            self.is_failing.store(outcome.is_err(), Ordering::Relaxed);
            match &outcome {
                Ok(()) => self.is_backed_up.store(false, Ordering::Relaxed),
                Err(cause) => {
                    tracing::error!(unwritten = batch.writes.len(), cause, "audit write failed");
                    self.put_back(mem::take(&mut batch.writes));
                }
            }
            for waiter in batch.waiters {
                let _ = waiter.send(outcome.clone());
            }
            if batch.is_closed {
                return;
            }
        }
    }

    fn next_batch(&self, not_before: Instant) -> Queue {
        let is_calm = |queue: &mut Queue| queue.waiters.is_empty() && !queue.is_closed;
        let queue = self
            .wake
            .wait_while(lock(&self.queue), |queue| queue.writes.is_empty() && is_calm(queue))
            .unwrap_or_else(PoisonError::into_inner);
        let linger = not_before.saturating_duration_since(Instant::now());
        let (mut queue, _) = self
            .wake
            .wait_timeout_while(queue, linger, is_calm)
            .unwrap_or_else(PoisonError::into_inner);
        mem::take(&mut *queue)
    }

    /// Keeps final records for another try. A call whose start was not recorded does not run.
    fn put_back(&self, mut writes: Vec<Write>) {
        let mut queue = lock(&self.queue);
        writes.retain(|write| match write {
            Write::Start(_, id) => {
                id.0.store(0, Ordering::Relaxed);
                false
            }
            Write::Finish(entry, _) => {
                queue.weight += entry.weight();
                true
            }
        });
        writes.append(&mut queue.writes);
        queue.writes = writes;
        self.is_backed_up.store(queue.weight > self.backlog_limit, Ordering::Relaxed);
    }
}

impl Write {
    fn apply(&self, db: &Db<'_>) -> Result<()> {
        match self {
            Self::Start(entry, id) => id.0.store(db.insert_record(entry)?, Ordering::Relaxed),
            // A new row rather than an update, so that whoever follows the ids sees the outcome.
            Self::Finish(entry, started) => {
                db.insert_record(entry)?;
                if let Some(id) = started {
                    db.delete_record(id.0.load(Ordering::Relaxed))?;
                }
            }
        }
        Ok(())
    }
}
