// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The hub itself: opening it, serving from it, closing it.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Once, Weak};
use std::time::Duration;

use futures_util::future::join_all;
use hub_store::{AuditLog, Store, hash_token, lock};
use mcp_catalog::{
    Cancellation, Change, Changes, Context, Dispatch, Peer, Progress, Refusal, ToolCall,
    ToolCatalog, ToolList, ToolResult, ToolSpec,
};
use mcp_core::Server;
use mcp_registry::Grouped;
use serde_json::Value;

use crate::admin::SignIns;
use crate::audit::{Masking, Recorder};
use crate::dispatch::{InFlight, unaudited};
use crate::kinds::Queues;
use crate::offer::OfService;
use crate::snapshot::Snapshot;
use crate::webhook::Notices;
use crate::{Admin, Caller, Config, Outcome, Result, Time, Token};

/// How soon connected clients hear of another process's change. Calls are bound by it at once.
const WATCH_EVERY: Duration = Duration::from_millis(200);

/// One process's hold on a store: the catalog and the dispatch of every account. Cloning is cheap.
///
/// Its async methods need a tokio runtime with I/O and time on; one thread is enough.
#[derive(Clone)]
pub struct Hub(Arc<Grouped<Arc<Core>, Arc<Core>>>);

/// The hub without `find_tools` and `call_tool`.
#[derive(Debug)]
pub(crate) struct Core {
    pub(crate) shared: Arc<Shared>,
    pub(crate) in_flight: InFlight,
    pub(crate) sign_ins: SignIns,
    pub(crate) notices: Notices,
    snapshot: Mutex<Arc<Snapshot>>,
    watching: Once,
    is_closing: AtomicBool,
}

/// What the services' backends may use too. It owns none of them.
#[derive(Debug)]
pub(crate) struct Shared {
    pub(crate) config: Config,
    pub(crate) store: Arc<Store>,
    pub(crate) log: AuditLog,
    /// Reaches connected clients. Told of all three lists after any change to the store.
    pub(crate) changes: Changes,
    pub(crate) queues: Queues,
}

impl Hub {
    /// Opens the store, creating or upgrading it if need be. No service is started.
    ///
    /// # Errors
    ///
    /// If the folder, the key or the store cannot be used, or a later release wrote the store.
    pub fn open(config: Config) -> Result<Self> {
        let key_file = config.key_file.as_deref();
        let store = Store::open(&config.data_dir, key_file, config.store_wait, Time::now)?;
        let log = AuditLog::start(&store, config.max_audit_backlog_bytes)?;
        let shared = Arc::new(Shared {
            config,
            store,
            log,
            changes: Changes::new(),
            queues: Queues::default(),
        });
        let core = Arc::new(Core {
            snapshot: Mutex::new(Arc::new(Snapshot::load(&shared, &Snapshot::default())?)),
            in_flight: InFlight::new(shared.config.max_calls_per_account),
            shared,
            notices: Notices::default(),
            sign_ins: SignIns::default(),
            watching: Once::new(),
            is_closing: AtomicBool::new(false),
        });
        Ok(Self(Arc::new(Grouped::new(core.clone(), core))))
    }

    /// Calls as `account`, on the word of whoever started this process.
    ///
    /// # Errors
    ///
    /// If there is no such account.
    pub fn caller(&self, account: &str) -> Result<Caller> {
        self.core().snapshot()?.require_account(account)?;
        Ok(Caller::new(account))
    }

    /// What is known of a bearer token, or `None` if it is unknown, revoked or expired.
    ///
    /// # Errors
    ///
    /// If the store cannot be read.
    pub fn authenticate(&self, token: &str) -> Result<Option<Token>> {
        Ok(self.core().snapshot()?.token(&hash_token(token)).cloned())
    }

    /// The owner's tools.
    pub fn admin(&self) -> Admin {
        Admin::local(self.core().clone())
    }

    /// Begins to tell connected clients of changes that other processes make.
    pub fn start(&self) {
        let core = self.core();
        core.watching.call_once(|| drop(tokio::spawn(watch(Arc::downgrade(core)))));
    }

    /// The MCP server for agents, to hand to a transport.
    pub fn server(&self) -> Server<Caller> {
        Server::builder("housekey", env!("CARGO_PKG_VERSION"), self.clone(), self.clone())
            .prompts(self.core().clone())
            .resources(self.core().clone())
            .completer(self.core().clone())
            .logging()
            .state_key(self.core().shared.store.keys().derive("requestState"))
            .build()
    }

