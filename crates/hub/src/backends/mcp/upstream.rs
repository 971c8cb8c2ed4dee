// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The hub's side of one MCP server, whoever made the connection.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use hub_store::lock;
use mcp_catalog::{BoxFuture, Cancellation, Change, Changes, Object};
use mcp_client::{Client, Error, ErrorKind, Limits, Options, Request, Subscription};
use sandbox::Sandbox;
use serde_json::json;
use tokio::sync::Notify;
use tokio::sync::futures::Notified;
use tokio::time::{sleep, timeout};

use super::inventory;
use super::liveness::{self, Liveness};
use super::observer::Observer;
use super::parked::ParkedCalls;
use crate::backend::{Features, Inventory, Sender, Setup, Tool, sandbox_policy};

/// Finds changes that a server does not announce, and a URL that has stopped answering.
const REFRESH_EVERY: Duration = Duration::from_mins(1);
/// A server that announces changes without end is asked no more often than this.
const REFRESH_PAUSE: Duration = Duration::from_millis(100);

/// A server's lists and its current connection, if it has one.
pub(crate) struct Upstream {
    pub(crate) setup: Setup,
    pub(super) parked: ParkedCalls,
    pub(super) liveness: Liveness,
    /// The client, or why there is none.
    connection: Mutex<Result<Client, String>>,
    /// Set from the handshake on, so that a client that is not serving yet is closed too.
    open_client: Mutex<Option<Client>>,
    inventory: Mutex<Arc<Inventory>>,
    /// Locked for the whole of a refresh, so that an older list never replaces a newer one.
    observer: tokio::sync::Mutex<Observer>,
    watched: Arc<Mutex<Watched>>,
    from_server: Changes,
    needs_refresh: Arc<Notify>,
    connected: Notify,
    first_attempt_ended: Cancellation,
    /// It owns the server's temporary folder, which so outlasts a restart.
    sandbox: OnceLock<Sandbox>,
}

/// The resources that clients have asked to hear of, oldest first.
type Watched = VecDeque<(String, Option<Subscription>)>;

impl Upstream {
    /// `outage` says why it has no connection yet.
    pub(crate) fn new(setup: Setup, outage: &str) -> Self {
        Self {
            parked: ParkedCalls::new(&setup.shared.config),
            liveness: Liveness::default(),
            connection: Mutex::new(Err(outage.to_owned())),
            open_client: Mutex::default(),
            inventory: Mutex::new(Arc::new(Inventory::recall(&setup))),
            observer: tokio::sync::Mutex::default(),
            watched: Arc::default(),
            from_server: Changes::new(),
            needs_refresh: Arc::default(),
            connected: Notify::new(),
            first_attempt_ended: Cancellation::new(),
            sandbox: OnceLock::new(),
            setup,
        }
    }

    /// What a client for [`Self::serve`] must be made with.
    pub(crate) fn options(&self) -> Options {
        let mut limits = Limits::default();
        limits.message_bytes = self.setup.shared.config.max_upstream_message_bytes;
        limits.connect_timeout = liveness::connect_timeout(&self.setup.service.kind);
        // Not roots: a server takes them for its whole session, which every account shares, and
        // some widen their reach to whatever a client names.
        let capabilities = json!({"elicitation": {"form": {}, "url": {}}, "sampling": {}});
        Options::new("housekey", env!("CARGO_PKG_VERSION"))
            .with_capabilities(capabilities)
            .with_changes(self.from_server.clone())
            .with_limits(limits)
    }

    /// The server's sandbox, if it is to have one. The error says why it cannot.
    pub(super) fn sandbox(&self) -> Result<Option<&Sandbox>, String> {
        let Setup { service, credentials, shared } = &self.setup;
        let Some(mut policy) = sandbox_policy(&service.kind, &credentials.0, &shared.config) else {
            return Ok(None);
        };
        policy.changeable = shared.changeable.clone();
        let sandbox = Sandbox::new(policy).map_err(|error| error.to_string())?;
        Ok(Some(self.sandbox.get_or_init(|| sandbox)))
    }

