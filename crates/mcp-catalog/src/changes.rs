// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! How a host announces that what it offers has changed.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Something that clients may want to read again.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Change {
    /// The list of tools.
    Tools,
    /// The list of prompts.
    Prompts,
    /// The list of resources or of their templates.
    Resources,
    /// The contents of the resource at this URI.
    Resource(String),
}

/// Carries [`Change`]s from a host to whoever listens. Clones share their listeners, and one can
/// serve all of a host's catalogs.
#[derive(Clone, Default)]
pub struct Changes(Arc<Mutex<Listeners>>);

type Listener = Arc<dyn Fn(&Change) + Send + Sync>;

#[derive(Default)]
struct Listeners {
    next_id: u64,
    by_id: BTreeMap<u64, Listener>,
}

/// A listener's registration. Dropping it ends the listening.
#[derive(Debug)]
#[must_use = "the listener is removed when this is dropped"]
pub struct Listening {
    changes: Changes,
    id: u64,
}

impl Changes {
    /// A channel with no listeners.
    pub fn new() -> Self {
        Self::default()
    }

    /// Calls every listener, on this thread.
    pub fn notify(&self, change: &Change) {
        // Outside the lock, so that a listener may itself notify, listen or stop listening.
        let listeners: Vec<_> = self.listeners().by_id.values().cloned().collect();
        for listener in &listeners {
            listener(change);
        }
    }

    /// Has `listener` called on every change. It must not block.
    pub fn listen(&self, listener: impl Fn(&Change) + Send + Sync + 'static) -> Listening {
        let mut listeners = self.listeners();
        let id = listeners.next_id;
        listeners.next_id += 1;
        listeners.by_id.insert(id, Arc::new(listener));
        Listening { changes: self.clone(), id }
    }

    fn listeners(&self) -> MutexGuard<'_, Listeners> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Changes {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Changes").finish_non_exhaustive()
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        // Dropped after the lock is released: the listener may own another `Listening`.
        let _listener = self.changes.listeners().by_id.remove(&self.id);
    }
}
