// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A stored service, with what this process has built for it so far.

use std::fmt;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use authority::{Grant, Roles};
use futures_util::FutureExt;
use house_model::Kind;
use hub_api::Result;
use hub_store::{Credentials, ServiceSecrets, StoredService, lock};
use mcp_catalog::Cancellation;
use tokio::time::{Instant, timeout, timeout_at};

use super::running::{InUse, Running};
use super::{Offer, Trusted};
use crate::backend::{Backend, Faults, SearchPath, Setup, Tool};
use crate::backends::{Broken, Builder};
use crate::base::Shared;

/// Everything costly in it is built on first use, so a process pays only for what it serves.
pub(crate) struct Service {
    pub(crate) declared: Arc<house_model::Service>,
    pub(crate) stored: StoredService,
    slug: Arc<str>,
    secrets: ServiceSecrets,
    shared: Arc<Shared>,
    builder: Arc<Builder>,
    roles: OnceLock<Roles>,
    trusted: OnceLock<Trusted>,
    running: Arc<Running>,
    offer: Mutex<Option<Arc<Offer>>>,
}

impl Service {
    /// Keeps as much of `previous` as is still true.
    pub(crate) fn load(
        stored: StoredService,
        secrets: ServiceSecrets,
        previous: Option<&Arc<Self>>,
        shared: &Arc<Shared>,
        builder: &Arc<Builder>,
    ) -> Result<Arc<Self>> {
        let previous =
            previous.filter(|it| it.secrets == secrets && it.stored.restarts == stored.restarts);
        if let Some(same) = previous.filter(|previous| previous.stored == stored) {
            return Ok(same.clone());
        }
        let new = stored.parse()?;
        let previous = previous.filter(|previous| {
            let old = &previous.declared;
            (&old.kind, old.timeout_ms, old.archived, old.reveal_secrets)
                == (&new.kind, new.timeout_ms, new.archived, new.reveal_secrets)
        });
        Ok(Arc::new(Self {
            slug: stored.slug.as_str().into(),
            declared: Arc::new(new),
            stored,
            secrets,
            shared: shared.clone(),
            builder: builder.clone(),
            roles: OnceLock::new(),
            trusted: OnceLock::new(),
            running: previous.map(|previous| previous.running.clone()).unwrap_or_default(),
            offer: Mutex::default(),
        }))
    }

    pub(crate) fn slug(&self) -> &Arc<str> {
        &self.slug
    }

    /// Whether its tools are a client's own, which are never listed or called over MCP.
    pub(crate) fn is_native(&self) -> bool {
        matches!(self.declared.kind, Kind::Native(_))
    }

    /// Roles that do not parse grant nothing.
    pub(crate) fn roles(&self) -> &Roles {
        self.roles.get_or_init(|| Roles::new(&self.declared.roles).unwrap_or_default())
    }

    /// The error is for the owner.
    pub(crate) fn credentials(&self) -> Result<Credentials, String> {
        self.shared.store.open_credentials(&self.secrets).map_err(|name| {
            format!(
                "its secret `{name}` was stored under another key; restore that or set it again"
            )
        })
    }

    pub(crate) fn backend(&self) -> &Arc<dyn Backend> {
        self.running.backend.get_or_init(|| match self.credentials() {
            Ok(credentials) => {
                let (service, shared) = (self.declared.clone(), self.shared.clone());
                self.builder.build(Setup { service, credentials, shared })
            }
            Err(reason) => Arc::new(Broken(reason)),
        })
    }

    /// Keeps its backend from being stopped. `None` if a newer snapshot has replaced the backend.
    pub(crate) fn begin_use(&self) -> Option<InUse> {
        self.running.begin_use()
    }

    /// Starts the service, unless it is archived or replaced, and returns when that first happened.
    pub(crate) fn start(&self) -> Option<Instant> {
        if self.declared.archived {
            return None;
        }
        let _in_use = self.begin_use()?;
        self.backend().start();
        Some(self.running.mark_started())
    }

    /// Retires its backend, unless `successor` has taken that over. See [`Running::retire`].
    pub(super) fn retire(&self, successor: Option<&Arc<Self>>) -> Option<Cancellation> {
        let lives_on = successor.is_some_and(|next| Arc::ptr_eq(&next.running, &self.running));
        let is_restart = successor.is_some_and(|next| next.stored.restarts != self.stored.restarts);
        if is_restart && let Some(backend) = self.running.backend.get() {
            backend.note_restart();
        }
        (!lives_on).then(|| self.running.retire())
    }

    /// Starts the service, and returns whether it is neither up nor down yet.
    pub(crate) fn start_and_is_starting(&self) -> bool {
        self.start().is_some() && self.backend().finished_starting().now_or_never().is_none()
    }

