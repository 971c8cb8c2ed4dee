// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What happens to an agent's request: finding its tool, judging it, asking the owner, running it.

mod agent_tools;
mod attempt;
mod catalog;
mod dispatch;
mod explain;
mod gate;
mod hook;
mod in_flight;
mod instructions;
mod judge;
mod links;
mod list_changes;
mod passthrough;
mod permission;
mod reason;
mod refusal;
mod resolve;
mod saving_rule;
mod webhook;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Once, Weak};
use std::time::Duration;

use hub_api::Result;

pub(crate) use self::agent_tools::AgentTools;
use self::in_flight::InFlight;
pub(crate) use self::judge::Item;
pub(crate) use self::list_changes::ListChanges;
pub(crate) use self::passthrough::{granted_prompts, granted_resources, granted_templates};
use self::webhook::Notices;
pub(crate) use self::webhook::Webhook;
use crate::backend::Masking;
use crate::base::{Config, Shared};
use crate::state::{LiveState, Snapshot};

/// How soon connected clients hear of another process's change. Calls are bound by it at once.
const WATCH_EVERY: Duration = Duration::from_millis(200);

/// A running hub: its state, and the requests that are under way.
#[derive(Debug)]
pub(crate) struct Core {
    pub(crate) shared: Arc<Shared>,
    pub(crate) state: LiveState,
    /// For what outlives one request.
    this: Weak<Self>,
    in_flight: InFlight,
    notices: Notices,
    following_store: Once,
    is_closing: AtomicBool,
}

impl Core {
    pub(crate) fn open(config: Config) -> Result<Arc<Self>> {
        let shared = Arc::new(Shared::open(config)?);
        let state = LiveState::load(shared.clone())?;
        Ok(Arc::new_cyclic(|this| Self {
            this: this.clone(),
            state,
            in_flight: InFlight::new(shared.config.max_calls_per_account),
            shared,
            notices: Notices::default(),
            following_store: Once::new(),
            is_closing: AtomicBool::new(false),
        }))
    }

    /// The state as it is now: a change that any process has committed is in it.
    pub(crate) fn snapshot(&self) -> Result<Arc<Snapshot>> {
        self.state.snapshot()
    }

    pub(crate) fn masking(&self, snapshot: &Snapshot) -> Masking {
        Masking::new(snapshot.secrets.clone(), self.shared.config.max_body_bytes)
    }

    /// Begins to look for other processes' changes even while no request comes, and tells them that
    /// this one serves.
    pub(crate) fn follow_store(self: &Arc<Self>) {
        self.following_store.call_once(|| {
            self.state.presence.announce();
            tokio::spawn(watch(Arc::downgrade(self)));
        });
    }

    /// Ends the waits for approval.
    pub(crate) fn begin_closing(&self) {
        self.is_closing.store(true, Ordering::Relaxed);
    }

    pub(crate) fn is_closing(&self) -> bool {
        self.is_closing.load(Ordering::Relaxed)
    }

    /// Lets running calls finish, stops the services, and writes out what is still in memory.
    pub(crate) async fn close(&self) -> Result<()> {
        self.begin_closing();
        self.state.presence.withdraw();
        self.in_flight.drained().await;
        self.state.stop_backends().await;
        let flushed = self.shared.log.flush().await;
        self.shared.store.flush_token_uses().await;
        self.notices.sent().await;
        flushed
    }
}

async fn watch(core: Weak<Core>) {
    let mut was_readable = true;
    loop {
        tokio::time::sleep(WATCH_EVERY).await;
        let Some(core) = core.upgrade().filter(|core| !core.is_closing()) else { return };
        let reloaded = core.state.reload();
        match &reloaded {
            Ok(snapshot) => core.state.presence.report(snapshot),
            Err(error) if was_readable => tracing::error!(%error, "cannot read the store"),
            Err(_) => {}
        }
        was_readable = reloaded.is_ok();
    }
}
