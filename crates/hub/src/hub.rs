// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The hub itself: opening it, serving from it, closing it.
//!
//! An `async fn` is compiled again in each crate that awaits it, with all that it awaits. So the large
//! futures behind the hub's public methods are boxed.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use hub_api::{HookEvent, Result, Token};
use hub_store::hash_token;
use mcp_catalog::{
    BoxFuture, Cancellation, Changes, Context, Dispatch, Peer, Progress, Refusal, ToolCall,
    ToolCatalog, ToolList, ToolResult, ToolSpec,
};
use mcp_core::Server;
use serde_json::Value;

use crate::admin::{Admin, AdminCatalog};
use crate::base::{Caller, Clock, Config};
use crate::call::{AgentTools, Core, ListChanges};

/// A hub on one store: the catalog and the dispatch of every account. Cloning is cheap.
///
/// Its async methods need a tokio runtime with I/O and time on; one thread is enough.
#[derive(Clone)]
pub struct Hub(Arc<Parts>);

struct Parts {
    agents: Arc<AgentTools>,
    owner: AdminCatalog,
}

impl Hub {
    /// Opens the store, creating or upgrading it if need be. No service is started.
    ///
    /// # Errors
    ///
    /// If the folder, the key or the store cannot be used, or a later release wrote the store.
    pub fn open(config: Config) -> Result<Self> {
        let start_wait = config.start_wait;
        let agents = Arc::new(AgentTools::new(Core::open(config)?));
        Ok(Self(Arc::new(Parts { owner: AdminCatalog::new(agents.clone(), start_wait), agents })))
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
    /// This counts as a use of it.
    ///
    /// # Errors
    ///
    /// If the store cannot be read.
    pub fn authenticate(&self, token: &str) -> Result<Option<Token>> {
        let snapshot = self.core().snapshot()?;
        let known = snapshot.use_token(&hash_token(token), &self.core().shared.store);
        Ok(known.map(|known| known.about.clone()))
    }

    /// For the console: the records of the owner's changes that `work` makes name the token `id`.
    #[doc(hidden)]
    pub async fn acting_with<T>(id: &str, work: impl Future<Output = T>) -> T {
        hub_store::acting_with(id.into(), work).await
    }

    /// For the console: the clock that it was opened with.
    #[doc(hidden)]
    pub fn clock(&self) -> &Clock {
        &self.core().shared.config.clock
    }

    /// The owner's tools.
    pub fn admin(&self) -> Admin {
        Admin::local(self.0.owner.clone())
    }

    /// For the console. Its answers hold what is known now, and wait for no service to start.
    #[doc(hidden)]
    pub fn admin_without_waiting(&self) -> Admin {
        Admin::local(AdminCatalog::new(self.0.agents.clone(), Duration::ZERO))
    }

    /// Begins to tell connected clients of changes that other processes make. From now on those
    /// processes count this one as a running hub.
    pub fn start(&self) {
        self.core().follow_store();
    }

    /// The MCP server for agents, to hand to a transport.
    pub fn server(&self) -> Server<Caller> {
        let core = self.core().clone();
        let list_changes = ListChanges::new(core.clone());
        Server::builder("housekey", env!("CARGO_PKG_VERSION"), self.clone(), self.clone())
            .prompts(self.core().clone())
            .resources(self.core().clone())
            .completer(self.core().clone())
            .changes_by_caller(move |caller| list_changes.of(caller))
            .instructions_by_caller(move |caller| {
                let core = core.clone();
                async move { core.instructions(&caller).await }
            })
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
        self.call_in(context, tool, arguments).await
    }

    fn call_in<'a>(
        &'a self,
        context: Context<Caller>,
        tool: &'a str,
        arguments: Value,
    ) -> BoxFuture<'a, Result<ToolResult, mcp_catalog::Error>> {
        Box::pin(mcp_catalog::call_tool(self, self, tool, arguments, context))
    }

    /// For `housekey hook`. The result is an error unless the client may go on.
    #[doc(hidden)]
    pub fn hook(&self, caller: &Caller, event: HookEvent) -> BoxFuture<'_, ToolResult> {
        Box::pin(self.core().hear_hook(event, Context::detached(caller.clone())))
    }

    /// For `housekey hook`, which exits without dropping the hub.
    #[doc(hidden)]
    pub fn tidy_up(&self) -> Result<()> {
        self.core().shared.store.tidy_up()
    }

    /// Ends the waits for approval, lets running calls finish, stops the services, writes the last
    /// audit records, and waits for the webhook to take its notices.
    ///
    /// # Errors
    ///
    /// If those records could not be written.
    pub async fn close(&self) -> Result<()> {
        self.core().close().await
    }

    pub(crate) fn admin_catalog(&self) -> &AdminCatalog {
        &self.0.owner
    }

    pub(crate) fn core(&self) -> &Arc<Core> {
        self.0.agents.core()
    }
}

impl ToolCatalog<Caller> for Hub {
    fn tools(
        &self,
        caller: &Caller,
    ) -> impl Future<Output = Result<ToolList, mcp_catalog::Error>> + Send {
        self.0.agents.tools(caller)
    }

    fn tool(
        &self,
        caller: &Caller,
        name: &str,
    ) -> impl Future<Output = Result<Option<Arc<ToolSpec>>, mcp_catalog::Error>> + Send {
        self.0.agents.tool(caller, name)
    }

    fn changes(&self) -> Option<Changes> {
        self.core().changes()
    }
}

impl Dispatch<Caller> for Hub {
    fn call(
        &self,
        call: ToolCall,
        context: Context<Caller>,
    ) -> impl Future<Output = Result<ToolResult, mcp_catalog::Error>> + Send {
        self.0.agents.call(call, context)
    }

    fn refused(&self, refusal: Refusal<'_>, caller: &Caller) -> impl Future<Output = ()> + Send {
        self.0.agents.refused(refusal, caller)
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