    /// Starts the service, and waits until it is up or down, for at most `limit`.
    pub(crate) async fn wait_until_started(&self, limit: Duration) {
        if self.start().is_some() && !limit.is_zero() {
            let _ = timeout(limit, self.backend().finished_starting()).await;
        }
    }

    /// Starts the service, and gives it a moment if its tools have never been known.
    pub(crate) async fn discover(&self) {
        if self.start().is_some() && self.backend().tools().is_none() {
            self.wait_briefly_for_start().await;
        }
    }

    /// Starts the service, and gives it a moment if it has only just been started.
    pub(crate) async fn wait_briefly_for_start(&self) {
        if let Some(started) = self.start() {
            let deadline = started + self.shared.config.discovery_wait;
            let _ = timeout_at(deadline, self.backend().finished_starting()).await;
        }
    }

    pub(super) async fn stop(&self) {
        if let Some(backend) = self.running.backend.get() {
            backend.stop().await;
        }
    }

    /// Its last known tools, as an account with these grants is to see them.
    pub(crate) fn offer_under(&self, grants: &[Grant]) -> Option<Arc<Offer>> {
        let offer = self.offer()?;
        match self.declared.kind {
            Kind::House(_) => offer.narrowed(&self.declared, self.roles(), grants),
            _ => Some(offer),
        }
    }

    /// Its last known tools, as the owner sees them.
    pub(crate) fn offer(&self) -> Option<Arc<Offer>> {
        let tools = self.backend().tools()?;
        let mut offer = lock(&self.offer);
        if !offer.as_ref().is_some_and(|offer| offer.is_of(&tools)) {
            *offer = if self.declared.pin {
                self.pinned_offer(tools)
            } else {
                Offer::new(&self.declared, tools, |_| true).map(Arc::new)
            };
        }
        offer.clone()
    }

    /// When the owner accepts an upgrade, this process may still run the server as it was. Its tools
    /// stay for as long as it lists them unchanged.
    fn pinned_offer(&self, tools: Arc<[Tool]>) -> Option<Arc<Offer>> {
        let (trusted, mut last) = (self.trusted()?, lock(&self.running.pinned_offer));
        let is_shown =
            |tool: &Tool| trusted.has_tool(tool) || last.as_ref().is_some_and(|it| it.has(tool));
        *last = Offer::new(&self.declared, tools, is_shown).map(Arc::new);
        last.clone()
    }

    /// What it last told the model about itself, unless `pin` holds that back.
    pub(crate) fn instructions(&self) -> Option<Arc<str>> {
        // Asking would build the backend, which for another kind is work for nothing.
        if matches!(self.declared.kind, Kind::Process(_) | Kind::House(_) | Kind::Native(_)) {
            return None;
        }
        let instructions = self.backend().features()?.inventory().instructions.clone()?;
        let is_shown = !self.declared.pin || self.trusted()?.has_instructions(&instructions);
        is_shown.then_some(instructions.text)
    }

    /// `None` if the store cannot be read. A later snapshot has a new `Service` if this has changed.
    pub(super) fn trusted(&self) -> Option<&Trusted> {
        if let Some(trusted) = self.trusted.get() {
            return Some(trusted);
        }
        let stored = self.shared.store.trusted_fingerprints(&self.slug).ok()?;
        Some(self.trusted.get_or_init(|| Trusted(stored)))
    }

    /// Completes "the service ...", if it cannot be called now. It may hold a credential.
    pub(crate) fn outage(&self) -> Option<String> {
        if self.declared.archived {
            return Some("is archived".to_owned());
        }
        self.backend().outage().map(|reason| format!("is down: {reason}"))
    }

    pub(super) fn is_started(&self) -> bool {
        self.running.is_started()
    }

    /// Why it is down in this process, where another process could not find that out for itself.
    pub(super) fn outage_of_own_copy(&self) -> Option<String> {
        let backend = self.running.backend.get()?;
        let is_own = matches!(self.declared.kind, Kind::Stdio(_));
        let has_started = || backend.finished_starting().now_or_never().is_some();
        let outage = is_own.then(|| backend.outage()).flatten().filter(|_| has_started());
        outage.or_else(|| backend.frozen())
    }

    /// What is wrong with its folders and programs, or else was when last seen, after `wait`.
    pub(super) async fn faults(&self, paths: Vec<SearchPath>, wait: Duration) -> Faults {
        if !matches!(self.declared.kind, Kind::Process(_) | Kind::Stdio(_) | Kind::Native(_)) {
            return Faults::default();
        }
        let (backend, stuck_after) = (self.backend().clone(), self.shared.config.hang_wait);
        self.running.lookout.faults(wait, stuck_after, move || backend.faults(&paths)).await
    }
}

impl fmt::Debug for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Service").field(&self.slug).finish()
    }
}
