// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The sessions of the revisions that have a handshake.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use http::{HeaderValue, StatusCode};
use mcp_core::{Caller, Session};
use tokio::time::Instant;

use crate::channel::Channel;
use crate::{Rejection, Transport, lock};

/// The number of the stream that `GET` opens, for what belongs to no request.
pub(crate) const STANDALONE: u64 = 0;

/// How often requests look for expired sessions other than their own.
const SWEEP_INTERVAL: Duration = Duration::from_secs(60);

pub(crate) struct Sessions<C> {
    table: Mutex<Table<C>>,
    limit: usize,
    idle_timeout: Duration,
}

struct Table<C> {
    by_id: HashMap<HeaderValue, Entry<C>>,
    last_sweep: Instant,
}

struct Entry<C> {
    session: Session<C>,
    streams: Arc<Streams>,
    caller_hash: u64,
}

/// A session's streams of events, and when it was last used.
#[derive(Debug)]
pub(crate) struct Streams {
    by_number: Mutex<BTreeMap<u64, Arc<Channel>>>,
    last_number: AtomicU64,
    usage: Mutex<Usage>,
}

/// Ordered from the least used to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Usage {
    connections: usize,
    last_used: Instant,
}

/// Counts one connection as using a session. The session does not expire while any exists.
#[derive(Debug)]
pub(crate) struct SessionUse(pub(crate) Arc<Streams>);

impl<C: Caller> Sessions<C> {
    pub(crate) fn new(limits: &Transport) -> Self {
        let table = Mutex::new(Table { by_id: HashMap::new(), last_sweep: Instant::now() });
        Self { table, limit: limits.max_sessions, idle_timeout: limits.session_idle_timeout }
    }

    /// Keeps a session that has had its handshake, and returns its id.
    pub(crate) fn open(
        &self,
        session: Session<C>,
        caller_hash: u64,
        standalone: Arc<Channel>,
    ) -> Result<HeaderValue, Rejection> {
        let id = new_id()
            .ok_or_else(|| Rejection::unavailable("there is no randomness for a session id"))?;
        let streams = Arc::new(Streams {
            by_number: Mutex::new([(STANDALONE, standalone)].into()),
            last_number: AtomicU64::new(STANDALONE),
            usage: Mutex::new(Usage { connections: 0, last_used: Instant::now() }),
        });
        let entry = Entry { session, streams, caller_hash };
        let mut table = lock(&self.table);
        let mut ended = Vec::new();
        if table.by_id.len() >= self.limit {
            ended = self.sweep(&mut table);
        }
        if table.by_id.len() >= self.limit {
            ended.extend(table.evict_for(caller_hash));
        }
        let has_room = table.by_id.len() < self.limit;
        if has_room {
            table.by_id.insert(id.clone(), entry);
        }
        drop(table);
        ended.iter().for_each(Entry::abort);
        has_room
            .then_some(id)
            .ok_or_else(|| Rejection::unavailable("too many sessions are in use: try later"))
    }

    /// Another caller's session looks exactly like one that never was.
    pub(crate) fn use_session(
        &self,
        id: &HeaderValue,
        caller: &C,
    ) -> Result<(Session<C>, SessionUse), Rejection> {
        let mut table = lock(&self.table);
        let is_due = table.last_sweep.elapsed() >= SWEEP_INTERVAL
            || table.by_id.get(id).is_some_and(|entry| self.has_expired(entry));
        let ended = if is_due { self.sweep(&mut table) } else { Vec::new() };
        let entry = table.by_id.get(id).filter(|entry| entry.session.caller() == caller);
        let found = entry.map(|entry| (entry.session.clone(), SessionUse::new(&entry.streams)));
        drop(table);
        ended.iter().for_each(Entry::abort);
        found.ok_or_else(unknown_session)
    }

    /// How many of a caller's sessions hold a connection.
    pub(crate) fn in_use_by(&self, caller: &C) -> usize {
        let is_in_use =
            |entry: &&Entry<C>| entry.session.caller() == caller && entry.usage().connections > 0;
        lock(&self.table).by_id.values().filter(is_in_use).count()
    }

