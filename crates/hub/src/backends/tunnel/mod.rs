// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `kind: tunnel`: an MCP server that dials in. Its connections come from the layer `serve`.

mod presence;
pub(crate) mod roles;

use std::any::Any;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use hub_store::lock;
use mcp_catalog::{BoxFuture, Cancellation, Error, ToolResult};
use mcp_client::{Client, Revision, Transport};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tunnel::End;

use self::presence::Presence;
use super::mcp::Link;
use crate::backend::{Assessment, Backend, Call, Features, Ran, Run, Setup, Tool};

const OFFLINE: &str = "its tunnel is offline";

pub(crate) struct Tunnel {
    link: Link,
    presence: Presence,
    /// The newest registered connection, or why there is none.
    occupant: Mutex<Result<Arc<Occupant>, String>>,
    /// Held by the connection that is using `link`, so that its successor waits for it to let go.
    turn: tokio::sync::Mutex<()>,
    unregistered: OnceLock<Arc<Semaphore>>,
    /// The store's epoch when the tools were last read from it.
    recalled_at: AtomicI64,
}

struct Occupant {
    is_authorised: Box<dyn Fn() -> bool + Send + Sync>,
    eviction: OnceLock<End>,
    evicted: Cancellation,
    /// It is serving, or never will.
    settled: Cancellation,
    gone: Cancellation,
}

/// One connection's hold on a [`Tunnel`].
pub(crate) struct Seat<'a> {
    tunnel: &'a Tunnel,
    occupant: Arc<Occupant>,
}

impl Tunnel {
    pub(super) fn new(setup: Setup) -> Self {
        Self {
            presence: Presence::new(&setup.shared.config.data_dir, &setup.service.slug),
            link: Link::new(setup, OFFLINE),
            occupant: Mutex::new(Err(OFFLINE.to_owned())),
            turn: tokio::sync::Mutex::new(()),
            unregistered: OnceLock::new(),
            recalled_at: AtomicI64::new(-1),
        }
    }

    /// The backend as a tunnel, if it is one.
    pub(crate) fn of(backend: &Arc<dyn Backend>) -> Option<Arc<Self>> {
        let backend: Arc<dyn Any + Send + Sync> = backend.clone();
        backend.downcast().ok()
    }

    pub(crate) fn slug(&self) -> &str {
        &self.link.setup.service.slug
    }

    /// One of `most` places for sockets that have yet to register.
    pub(crate) fn admit(&self, most: usize) -> Option<OwnedSemaphorePermit> {
        let places = || Arc::new(Semaphore::new(most.min(Semaphore::MAX_PERMITS)));
        self.unregistered.get_or_init(places).clone().try_acquire_owned().ok()
    }

    /// Takes the place of any other connection. `is_authorised` is asked before each call, so that
    /// a revocation binds even the call that comes before the socket has been closed.
    pub(crate) fn seat(
        &self,
        is_authorised: impl Fn() -> bool + Send + Sync + 'static,
    ) -> Seat<'_> {
        let occupant = Arc::new(Occupant {
            is_authorised: Box::new(is_authorised),
            eviction: OnceLock::new(),
            evicted: Cancellation::new(),
            settled: Cancellation::new(),
            gone: Cancellation::new(),
        });
        let previous = std::mem::replace(&mut *lock(&self.occupant), Ok(occupant.clone()));
        if let Ok(previous) = previous {
            previous.evict(End::new(End::REPLACED, "another connection has replaced this one"));
        }
        Seat { tunnel: self, occupant }
    }

    fn occupant(&self) -> Result<Arc<Occupant>, String> {
        lock(&self.occupant).clone()
    }

    /// The process that has the connection stores the tools, and advances the epoch.
    fn follow_store(&self) -> hub_api::Result<()> {
        let store = &self.link.setup.shared.store;
        if !store.is_at(self.recalled_at.load(Ordering::Relaxed))? {
            let epoch = store.epoch()?;
            self.link.recall();
            self.recalled_at.store(epoch, Ordering::Relaxed);
        }
        Ok(())
    }
}

impl Occupant {
    fn evict(&self, end: End) {
        self.eviction.get_or_init(|| end);
        self.evicted.cancel();
    }
}

