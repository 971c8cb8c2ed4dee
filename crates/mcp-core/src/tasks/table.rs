// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! All of a server's tasks: whose each is, and what it counts for.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use mcp_catalog::Error;

use super::state::End;
use super::{Limit, TaskState, Tasks};
use crate::lock;
use crate::reply::{Body, NEVER_WITHHELD, error_json};
use crate::request::Request;

pub(crate) struct TaskTable<C> {
    pub(super) settings: Tasks<C>,
    entries: Mutex<Entries<C>>,
}

type Entries<C> = HashMap<String, Entry<C>>;

struct Entry<C> {
    state: Arc<TaskState>,
    owner: Arc<C>,
    /// The size of its request while it runs, and then that of its result.
    bytes: usize,
}

impl<C> TaskTable<C> {
    pub(crate) fn new(settings: Tasks<C>) -> Self {
        Self { settings, entries: Mutex::default() }
    }

    /// Makes a task for `request`, if the limits allow.
    pub(super) fn add(&self, request: &Request<C>) -> Result<Arc<TaskState>, Error> {
        let Request { session, cancellation, bytes, .. } = request;
        let mut random = [0; 16];
        getrandom::fill(&mut random)
            .map_err(|error| Error::internal(format!("cannot make a task's id: {error}")))?;
        let state = TaskState::new(BASE64.encode(random), cancellation.clone(), session.clock);
        let new = Entry { state: Arc::new(state), owner: session.caller.clone(), bytes: *bytes };

        let mut entries = self.unexpired(session.now());
        if !self.has_room(&entries, &new, self.settings.count, |_| 1) {
            return Err(Error::internal("there are too many tasks: try later"));
        }
        if !self.has_room(&entries, &new, self.settings.bytes, |entry| entry.bytes) {
            return Err(Error::internal("tasks take too much memory: try later"));
        }
        let state = new.state.clone();
        entries.insert(state.id.clone(), new);
        Ok(state)
    }

    /// Another caller's task gets the same error as one that does not exist.
    pub(super) fn find(
        &self,
        id: &str,
        caller: &C,
        now: SystemTime,
    ) -> Result<Arc<TaskState>, Error> {
        let entries = self.unexpired(now);
        match entries.get(id).filter(|entry| (self.settings.same_owner)(&entry.owner, caller)) {
            Some(entry) => Ok(entry.state.clone()),
            None => Err(Error::invalid_params(format!("no task `{id:.64}`: it may have expired"))),
        }
    }

    /// Keeps the end of `task`, or an error if that is too large for what room is left.
    pub(super) fn end(&self, task: &TaskState, mut end: End) {
        let mut entries = lock(&self.entries);
        let Some(mut entry) = entries.remove(&task.id) else { return };
        entry.bytes = match &end {
            End::Completed(json) | End::Failed(json) => json.len(),
            End::Cancelled => 0,
        };
        if entry.bytes > NEVER_WITHHELD
            && !self.has_room(&entries, &entry, self.settings.bytes, |entry| entry.bytes)
        {
            end = End::Failed(error_json(&Error::internal(format!(
                "the task was carried out, but its result of {} bytes was dropped, because tasks \
                 take too much memory",
                entry.bytes
            ))));
            entry.bytes = 0;
        }
        task.end(end);
        entries.insert(task.id.clone(), entry);
    }

    /// Forgets a task whose id never reached its client.
    pub(super) fn remove(&self, task: &TaskState) {
        lock(&self.entries).remove(&task.id);
    }

    /// The result of `tasks/get`.
    pub(super) fn describe(&self, task: &TaskState) -> Body {
        // Positive, and within what every JSON reader takes for an integer.
        let millis = |time: Duration| time.as_millis().clamp(1, (1 << 53) - 1) as u64;
        let mut body = task.describe();
        body.fields.insert("ttlMs".into(), millis(self.settings.lifetime).into());
        body.fields.insert("pollIntervalMs".into(), millis(self.settings.poll_interval).into());
        body
    }

    /// The core has no timer, so tasks are forgotten when the table is next used.
    fn unexpired(&self, now: SystemTime) -> MutexGuard<'_, Entries<C>> {
        let mut entries = lock(&self.entries);
        entries.retain(|_, Entry { state, .. }| {
            let age = now.duration_since(state.created).unwrap_or_default();
            if age > self.settings.lifetime {
                state.cancellation.cancel();
            }
            age <= self.settings.lifetime
        });
        entries
    }

    fn has_room(
        &self,
        entries: &Entries<C>,
        new: &Entry<C>,
        limit: Limit,
        weight: fn(&Entry<C>) -> usize,
    ) -> bool {
        let all = || entries.values().chain([new]);
        let owned = all().filter(|entry| (self.settings.same_owner)(&entry.owner, &new.owner));
        all().map(weight).sum::<usize>() <= limit.total
            && owned.map(weight).sum::<usize>() <= limit.per_owner
    }
}