    pub(crate) fn abort(&self, id: &HeaderValue) {
        let entry = lock(&self.table).by_id.remove(id);
        if let Some(entry) = entry {
            entry.abort();
        }
    }

    pub(crate) fn abort_those_of(&self, is_meant: impl Fn(&C) -> bool) {
        let ended: Vec<_> = lock(&self.table)
            .by_id
            .extract_if(|_, entry| is_meant(entry.session.caller()))
            .collect();
        for (_, entry) in &ended {
            entry.abort();
        }
    }

    /// Ends every session, but lets its requests run on.
    pub(crate) fn close_all(&self) {
        let ended = std::mem::take(&mut lock(&self.table).by_id);
        ended.values().for_each(Entry::close);
    }

    fn has_expired(&self, entry: &Entry<C>) -> bool {
        let usage = entry.usage();
        usage.connections == 0 && usage.last_used.elapsed() >= self.idle_timeout
    }

    fn sweep(&self, table: &mut Table<C>) -> Vec<Entry<C>> {
        table.last_sweep = Instant::now();
        table.by_id.extract_if(|_, entry| self.has_expired(entry)).map(|(_, entry)| entry).collect()
    }
}

impl<C: Caller> Table<C> {
    /// Takes from the caller that has the most, so that none can crowd the others out. A session
    /// that is in use goes only to make the shares more even.
    fn evict_for(&mut self, newcomer: u64) -> Option<Entry<C>> {
        let mut shares = HashMap::<u64, usize>::new();
        for entry in self.by_id.values() {
            *shares.entry(entry.caller_hash).or_default() += 1;
        }
        let share = |caller| shares.get(&caller).copied().unwrap_or_default();
        let fair = share(newcomer);
        let candidates =
            self.by_id.iter().map(|(id, entry)| (share(entry.caller_hash), entry.usage(), id));
        let candidates = candidates.filter(|(share, usage, _)| {
            *share > fair + 1 || (*share >= fair && usage.connections == 0)
        });
        let (.., id) =
            candidates.min_by_key(|(share, usage, _)| (std::cmp::Reverse(*share), *usage))?;
        self.by_id.remove(&id.clone())
    }
}

impl<C: Caller> Entry<C> {
    fn usage(&self) -> Usage {
        *lock(&self.streams.usage)
    }

    fn close(&self) {
        self.session.close();
        if let Some(channel) = self.streams.get(STANDALONE) {
            channel.finish(None);
        }
    }

    fn abort(&self) {
        self.session.abort();
        self.close();
    }
}

impl Streams {
    pub(crate) fn add(&self, channel: Arc<Channel>) -> u64 {
        let number = self.last_number.fetch_add(1, Ordering::Relaxed) + 1;
        lock(&self.by_number).insert(number, channel);
        number
    }

    pub(crate) fn get(&self, number: u64) -> Option<Arc<Channel>> {
        lock(&self.by_number).get(&number).cloned()
    }

    pub(crate) fn remove(&self, number: u64) {
        lock(&self.by_number).remove(&number);
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.get(STANDALONE).is_none_or(|channel| channel.is_finished())
    }
}

impl SessionUse {
    fn new(streams: &Arc<Streams>) -> Self {
        lock(&streams.usage).connections += 1;
        Self(streams.clone())
    }
}

impl Drop for SessionUse {
    fn drop(&mut self) {
        let mut usage = lock(&self.0.usage);
        *usage = Usage { connections: usage.connections - 1, last_used: Instant::now() };
    }
}

fn unknown_session() -> Rejection {
    Rejection::new(StatusCode::NOT_FOUND, "no such session: send `initialize` without its id")
}

fn new_id() -> Option<HeaderValue> {
    let mut random = [0; 16];
    getrandom::fill(&mut random).ok()?;
    format!("{:032x}", u128::from_le_bytes(random)).try_into().ok()
}
