// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `kind: tunnel`: an MCP server that dials in. Its connections come from the layer `serve`.

mod lock_file;
pub(crate) mod roles;

use std::any::Any;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use hub_store::lock;
use mcp_catalog::{BoxFuture, Cancellation, Error, ToolResult};
use mcp_client::{Client, Revision, Transport};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tunnel::Disconnect;

use self::lock_file::LockFile;
use super::mcp::Upstream;
use crate::backend::{Assessment, Backend, Call, Features, Finished, Run, Setup, Tool};

const OFFLINE: &str = "its tunnel is offline";

pub(crate) struct Tunnel {
    upstream: Upstream,
    lock_file: LockFile,
    /// The newest registered connection, or why there is none.
    connection: Mutex<Result<Arc<Connection>, String>>,
    /// Locked by the connection that is using `upstream`, so that the next one waits until it is done.
    upstream_lock: tokio::sync::Mutex<()>,
    unregistered: OnceLock<Arc<Semaphore>>,
    /// The store's epoch when the tools were last read from it.
    recalled_at: AtomicI64,
}

/// One socket that has registered.
struct Connection {
    is_authorised: Box<dyn Fn() -> bool + Send + Sync>,
    close_reason: OnceLock<Disconnect>,
    asked_to_close: Cancellation,
    /// It is serving, or never will.
    handshake_ended: Cancellation,
    gone: Cancellation,
}

/// Makes one connection the [`Tunnel`]'s current one, until it is dropped or replaced.
pub(crate) struct ConnectionGuard<'a> {
    tunnel: &'a Tunnel,
    connection: Arc<Connection>,
}

impl Tunnel {
    pub(super) fn new(setup: Setup) -> Self {
        Self {
            lock_file: LockFile::new(&setup.shared.config.data_dir, &setup.service.slug),
            upstream: Upstream::new(setup, OFFLINE),
            connection: Mutex::new(Err(OFFLINE.to_owned())),
            upstream_lock: tokio::sync::Mutex::new(()),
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
        &self.upstream.setup.service.slug
    }

    /// One of `most` places for sockets that have yet to register.
    pub(crate) fn admit(&self, most: usize) -> Option<OwnedSemaphorePermit> {
        let places = || Arc::new(Semaphore::new(most.min(Semaphore::MAX_PERMITS)));
        self.unregistered.get_or_init(places).clone().try_acquire_owned().ok()
    }

    /// Takes the place of any other connection. `is_authorised` is asked before each call, so that
    /// a revocation binds even the call that comes before the socket has been closed.
    pub(crate) fn take_over(
        &self,
        is_authorised: impl Fn() -> bool + Send + Sync + 'static,
    ) -> ConnectionGuard<'_> {
        let connection = Arc::new(Connection {
            is_authorised: Box::new(is_authorised),
            close_reason: OnceLock::new(),
            asked_to_close: Cancellation::new(),
            handshake_ended: Cancellation::new(),
            gone: Cancellation::new(),
        });
        let previous = std::mem::replace(&mut *lock(&self.connection), Ok(connection.clone()));
        if let Ok(previous) = previous {
            previous.ask_to_close(Disconnect::new(
                Disconnect::REPLACED,
                "another connection has replaced this one",
            ));
        }
        ConnectionGuard { tunnel: self, connection }
    }

    fn connection(&self) -> Result<Arc<Connection>, String> {
        lock(&self.connection).clone()
    }

    /// The process that has the connection stores the tools, and advances the epoch.
    fn follow_store(&self) -> hub_api::Result<()> {
        let store = &self.upstream.setup.shared.store;
        if !store.is_at(self.recalled_at.load(Ordering::Relaxed))? {
            let epoch = store.epoch()?;
            self.upstream.recall();
            self.recalled_at.store(epoch, Ordering::Relaxed);
        }
        Ok(())
    }
}

impl Connection {
    fn ask_to_close(&self, end: Disconnect) {
        self.close_reason.get_or_init(|| end);
        self.asked_to_close.cancel();
    }
}

