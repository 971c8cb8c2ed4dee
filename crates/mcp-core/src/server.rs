// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What a server offers, and its settings.

use std::fmt;
use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

use mcp_catalog::{
    BoxFuture, CacheHint, Changes, Completer, Context, Dispatch, Error, Object, PromptCatalog,
    ResourceCatalog, ToolCatalog,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tracing::Span;

use crate::Tasks;
use crate::host::{Completions, Prompts, Resources, Tools};
use crate::lists::ToolPages;
use crate::own_methods::{MethodTaken, OwnMethods};
use crate::reply::ServerInfo;
use crate::signer::StateSigner;
use crate::tasks::TaskTable;

/// Who a request is from, in the host's own terms. Use `()` if all callers are alike.
///
/// The server never looks inside. It only tells callers apart, so that one cannot use another's
/// session, task or `requestState`. The last is bound through `Hash`, so hash every field that `Eq`
/// compares, as deriving both does.
pub trait Caller: Eq + Hash + Send + Sync + 'static {}

impl<T: Eq + Hash + Send + Sync + 'static> Caller for T {}

/// An MCP server, ready for a transport. Cloning is cheap.
pub struct Server<C = ()>(pub(crate) Arc<ServerSetup<C>>);

/// Adds to a [`Server`] what it has besides tools.
#[must_use]
pub struct ServerBuilder<C = ()>(ServerSetup<C>);

/// The host's catalogs and settings, which all sessions of a server share.
pub(crate) struct ServerSetup<C> {
    pub(crate) info: ServerInfo,
    pub(crate) instructions: Option<String>,
    pub(crate) instructions_by_caller: Option<InstructionsByCaller<C>>,
    pub(crate) tools: Box<dyn Tools<C>>,
    pub(crate) prompts: Option<Box<dyn Prompts<C>>>,
    pub(crate) resources: Option<Box<dyn Resources<C>>>,
    pub(crate) completions: Option<Box<dyn Completions<C>>>,
    pub(crate) own_methods: OwnMethods<C>,
    pub(crate) extensions: Object,
    pub(crate) on_span: Option<OnSpan>,
    pub(crate) tasks: Option<TaskTable<C>>,
    pub(crate) has_logging: bool,
    pub(crate) changes: ChangeSources,
    pub(crate) changes_by_caller: Option<ChangesByCaller<C>>,
    pub(crate) cache_hint: CacheHint,
    pub(crate) page_size: usize,
    pub(crate) max_batch: usize,
    pub(crate) max_watched_resources: usize,
    pub(crate) signer: StateSigner,
    pub(crate) tool_pages: ToolPages,
}

type InstructionsByCaller<C> =
    Box<dyn Fn(Arc<C>) -> BoxFuture<'static, Option<String>> + Send + Sync>;
type OnSpan = Box<dyn Fn(&Span, &Object) + Send + Sync>;
type ChangesByCaller<C> = Box<dyn Fn(&C) -> Arc<Changes> + Send + Sync>;

/// Where each catalog announces its changes.
pub(crate) struct ChangeSources {
    pub(crate) tools: Option<Changes>,
    pub(crate) prompts: Option<Changes>,
    pub(crate) resources: Option<Changes>,
}

impl<C: Caller> Server<C> {
    /// Starts a server that lists, looks up and validates through `catalog`, and runs tools through
    /// `dispatch`. To use one value as both, put it in an [`Arc`].
    pub fn builder(
        name: impl Into<String>,
        version: impl Into<String>,
        catalog: impl ToolCatalog<C>,
        dispatch: impl Dispatch<C>,
    ) -> ServerBuilder<C> {
        let info = [("name", name.into()), ("version", version.into())];
        let info: Object = info.into_iter().map(|(key, text)| (key.into(), text.into())).collect();
        ServerBuilder(ServerSetup {
            info: ServerInfo::new(info),
            instructions: None,
            instructions_by_caller: None,
            changes: ChangeSources { tools: catalog.changes(), prompts: None, resources: None },
            changes_by_caller: None,
            tools: Box::new((Arc::new(catalog), dispatch)),
            prompts: None,
            resources: None,
            completions: None,
            own_methods: OwnMethods::new(),
            extensions: Object::new(),
            on_span: None,
            tasks: None,
            has_logging: false,
            cache_hint: CacheHint::default(),
            page_size: usize::MAX,
            max_batch: 100,
            max_watched_resources: 1024,
            signer: StateSigner::default(),
            tool_pages: ToolPages::default(),
        })
    }
}

impl<C: Caller> ServerBuilder<C> {
    /// Offers prompts.
    pub fn prompts(mut self, catalog: impl PromptCatalog<C>) -> Self {
        self.0.changes.prompts = catalog.changes();
        self.0.prompts = Some(Box::new(catalog));
        self
    }

    /// Offers resources.
    pub fn resources(mut self, catalog: impl ResourceCatalog<C>) -> Self {
        self.0.changes.resources = catalog.changes();
        self.0.resources = Some(Box::new(catalog));
        self
    }

    /// Offers completion of arguments.
    pub fn completer(mut self, completer: impl Completer<C>) -> Self {
        self.0.completions = Some(Box::new(completer));
        self
    }

    /// Offers the tasks extension of 2026-07-28, so that a tool call can outlast its request. A call
    /// becomes a task through [`Context::start_task`](mcp_catalog::Context::start_task).
    pub fn tasks(mut self, settings: Tasks<C>) -> Self {
        self.0.tasks = Some(TaskTable::new(settings));
        self
    }

    /// Serves a request of the host's own, in every revision. Give `name` a prefix, as in `acme/status`.
    ///
    /// `handler` gets the parameters without `_meta`, and can take `()` for none. Its result must
    /// serialise to an object or be `()`. Every caller can send it. Since 2026-07-28 it cannot ask
    /// the client.
    ///
    /// # Errors
    ///
    /// If the server has a method of that name, or it is a notification's.
    pub fn method<P: DeserializeOwned, R: Serialize, F>(
        mut self,
        name: impl Into<String>,
        handler: impl Fn(P, Context<C>) -> F + Send + Sync + 'static,
    ) -> Result<Self, MethodTaken>
    where
        F: Future<Output = Result<R, Error>> + Send + 'static,
    {
        self.0.own_methods.add(name.into(), handler)?;
        Ok(self)
    }

    /// Announces an extension of the host's own, such as `com.example/status`, among the server's
    /// capabilities: under `extensions`, or before 2026-07-28 under `experimental`.
    pub fn extension(mut self, id: impl Into<String>, settings: Object) -> Self {
        self.0.extensions.insert(id.into(), settings.into());
        self
    }

    /// Has `prepare` called with each request's span and `_meta`, before the span is entered. This is
    /// the place to set the span's OpenTelemetry parent from `traceparent`. It is called only if a
    /// subscriber wants the span, and must not block.
    pub fn on_span(mut self, prepare: impl Fn(&Span, &Object) + Send + Sync + 'static) -> Self {
        self.0.on_span = Some(Box::new(prepare));
        self
    }

    /// Has each client hear only the changes that concern its caller, for a host whose lists differ
    /// by caller. By default every client hears whatever the catalogs announce.
    ///
    /// `changes_of` is called whenever a client begins to listen, and must not block. Its result
    /// takes the place of the catalogs' own `changes`, for those catalogs that have any. The server
    /// keeps it for as long as that client listens, so the host can keep just a
    /// [`Weak`](std::sync::Weak).
    pub fn changes_by_caller(
        mut self,
        changes_of: impl Fn(&C) -> Arc<Changes> + Send + Sync + 'static,
    ) -> Self {
        self.0.changes_by_caller = Some(Box::new(changes_of));
        self
    }

    /// Offers logs. Without this, what handlers log is dropped.
    pub fn logging(mut self) -> Self {
        self.0.has_logging = true;
        self
    }

    /// Tells the model how to use this server.
    pub fn instructions(mut self, instructions: impl Into<String>) -> Self {
        self.0.instructions = Some(instructions.into());
        self
    }

    /// Gives each caller its own instructions, or those of [`Self::instructions`] if `instructions_of`
    /// returns `None`. The reply to `initialize` or `server/discover` waits for it, so it must end
    /// soon. Do not combine it with [`CacheHint::public`], which lets callers share that reply.
    pub fn instructions_by_caller<F>(
        mut self,
        instructions_of: impl Fn(Arc<C>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Option<String>> + Send + 'static,
    {
        self.0.instructions_by_caller =
            Some(Box::new(move |caller| Box::pin(instructions_of(caller))));
        self
    }

    /// Sets a field of the server's identity, such as `title`, `icons` or `websiteUrl`.
    pub fn info(mut self, key: &str, value: impl Into<Value>) -> Self {
        let mut fields = self.0.info.fields;
        fields.insert(key.to_owned(), value.into());
        self.0.info = ServerInfo::new(fields);
        self
    }

    /// Says how lists and resources may be cached. By default they may not.
    pub fn cache_hint(mut self, hint: CacheHint) -> Self {
        self.0.cache_hint = hint;
        self
    }

    /// Splits lists into pages of this many entries, at least one. By default there is one page.
    pub fn page_size(mut self, entries: usize) -> Self {
        self.0.page_size = entries.max(1);
        self
    }

    /// Limits the messages in a batch. The default is 100.
    pub fn max_batch(mut self, messages: usize) -> Self {
        self.0.max_batch = messages;
        self
    }

    /// Limits the resources that one session or subscription watches. The default is 1,024.
    pub fn max_watched_resources(mut self, resources: usize) -> Self {
        self.0.max_watched_resources = resources;
        self
    }

    /// Sets the secret that seals `requestState`. By default each server makes up its own, so a
    /// request must finish its rounds on one. Servers of one build may share a key.
    pub fn state_key(mut self, key: [u8; 32]) -> Self {
        self.0.signer.key = Some(key).into();
        self
    }

    /// Sets how long a client may take over a round. The default is 15 minutes.
    pub fn state_lifetime(mut self, lifetime: Duration) -> Self {
        self.0.signer.lifetime = lifetime;
        self
    }

    /// Finishes the server.
    pub fn build(self) -> Server<C> {
        Server(Arc::new(self.0))
    }
}

impl<C> Clone for Server<C> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<C> fmt::Debug for Server<C> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Server").field(&self.0.info.fields).finish()
    }
}

impl<C> fmt::Debug for ServerBuilder<C> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("ServerBuilder").field(&self.0.info.fields).finish()
    }
}