    /// What the server's sandbox allows, if it has one and a failure looks like its doing.
    pub(super) fn denial_hint(&self, failure: impl FnOnce() -> String) -> Option<String> {
        self.sandbox.get()?.explain(&failure())
    }

    /// Serves through `client` until it fails, and says why. [`disconnect`](Self::disconnect) next.
    pub(crate) async fn serve(&self, client: Client) -> String {
        *lock(&self.open_client) = Some(client.clone());
        let (needs_refresh, watched) = (self.needs_refresh.clone(), self.watched.clone());
        let clients = self.setup.shared.changes.clone();
        let _listening = self.from_server.listen(move |change| match change {
            Change::Resource(uri) if lock(&watched).iter().any(|(known, _)| known == uri) => {
                clients.notify(change);
            }
            Change::Resource(_) => {}
            _ => needs_refresh.notify_one(),
        });
        let error = tokio::select! {
            biased;
            error = client.closed() => error,
            error = self.keep_lists_current(&client) => error,
        };
        describe(&error, &client.stderr_tail())
    }

    /// Marks the service as down, and ends its connection.
    pub(crate) async fn disconnect(&self, reason: &str) {
        let previous = std::mem::replace(&mut *lock(&self.connection), Err(reason.to_owned()));
        if previous.is_ok() {
            tracing::info!(service = self.setup.service.slug, "disconnected");
        }
        self.first_attempt_ended.cancel();
        self.parked.clear();
        let open_client = lock(&self.open_client).clone();
        if let Some(client) = open_client {
            client.close().await;
        }
        lock(&self.open_client).take();
    }

    /// Has [`disconnect`](Self::disconnect) leave the client open until its last call has ended.
    pub(super) fn keep_client_for_running_calls(&self) {
        lock(&self.open_client).take();
    }

    /// Waits until it has been up or down once.
    pub(crate) async fn finished_starting(&self) {
        if !self.first_attempt_ended.is_cancelled() {
            self.first_attempt_ended.cancelled().await;
        }
    }

