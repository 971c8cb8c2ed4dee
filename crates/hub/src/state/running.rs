// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A backend's life: it is built when first needed, and stopped once the state has dropped it and
//! its own calls have ended.
//!
//! An old snapshot may be in use for as long as any call runs. So the end of a backend does not
//! depend on who still refers to it.

use std::sync::{Arc, Mutex, OnceLock};

use hub_store::lock;
use mcp_catalog::Cancellation;
use tokio::runtime::Handle;
use tokio::time::Instant;

use super::Offer;
use super::lookout::Lookout;
use crate::backend::Backend;

/// One backend. It outlives a change that it need not hear of, such as one to roles or redaction.
#[derive(Default)]
pub(super) struct Running {
    pub(super) backend: OnceLock<Arc<dyn Backend>>,
    /// What was last offered of its tools under `pin`.
    pub(super) pinned_offer: Mutex<Option<Arc<Offer>>>,
    pub(super) lookout: Lookout,
    /// When it was first started, and on which runtime.
    started: OnceLock<(Instant, Handle)>,
    usage: Mutex<Usage>,
    stopped: Cancellation,
}

#[derive(Default)]
struct Usage {
    calls: usize,
    is_retired: bool,
}

/// Keeps a backend from being stopped, for the length of one call.
pub(crate) struct InUse(Arc<Running>);

/// Raises its signal when dropped, which also happens if the runtime has gone.
struct RaiseOnDrop(Cancellation);

impl Running {
    /// `None` once it has been retired.
    pub(super) fn begin_use(self: &Arc<Self>) -> Option<InUse> {
        let mut usage = lock(&self.usage);
        if usage.is_retired {
            return None;
        }
        usage.calls += 1;
        Some(InUse(self.clone()))
    }

    /// Notes that the backend has been started, and returns when that first happened.
    pub(super) fn mark_started(&self) -> Instant {
        self.started.get_or_init(|| (Instant::now(), Handle::current())).0
    }

    pub(super) fn is_started(&self) -> bool {
        self.started.get().is_some()
    }

    /// Takes no more calls, and stops the backend after those that it has. The signal that it
    /// returns is raised once that is done.
    pub(super) fn retire(&self) -> Cancellation {
        let mut usage = lock(&self.usage);
        usage.is_retired = true;
        if usage.calls == 0 {
            self.stop_in_background();
        }
        self.stopped.clone()
    }

    fn stop_in_background(&self) {
        let done = RaiseOnDrop(self.stopped.clone());
        if let (Some(backend), Some((_, runtime))) = (self.backend.get(), self.started.get()) {
            let backend = backend.clone();
            runtime.spawn(async move {
                backend.stop().await;
                drop(done);
            });
        }
    }
}

impl Drop for InUse {
    fn drop(&mut self) {
        let mut usage = lock(&self.0.usage);
        usage.calls -= 1;
        if usage.is_retired && usage.calls == 0 {
            self.0.stop_in_background();
        }
    }
}

impl Drop for RaiseOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}
