// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Writes records in batches.
//!
//! A finished call only joins a queue, which a thread empties every few milliseconds. A call that
//! must be on record before it runs has the queue committed on the runtime, for all that wait with
//! it, since that takes less time than waking the thread. Whatever may be slow is left to the
//! thread: waiting for another process, checkpoints and pruning.

use std::mem;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use hub_api::{Error, Outcome, Result, Time};
use rusqlite::{Connection, TransactionBehavior};
use tokio::sync::oneshot;
use tokio::time::timeout;

use crate::identity::Identity;
use crate::transaction::{Context, Db, transact};
use crate::{Allowance, Entry, Store, lock, schema};

/// The least time between two commits that nobody waits for.
const LINGER: Duration = Duration::from_millis(5);
/// How many times in a row the thread leaves the queue to callers that commit it anyway.
const ROUNDS_LEFT_TO_CALLERS: u32 = 10;
const RETRY: Duration = Duration::from_millis(500);
/// However short the wait for the lock is set, a commit itself may take this long.
const SHORTEST_WAIT: Duration = Duration::from_secs(2);
/// About 8 MiB.
const LONG_LOG_PAGES: i64 = 2000;
const PRUNE_EVERY: Duration = Duration::from_hours(1);

/// The writer of the records of calls. Dropping it writes what is left.
#[derive(Debug)]
pub struct AuditLog {
    shared: Arc<Shared>,
    writer: Option<JoinHandle<()>>,
}

/// The id of a `started` record once it is written, and 0 until then or if it never is.
#[derive(Clone, Debug, Default)]
pub struct StartedId(Arc<AtomicI64>);

#[derive(Debug)]
struct Shared {
    queue: Mutex<Queue>,
    /// The connection for callers. The thread holds it too while it writes, which keeps batches in
    /// their order.
    for_callers: Mutex<Connection>,
    context: Arc<Context>,
    identity: Arc<Identity>,
    /// How long the thread waits for another process's lock.
    lock_wait: Duration,
    wake: Condvar,
    backlog_limit: usize,
    is_backed_up: AtomicBool,
    is_failing: AtomicBool,
}

#[derive(Debug, Default)]
struct Queue {
    batch: Batch,
    /// Whether the thread sleeps until it is woken, rather than until its next round.
    is_parked: bool,
    is_urgent: bool,
    /// Whether a caller has seen to the queue since the thread last looked.
    was_taken_by_caller: bool,
    is_closed: bool,
}

#[derive(Debug, Default)]
struct Batch {
    writes: Vec<Write>,
    weight: usize,
    waiters: Vec<oneshot::Sender<Result<(), String>>>,
}

#[derive(Debug)]
enum Write {
    Start(Entry, StartedId, Option<Allowance>),
    Finish(Entry, Option<StartedId>),
}

impl AuditLog {
    /// Starts the thread. Calls are held back while over `backlog_limit` bytes are unwritten.
    pub fn start(store: &Store, backlog_limit: usize) -> Result<Self> {
        let for_callers = store.connect()?;
        schema::never_block(&for_callers)?;
        let shared = Arc::new(Shared {
            queue: Mutex::default(),
            for_callers: Mutex::new(for_callers),
            context: store.context.clone(),
            identity: store.identity.clone(),
            lock_wait: store.wait,
            wake: Condvar::new(),
            backlog_limit,
            is_backed_up: AtomicBool::new(false),
            is_failing: AtomicBool::new(false),
        });
        let (theirs, connect) = (Arc::clone(&shared), store.connector());
        let writer = std::thread::Builder::new().name("audit".into());
        let writer = writer.spawn(move || theirs.write_until_closed(connect));
        let writer = writer.map_err(|error| Error::Store(error.to_string()))?;
        Ok(Self { shared, writer: Some(writer) })
    }

    /// Queues a final record. It is shown in place of its call's `started` one, which stays.
    pub fn record(&self, entry: Entry, finishes: Option<StartedId>) {
        let mut queue = lock(&self.shared.queue);
        queue.batch.weight += entry.weight();
        queue.batch.writes.push(Write::Finish(entry, finishes));
        if queue.batch.weight > self.shared.backlog_limit {
            self.shared.is_backed_up.store(true, Ordering::Relaxed);
        }
        if queue.is_parked {
            self.shared.unpark(queue);
        }
    }

    /// Returns once the record would survive the death of this process. A call that `is_alone` in the
    /// process does not wait for others to share the commit.
    pub async fn record_start(&self, entry: Entry, id: StartedId, is_alone: bool) -> Result<()> {
        self.commit(Write::Start(entry, id, None), is_alone).await
    }