impl ConnectionGuard<'_> {
    /// Ends when the connection is replaced, or the hub stops.
    pub(crate) async fn asked_to_close(&self) -> Disconnect {
        self.connection.asked_to_close.cancelled().await;
        self.connection.close_reason.get().cloned().unwrap_or_else(Disconnect::revoked)
    }

    /// Is the MCP client of `transport` until that ends or fails, and says why. `url` is this hub's.
    pub(crate) async fn serve(
        &self,
        transport: Transport,
        revision: Option<Revision>,
        url: &str,
    ) -> String {
        let Tunnel { upstream, lock_file, upstream_lock, .. } = self.tunnel;
        let _locked = upstream_lock.lock().await;
        let mut options = upstream.options();
        if let Some(revision) = revision {
            options = options.with_revision(revision);
        }
        let client = match Client::connect(transport, options).await {
            Ok(client) => client,
            Err(error) => return format!("the MCP handshake failed: {error}"),
        };
        let connected = upstream.next_connection();
        let announcing = async {
            connected.await;
            self.connection.handshake_ended.cancel();
            let announced = lock_file.announce(url).await;
            if let Err(error) = &announced {
                tracing::warn!(%error, "cannot tell other processes that a tunnel is connected");
            }
            std::future::pending().await
        };
        let reason = tokio::select! {
            reason = upstream.serve(client.clone()) => reason,
            reason = upstream.until_hung(&client) => reason,
            never = announcing => never,
        };
        upstream.disconnect(OFFLINE).await;
        reason
    }

    /// Marks the tunnel as offline for `reason`, unless another connection has taken over.
    pub(crate) fn mark_offline(&self, reason: &str) {
        let mut current = lock(&self.tunnel.connection);
        if current.as_ref().is_ok_and(|current| Arc::ptr_eq(current, &self.connection)) {
            *current = Err(format!("{OFFLINE}\n{reason}"));
        }
    }
}

impl Drop for ConnectionGuard<'_> {
    fn drop(&mut self) {
        self.mark_offline("its connection ended");
        self.connection.handshake_ended.cancel();
        self.connection.gone.cancel();
    }
}

impl Backend for Tunnel {
    /// Waits only for one that has registered and is still in its handshake.
    fn finished_starting(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            while let Some(connection) =
                self.connection().ok().filter(|it| !it.handshake_ended.is_cancelled())
            {
                connection.handshake_ended.cancelled().await;
            }
        })
    }

    fn tools(&self) -> Option<Arc<[Tool]>> {
        if lock(&self.connection).is_err()
            && let Err(error) = self.follow_store()
        {
            tracing::warn!(service = self.slug(), %error, "cannot read the tunnel's tools");
        }
        self.upstream.tools()
    }

    fn outage(&self) -> Option<String> {
        match self.connection() {
            Ok(connection) if !(connection.is_authorised)() => Some(OFFLINE.to_owned()),
            Ok(connection) if !connection.handshake_ended.is_cancelled() => {
                Some("its tunnel is connecting".to_owned())
            }
            Ok(_) => self.upstream.outage(),
            Err(reason) => Some(self.elsewhere().unwrap_or(reason)),
        }
    }

    fn frozen(&self) -> Option<String> {
        self.upstream.frozen()
    }

    fn elsewhere(&self) -> Option<String> {
        let hub = self.connection().err().and_then(|_| self.lock_file.hub())?;
        Some(format!(
            "its tunnel is connected to {hub}, and can be called only there: over HTTP, or \
             through `housekey bridge`"
        ))
    }

    fn notes(&self) -> Vec<String> {
        let slug = self.slug();
        let roles = self.upstream.setup.shared.store.tunnel_roles(slug).unwrap_or_default();
        let waiting = roles::waiting_changes(&roles)
            .into_iter()
            .map(|change| format!("waits for `housekey accept {slug}`: {}", change.summary));
        let of_server = self.upstream.inventory().notes.clone();
        waiting.chain(of_server).chain(self.upstream.note_on_silence()).collect()
    }

    fn assess<'a>(&'a self, _call: Call<'a>) -> BoxFuture<'a, Result<Assessment, ToolResult>> {
        Box::pin(async { Ok(Assessment { is_risk_claimed: true, ..Assessment::default() }) })
    }

    fn run<'a>(&'a self, run: Run<'a>) -> BoxFuture<'a, Result<Finished, Error>> {
        Box::pin(self.upstream.call_tool(run))
    }

    fn features(&self) -> Option<&dyn Features> {
        Some(&self.upstream)
    }

    fn stop(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            if let Ok(connection) = self.connection() {
                connection
                    .ask_to_close(Disconnect::new(Disconnect::GOING_AWAY, "the hub is stopping"));
                connection.gone.cancelled().await;
            }
        })
    }
}
