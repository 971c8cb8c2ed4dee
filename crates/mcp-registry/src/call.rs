// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What a handler is given beside its arguments.

use std::fmt;
use std::ops::Deref;
use std::panic::resume_unwind;
use std::sync::Arc;

use mcp_catalog::{Context, Error};
use tracing::Span;

use crate::ConfinedPath;
use crate::paths::Checked;
use crate::turn::{Slot, Turn};

/// A running call. It derefs to the request's [`Context`]: the caller, cancellation, progress,
/// logging and questions to the client.
pub struct Call<C = ()> {
    pub(crate) context: Context<C>,
    pub(crate) paths: Checked,
    pub(crate) turn: Arc<Turn>,
}

/// Keeps out the calls that must not overlap this one, until it is dropped. See [`Call::hold`].
#[derive(Clone, Debug)]
#[must_use = "the hold ends when this is dropped"]
pub struct Hold {
    _slot: Option<Arc<Slot>>,
}

impl<C> Call<C> {
    /// The place that a guarded parameter names. `None` if it was absent or empty.
    pub fn path(&self, parameter: &str) -> Option<&ConfinedPath> {
        self.paths(parameter).first()
    }

    /// The places that a guarded array names, without its empty entries.
    pub fn paths(&self, parameter: &str) -> &[ConfinedPath] {
        self.paths.get(parameter).map_or(&[], Vec::as_slice)
    }

    /// Extends this call's turn over work that dropping the handler would not stop, such as a
    /// thread or a child process. Move the hold into that work: the caller still gets `TIMEOUT` on
    /// time, but the next mutation waits. It also waits while this call asks its client.
    pub fn hold(&self) -> Hold {
        Hold { _slot: self.turn.slot() }
    }

    /// Runs blocking `work` on a thread, under a [`hold`](Self::hold).
    ///
    /// # Errors
    ///
    /// If the runtime shuts down first.
    pub fn blocking<T, F>(&self, work: F) -> impl Future<Output = Result<T, Error>> + use<C, T, F>
    where
        T: Send + 'static,
        F: FnOnce() -> T + Send + 'static,
    {
        let (hold, span) = (self.hold(), Span::current());
        let thread = tokio::task::spawn_blocking(move || {
            let _hold = hold;
            span.in_scope(work)
        });
        async { joined(thread.await) }
    }
}

/// Carries a task's panic into the call that waited for it.
pub(crate) fn joined<T>(outcome: Result<T, tokio::task::JoinError>) -> Result<T, Error> {
    outcome.map_err(|error| match error.try_into_panic() {
        Ok(panic) => resume_unwind(panic),
        Err(_) => Error::cancelled(),
    })
}

impl<C> Deref for Call<C> {
    type Target = Context<C>;

    fn deref(&self) -> &Context<C> {
        &self.context
    }
}

impl<C> fmt::Debug for Call<C> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Call").field("context", &self.context).finish_non_exhaustive()
    }
}