impl Seat<'_> {
    /// Ends when the connection must make way.
    pub(crate) async fn evicted(&self) -> End {
        self.occupant.evicted.cancelled().await;
        self.occupant.eviction.get().cloned().unwrap_or_else(End::revoked)
    }

    /// Is the MCP client of `transport` until that ends or fails, and says why. `url` is this hub's.
    pub(crate) async fn serve(
        &self,
        transport: Transport,
        revision: Option<Revision>,
        url: &str,
    ) -> String {
        let Tunnel { link, presence, turn, .. } = self.tunnel;
        let _turn = turn.lock().await;
        let options = revision.into_iter().fold(link.options(), mcp_client::Options::with_revision);
        let client = match Client::connect(transport, options).await {
            Ok(client) => client,
            Err(error) => return format!("the MCP handshake failed: {error}"),
        };
        let connected = link.next_connection();
        let announcing = async {
            connected.await;
            self.occupant.settled.cancel();
            let announced = presence.announce(url).await;
            if let Err(error) = &announced {
                tracing::warn!(%error, "cannot tell other processes that a tunnel is connected");
            }
            std::future::pending().await
        };
        let reason = tokio::select! {
            reason = link.hold(client) => reason,
            never = announcing => never,
        };
        link.disconnect(OFFLINE).await;
        reason
    }

    pub(crate) fn leave(&self, reason: &str) {
        let mut current = lock(&self.tunnel.occupant);
        if current.as_ref().is_ok_and(|current| Arc::ptr_eq(current, &self.occupant)) {
            *current = Err(format!("{OFFLINE}\n{reason}"));
        }
    }
}

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        self.leave("its connection ended");
        self.occupant.settled.cancel();
        self.occupant.gone.cancel();
    }
}

impl Backend for Tunnel {
    /// Waits only for one that has registered and is still in its handshake.
    fn settled(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            while let Some(occupant) = self.occupant().ok().filter(|it| !it.settled.is_cancelled())
            {
                occupant.settled.cancelled().await;
            }
        })
    }

    fn tools(&self) -> Option<Arc<[Tool]>> {
        if lock(&self.occupant).is_err()
            && let Err(error) = self.follow_store()
        {
            tracing::warn!(service = self.slug(), %error, "cannot read the tunnel's tools");
        }
        self.link.tools()
    }

    fn outage(&self) -> Option<String> {
        match self.occupant() {
            Ok(occupant) if !(occupant.is_authorised)() => Some(OFFLINE.to_owned()),
            Ok(occupant) if !occupant.settled.is_cancelled() => {
                Some("its tunnel is connecting".to_owned())
            }
            Ok(_) => self.link.outage(),
            Err(reason) => Some(self.elsewhere().unwrap_or(reason)),
        }
    }

    fn elsewhere(&self) -> Option<String> {
        let hub = self.occupant().err().and_then(|_| self.presence.hub())?;
        Some(format!(
            "its tunnel is connected to {hub}, and can be called only there: over HTTP, or \
             through `housekey bridge`"
        ))
    }

    fn notes(&self) -> Vec<String> {
        let slug = self.slug();
        let roles = self.link.setup.shared.store.tunnel_roles(slug).unwrap_or_default();
        let held = roles::waiting_changes(&roles)
            .into_iter()
            .map(|change| format!("waits for `housekey accept {slug}`: {}", change.summary));
        held.chain(self.link.inventory().notes.iter().cloned()).collect()
    }

    fn assess<'a>(&'a self, _call: Call<'a>) -> BoxFuture<'a, Result<Assessment, ToolResult>> {
        Box::pin(async { Ok(Assessment { is_risk_claimed: true, ..Assessment::default() }) })
    }

    fn run<'a>(&'a self, run: Run<'a>) -> BoxFuture<'a, Result<Ran, Error>> {
        Box::pin(self.link.call_tool(run))
    }

    fn features(&self) -> Option<&dyn Features> {
        Some(&self.link)
    }

    fn stop(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            if let Ok(occupant) = self.occupant() {
                occupant.evict(End::new(End::GOING_AWAY, "the hub is stopping"));
                occupant.gone.cancelled().await;
            }
        })
    }
}