    /// Like [`Self::record_start`], and takes a turn in the same transaction. If `allowance` has none
    /// left, nothing is written and this returns false.
    pub async fn record_counted_start(
        &self,
        entry: Entry,
        id: StartedId,
        allowance: Allowance,
    ) -> Result<bool> {
        self.commit(Write::Start(entry, id.clone(), Some(allowance)), false).await?;
        Ok(id.0.load(Ordering::Relaxed) != 0)
    }

    async fn commit(&self, write: Write, is_alone: bool) -> Result<()> {
        let (committed, is_first) = self.join(Some(write));
        if is_first && is_alone {
            self.shared.write_soon();
        } else if is_first {
            // A task, so that the requests that are ready come this far first and share the commit.
            // Yielding would not do: a transport may poll this future again at once.
            let shared = Arc::clone(&self.shared);
            tokio::spawn(async move { shared.write_soon() });
        }
        // The thread may be in the middle of a wait for the lock, which this one must not add to.
        let too_late = |_| Err(Error::Store("the database is locked".to_owned()));
        let longest_wait = self.shared.lock_wait.max(SHORTEST_WAIT);
        timeout(longest_wait, await_commit(committed)).await.unwrap_or_else(too_late)
    }

    /// Returns once everything queued so far is in the store.
    pub async fn flush(&self) -> Result<()> {
        let (committed, _) = self.join(None);
        self.shared.write_now();
        await_commit(committed).await
    }

    /// Holds a call back while too many records are unwritten. It fails if they cannot be written,
    /// or if the database has been deleted or replaced.
    pub async fn make_room(&self) -> Result<()> {
        self.shared.identity.check_database()?;
        if self.shared.is_backed_up.load(Ordering::Relaxed) { self.flush().await } else { Ok(()) }
    }

    /// Whether the last write failed.
    pub fn is_failing(&self) -> bool {
        self.shared.is_failing.load(Ordering::Relaxed)
    }

    /// Also says whether it is the first to wait for this batch, and so must see to its commit.
    fn join(&self, write: Option<Write>) -> (oneshot::Receiver<Result<(), String>>, bool) {
        let (done, committed) = oneshot::channel();
        let batch = &mut lock(&self.shared.queue).batch;
        batch.writes.extend(write);
        batch.waiters.push(done);
        (committed, batch.waiters.len() == 1)
    }
}

async fn await_commit(committed: oneshot::Receiver<Result<(), String>>) -> Result<()> {
    let stopped = |_| Err("the audit writer has stopped".to_owned());
    committed.await.unwrap_or_else(stopped).map_err(Error::Store)
}

impl Drop for AuditLog {
    fn drop(&mut self) {
        lock(&self.shared.queue).is_closed = true;
        self.shared.write_now();
        if let Some(writer) = self.writer.take() {
            let _ = writer.join();
        }
    }
}

impl Shared {
    /// Commits the queue on this thread if nothing is in the way, and otherwise has the writer do it.
    fn write_soon(&self) {
        if !self.try_write_here() {
            self.write_now();
        }
    }

    fn write_now(&self) {
        let mut queue = lock(&self.queue);
        queue.is_urgent = true;
        self.unpark(queue);
    }

    fn unpark(&self, mut queue: MutexGuard<'_, Queue>) {
        queue.is_parked = false;
        drop(queue);
        self.wake.notify_one();
    }

    /// Commits the queue on this thread, unless that would mean waiting, or fails.
    fn try_write_here(&self) -> bool {
        let Ok(mut connection) = self.for_callers.try_lock() else { return false };
        let mut queue = lock(&self.queue);
        let batch = mem::take(&mut queue.batch);
        queue.was_taken_by_caller = true;
        drop(queue);
        if batch.waiters.is_empty() && batch.writes.is_empty() {
            return true;
        }
        let is_written = self.write(&mut connection, |db| batch.apply(db)).is_ok();
        if is_written {
            self.answer_waiters(batch, Ok(()));
        } else {
            self.put_back(batch);
        }
        is_written
    }