    /// Ends when it next begins to serve, counting from this call.
    pub(crate) fn next_connection(&self) -> Notified<'_> {
        self.connected.notified()
    }

    /// Takes the tools from the store again, where another process may have put newer ones.
    pub(crate) fn recall(&self) {
        let Inventory { tools, instructions, .. } = Inventory::recall(&self.setup);
        let mut current = lock(&self.inventory);
        let mut next = Inventory { tools, instructions, ..Inventory::clone(&current) };
        next.share_equal_tools(&current);
        *current = Arc::new(next);
    }

    pub(crate) fn outage(&self) -> Option<String> {
        lock(&self.connection).as_ref().err().cloned()
    }

    pub(crate) fn tools(&self) -> Option<Arc<[Tool]>> {
        lock(&self.inventory).tools.clone()
    }

    async fn subscribe(&self, uri: &str) {
        let is_this = |(known, _): &(String, _)| known == uri;
        if lock(&self.watched).iter().any(|entry| is_this(entry) && entry.1.is_some()) {
            return;
        }
        let subscription = match self.client() {
            Some(client) => client.subscribe(uri).await.ok(),
            None => None,
        };
        let mut watched = lock(&self.watched);
        watched.retain(|entry| !is_this(entry));
        watched.push_back((uri.to_owned(), subscription));
        if watched.len() > self.setup.shared.config.max_watched_resources {
            watched.pop_front();
        }
    }

    pub(super) fn client(&self) -> Option<Client> {
        lock(&self.connection).as_ref().ok().cloned()
    }

    /// A request failed in a way that may mean the server is gone.
    pub(super) fn check_soon(&self) {
        self.needs_refresh.notify_one();
    }

    async fn keep_lists_current(&self, client: &Client) -> Error {
        let config = &self.setup.shared.config;
        if let Err(error) = self.refresh(client, config.discovery_wait).await {
            return error;
        }
        if self.inventory().is_partial {
            self.needs_refresh.notify_one();
        }
        *lock(&self.connection) = Ok(client.clone());
        self.connected.notify_waiters();
        self.first_attempt_ended.cancel();
        tracing::info!(service = self.setup.service.slug, "connected");
        self.renew_watches().await;
        loop {
            let _ = timeout(REFRESH_EVERY, self.needs_refresh.notified()).await;
            self.parked.expire();
            // A server that is only busy, or lists badly for once, keeps its calls and its lists.
            if let Err(error) = self.refresh(client, config.start_wait).await
                && means_down(&error)
            {
                return error;
            }
            sleep(REFRESH_PAUSE).await;
        }
    }

    async fn refresh(&self, client: &Client, extra_wait: Duration) -> Result<(), Error> {
        let mut observer = self.observer.lock().await;
        let mut next = Inventory::fetch(client, &self.setup, &self.inventory(), extra_wait).await?;
        let previous = self.inventory();
        next.share_equal_tools(&previous);
        let changes = next.changes_since(&previous);
        let has_changed =
            changes.contains(&Change::Tools) || next.instructions != previous.instructions;
        observer.observe(&self.setup, &next, has_changed).await;
        if !observer.is_current() {
            // Offered now, a changed tool would run under the rules of the old one.
            self.needs_refresh.notify_one();
            return Ok(());
        }
        let next = Arc::new(next);
        *lock(&self.inventory) = next.clone();
        changes.iter().for_each(|change| self.setup.shared.changes.notify(change));
        if changes.contains(&Change::Tools) {
            self.setup.remember_tools(next.tools_to_remember(&self.setup.shared.secrets())).await;
        }
        Ok(())
    }

    async fn renew_watches(&self) {
        let earlier = std::mem::take(&mut *lock(&self.watched));
        lock(&self.watched).extend(earlier.iter().map(|(uri, _)| (uri.clone(), None)));
        for (uri, _) in earlier {
            self.subscribe(&uri).await;
        }
    }
}

impl Features for Upstream {
    fn has(&self, capability: &str) -> bool {
        let is_advertised = |client: Client| client.server().capability(capability).is_some();
        // Completions are older than the capability that names them.
        inventory::offers(&self.setup.service, capability)
            && (capability == "completions" || self.client().is_none_or(is_advertised))
    }

    fn inventory(&self) -> Arc<Inventory> {
        lock(&self.inventory).clone()
    }

    fn list_again(&self) -> BoxFuture<'_, Result<(), String>> {
        Box::pin(async {
            let client = lock(&self.connection).clone()?;
            let wait = self.setup.shared.config.start_wait;
            self.refresh(&client, wait).await.map_err(|error| error.to_string())?;
            let is_current = self.observer.lock().await.is_current();
            if is_current { Ok(()) } else { Err("the store cannot be written".to_owned()) }
        })
    }

    fn forward<'a>(
        &'a self,
        request: Request,
        sender: Sender<'a>,
    ) -> BoxFuture<'a, Result<Object, mcp_catalog::Error>> {
        Box::pin(async move { self.ask(request, &sender).await })
    }

    fn watch<'a>(&'a self, uri: &'a str) -> BoxFuture<'a, ()> {
        Box::pin(self.subscribe(uri))
    }
}

pub(super) fn means_down(error: &Error) -> bool {
    use ErrorKind::{Disconnected, Http, SessionEnded, Unauthorized, Unreachable};
    matches!(error.kind(), Unreachable | Disconnected | Unauthorized | SessionEnded | Http)
        && error.status() != Some(429)
}

/// Agents see the first line alone, so the server's own output starts on the second.
pub(super) fn describe(error: &Error, stderr_tail: &str) -> String {
    let reason = error.to_string().replace('\n', " ");
    format!("{reason}\n{}", stderr_tail.trim()).trim_end().to_owned()
}