    /// Makes one call, by the same path as a client's.
    ///
    /// # Errors
    ///
    /// If the caller holds no such tool or the arguments are invalid. Most other failures are
    /// results with `isError`.
    pub async fn call(
        &self,
        caller: &Caller,
        tool: &str,
        arguments: Value,
        on_progress: impl Fn(Progress) + Send + Sync + 'static,
    ) -> Result<ToolResult, mcp_catalog::Error> {
        let peer = Arc::new(ProgressOnly(on_progress));
        let context = Context::new(Arc::new(caller.clone()), peer, Cancellation::new());
        mcp_catalog::call_tool(self, self, tool, arguments, context).await
    }

    /// Ends the waits for approval, lets running calls finish, stops the services, writes the last
    /// audit records, and waits for the webhook to take its notices.
    ///
    /// # Errors
    ///
    /// If those records could not be written.
    pub async fn close(&self) -> Result<()> {
        let core = self.core();
        core.begin_closing();
        core.in_flight.drained().await;
        let snapshot = lock(&core.snapshot).clone();
        join_all(snapshot.services.values().map(|service| service.stop())).await;
        let flushed = core.shared.log.flush().await;
        core.notices.sent().await;
        flushed
    }

    pub(crate) fn core(&self) -> &Arc<Core> {
        self.0.catalog()
    }
}

impl Core {
    /// The state as it is now: a change that any process has committed is in it.
    pub(crate) fn snapshot(&self) -> Result<Arc<Snapshot>> {
        let snapshot = lock(&self.snapshot).clone();
        if self.shared.store.is_at(snapshot.epoch)? { Ok(snapshot) } else { self.reload() }
    }

    pub(crate) fn masking(&self, snapshot: &Snapshot) -> Masking {
        Masking::new(snapshot.credentials.clone(), self.shared.config.max_body_bytes)
    }

    pub(crate) fn begin_closing(&self) {
        self.is_closing.store(true, Ordering::Relaxed);
    }

    pub(crate) fn is_closing(&self) -> bool {
        self.is_closing.load(Ordering::Relaxed)
    }

    /// Asks the store itself.
    fn reload(&self) -> Result<Arc<Snapshot>> {
        let mut current = lock(&self.snapshot);
        if self.shared.store.epoch()? == current.epoch {
            return Ok(current.clone());
        }
        let next = Arc::new(Snapshot::load(&self.shared, &current)?);
        // Dropped outside the lock, with the backends that only it holds.
        let _previous = std::mem::replace(&mut *current, next.clone());
        drop(current);
        for change in [Change::Tools, Change::Prompts, Change::Resources] {
            self.shared.changes.notify(&change);
        }
        Ok(next)
    }
}

async fn watch(core: Weak<Core>) {
    let mut was_readable = true;
    loop {
        tokio::time::sleep(WATCH_EVERY).await;
        let Some(core) = core.upgrade().filter(|core| !core.is_closing()) else { return };
        let reloaded = core.reload();
        if let (Err(error), true) = (&reloaded, was_readable) {
            tracing::error!(%error, "cannot read the store");
        }
        was_readable = reloaded.is_ok();
    }
}

impl ToolCatalog<Caller> for Hub {
    fn tools(
        &self,
        caller: &Caller,
    ) -> impl Future<Output = Result<ToolList, mcp_catalog::Error>> + Send {
        self.0.tools(caller)
    }

    fn tool(
        &self,
        caller: &Caller,
        name: &str,
    ) -> impl Future<Output = Result<Option<Arc<ToolSpec>>, mcp_catalog::Error>> + Send {
        self.0.tool(caller, name)
    }

    fn changes(&self) -> Option<Changes> {
        self.core().changes()
    }
}

impl Dispatch<Caller> for Hub {
    async fn call(
        &self,
        call: ToolCall,
        context: Context<Caller>,
    ) -> Result<ToolResult, mcp_catalog::Error> {
        // A search reaches no service, and so would leave no record. `call_tool` leaves its tool's.
        if call.name() == "find_tools" && call.spec().attachment::<OfService>().is_none() {
            let (log, account) = (&self.core().shared.log, &context.caller().account);
            let mut record = Recorder::open(log, account, call.name()).await.map_err(unaudited)?;
            record.entry.outcome = Outcome::Ok;
        }
        self.0.call(call, context).await
    }

    fn refused(&self, refusal: Refusal<'_>, caller: &Caller) -> impl Future<Output = ()> + Send {
        self.0.refused(refusal, caller)
    }
}

impl fmt::Debug for Hub {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Hub").field(&self.core().shared.config.data_dir).finish()
    }
}

struct ProgressOnly<F>(F);

impl<F: Fn(Progress) + Send + Sync + 'static> Peer for ProgressOnly<F> {
    fn wants_progress(&self) -> bool {
        true
    }

    fn progress(&self, progress: Progress) {
        self.0(progress);
    }
}