    /// It connects when it first has something to write, which in a short command may be never.
    fn write_until_closed(&self, connect: impl Fn() -> Result<Connection>) {
        let mut connection = None;
        let mut pause = Duration::ZERO;
        let mut pruned: Option<(Time, Instant)> = None;
        let mut has_more_to_prune = false;
        loop {
            let is_closed = self.wait(pause);
            let turn = lock(&self.for_callers);
            let batch = mem::take(&mut lock(&self.queue).batch);
            let write = |db: &Db<'_>| {
                batch.apply(db)?;
                let is_recent = |(at, _): (Time, _)| db.now.minus(PRUNE_EVERY) < at && at <= db.now;
                if has_more_to_prune || !pruned.is_some_and(is_recent) {
                    has_more_to_prune =
                        db.prune_records(pruned.map_or(Duration::ZERO, |(_, at)| at.elapsed()))?;
                    pruned = Some((db.now, Instant::now()));
                }
                Ok(())
            };
            let outcome = if batch.writes.is_empty() {
                Ok(())
            } else {
                let connect = || {
                    self.identity.check_database()?;
                    let connection = connect()?;
                    schema::never_copy_log_unasked(&connection).map(|()| connection)
                };
                schema::connected(&mut connection, connect).and_then(|it| self.write(it, write))
            };
            pause = if outcome.is_ok() { LINGER } else { RETRY };
            self.answer_waiters(batch, outcome);
            drop(turn);
            if is_closed {
                return;
            }
            if let Some(Err(error)) = connection.as_ref().map(|it| self.shorten_log(it)) {
                tracing::warn!(%error, "cannot move the store's log into the database");
            }
        }
    }

    /// Calls go on while most of the log is copied and synced. They wait only for what they add meanwhile.
    fn shorten_log(&self, connection: &Connection) -> Result<()> {
        let pages = schema::log_pages(connection)?;
        // A long reader, such as a backup, stops the copy. Holding calls up would then gain nothing.
        if pages < LONG_LOG_PAGES || schema::copy_log(connection)? < pages {
            return Ok(());
        }
        let _turn = lock(&self.for_callers);
        schema::restart_log(connection, self.lock_wait)
    }

    fn write(
        &self,
        connection: &mut Connection,
        work: impl FnOnce(&Db<'_>) -> Result<()>,
    ) -> Result<()> {
        self.identity.check_not_lost()?;
        transact(connection, TransactionBehavior::Immediate, &self.context, work)
    }

    /// Waits for `pause` and then for something to write, unless told to write now. Says whether to stop.
    fn wait(&self, pause: Duration) -> bool {
        let mut queue = lock(&self.queue);
        // A commit from here would cost the callers' connection its cache.
        for _ in 0..ROUNDS_LEFT_TO_CALLERS {
            (queue, _) = self
                .wake
                .wait_timeout_while(queue, pause, |queue| !queue.is_urgent)
                .unwrap_or_else(PoisonError::into_inner);
            if !mem::take(&mut queue.was_taken_by_caller) {
                break;
            }
        }
        queue.is_parked = !queue.is_urgent && queue.batch.writes.is_empty();
        let mut queue = self
            .wake
            .wait_while(queue, |queue| queue.is_parked)
            .unwrap_or_else(PoisonError::into_inner);
        queue.is_urgent = false;
        queue.is_closed
    }

    /// Answers the waiters. After a failure, final records are kept for another try; a call whose
    /// start was not recorded does not run.
    fn answer_waiters(&self, mut batch: Batch, outcome: Result<()>) {
        let outcome = outcome.map_err(|error| match error {
            Error::Store(cause) => cause,
            other => other.to_string(),
        });
        let waiters = mem::take(&mut batch.waiters);
        self.is_failing.store(outcome.is_err(), Ordering::Relaxed);
        if let Err(cause) = &outcome {
            tracing::error!(unwritten = batch.writes.len(), cause, "audit write failed");
            batch.forget_ids();
            batch.writes.retain(|write| matches!(write, Write::Finish(..)));
            self.put_back(batch);
        } else {
            self.is_backed_up.store(false, Ordering::Relaxed);
        }
        for waiter in waiters {
            let _ = waiter.send(outcome.clone());
        }
    }

    fn put_back(&self, mut batch: Batch) {
        let mut queue = lock(&self.queue);
        batch.writes.append(&mut queue.batch.writes);
        batch.waiters.append(&mut queue.batch.waiters);
        batch.weight += queue.batch.weight;
        self.is_backed_up.store(batch.weight > self.backlog_limit, Ordering::Relaxed);
        queue.batch = batch;
    }
}

impl Batch {
    fn apply(&self, db: &Db<'_>) -> Result<()> {
        self.writes.iter().try_for_each(|write| write.apply(db))
    }

    /// The ids of a transaction that was rolled back will be given to other records.
    fn forget_ids(&self) {
        for write in &self.writes {
            if let Write::Start(_, id, _) = write {
                id.0.store(0, Ordering::Relaxed);
            }
        }
    }
}

impl Write {
    fn apply(&self, db: &Db<'_>) -> Result<()> {
        match self {
            Self::Start(entry, id, allowance) => {
                let has_turn = allowance.as_ref().map_or(Ok(true), |it| db.take_turn(it))?;
                // Set in either case: an earlier try may have been rolled back.
                let record = if has_turn { db.insert_record(entry)? } else { 0 };
                id.0.store(record, Ordering::Relaxed);
                if has_turn && entry.outcome == Outcome::Started {
                    db.end_can_wait.set(true);
                }
            }
            Self::Finish(entry, started) => {
                let started = started.as_ref().map(|id| id.0.load(Ordering::Relaxed));
                db.insert_entry(entry, started.filter(|id| *id != 0))?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
