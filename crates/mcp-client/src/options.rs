// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What a client says of itself, what it listens for, and its limits.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use mcp_catalog::{BoxFuture, Changes, Object, Question};
use mcp_core::internal::{PARSED_BYTES, TASKS_EXTENSION};
use serde_json::{Value, json};

use crate::Revision;

pub(crate) type Answering = BoxFuture<'static, Result<Value, mcp_catalog::Error>>;
type Handler = Arc<dyn Fn(Question) -> Answering + Send + Sync>;
type Method = Arc<dyn Fn(Object) -> Answering + Send + Sync>;
pub(crate) type TraceContext = HashMap<String, String>;
type Injector = Arc<dyn Fn(&mut TraceContext) + Send + Sync>;
type NotificationHandler = Arc<dyn Fn(&str, Object) + Send + Sync>;

/// How a [`Client`](crate::Client) behaves, whatever its transport.
#[derive(Clone)]
#[must_use]
pub struct Options {
    pub(crate) info: Value,
    /// `None` until the host declares some.
    capabilities: Option<Value>,
    pub(crate) takes_tasks: bool,
    pub(crate) revision: Option<Revision>,
    pub(crate) limits: Limits,
    pub(crate) changes: Option<Changes>,
    pub(crate) handler: Option<Handler>,
    pub(crate) methods: HashMap<String, Method>,
    pub(crate) on_notification: Option<NotificationHandler>,
    pub(crate) inject_context: Option<Injector>,
}

/// How much a client takes from a server, and how long it waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The size of one message. A larger reply fails its own request only. Default 64 MiB.
    ///
    /// A reply also fails if its parsed values would take over 17 times its size, and more than
    /// both this limit and 64 MiB. All pages of a list together may take four times the larger of
    /// those two.
    pub message_bytes: usize,
    /// Requests in flight, after which more wait their turn. Also bounds subscriptions, the
    /// server's open questions, and all the questions of one task. Default 1,024.
    pub in_flight: usize,
    /// The pages of one list. Default 1,000.
    pub pages: usize,
    /// The entries of one list. Default 100,000.
    pub list_entries: usize,
    /// The rounds of questions that a handler answers for one request. Default 32.
    pub rounds: usize,
    /// How much of a program's stderr is kept. Default 4 KiB.
    pub stderr_bytes: usize,
    /// The handshake, including a program's start. Default 60 s.
    pub connect_timeout: Duration,
    /// How long `server/discover` may go unanswered before `initialize` is tried too. Default 2 s.
    pub probe_timeout: Duration,
    /// One round of a request, whatever progress it reports. Default 5 minutes.
    pub request_timeout: Duration,
    /// How long a closing server gets, first after the end of its input and again after SIGTERM.
    /// Default 1 s.
    pub close_timeout: Duration,
    /// How long a [task](crate::Task) is waited for. Default 24 hours.
    pub task_timeout: Duration,
}

impl Options {
    /// A client of this name and version, which answers no questions.
    pub fn new(name: &str, version: &str) -> Self {
        Self {
            info: json!({"name": name, "version": version}),
            capabilities: None,
            takes_tasks: false,
            revision: None,
            limits: Limits::default(),
            changes: None,
            handler: None,
            methods: HashMap::new(),
            on_notification: None,
            inject_context: None,
        }
    }

    /// Offers this revision without probing for the server's era. Before 2026-07-28 the server may
    /// still answer with another.
    pub fn with_revision(self, revision: Revision) -> Self {
        Self { revision: Some(revision), ..self }
    }

    /// Replaces the default limits.
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Declares what the server may ask, such as `{"elicitation": {}}`. Answer with
    /// [`with_handler`](Self::with_handler) or [`Client::round`](crate::Client::round).
    pub fn with_capabilities(self, capabilities: Value) -> Self {
        Self { capabilities: Some(capabilities), ..self }
    }

    /// Answers the server's questions in every revision. The value is the bare result, such as
    /// `{"action": "decline"}`. An accepted form gets its schema's defaults for missing fields.
    ///
    /// By itself this declares that the client fills in forms, and only forms reach the handler. If
    /// it can do more or something else, such as sampling, list all that it can do in
    /// [`with_capabilities`](Self::with_capabilities).
    pub fn with_handler<F>(self, handler: impl Fn(Question) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Value, mcp_catalog::Error>> + Send + 'static,
    {
        Self { handler: Some(Arc::new(move |question| Box::pin(handler(question)))), ..self }
    }

    /// Answers a method of the host's own, which a server before 2026-07-28 may send. The handler
    /// gets its parameters. To send one, use [`Client::call`](crate::Client::call).
    pub fn with_method<F>(
        mut self,
        method: &str,
        handler: impl Fn(Object) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Value, mcp_catalog::Error>> + Send + 'static,
    {
        self.methods.insert(method.to_owned(), Arc::new(move |params| Box::pin(handler(params))));
        self
    }

    /// Lets a server of 2026-07-28 turn a call into a task, which can outlast
    /// [`Limits::request_timeout`].
    ///
    /// [`Client::call_tool`](crate::Client::call_tool) and [`Client::send`](crate::Client::send)
    /// then wait for the task, and cancel it if they are dropped or give up.
    /// [`Client::round`](crate::Client::round) returns the [`Task`](crate::Task) instead.
    pub fn with_tasks(self) -> Self {
        Self { takes_tasks: true, ..self }
    }

    /// Sends the host's trace context with each request. `inject` runs inside the request's span,
    /// and may set `traceparent`, `tracestate` and `baggage`. With `tracing-opentelemetry`:
    ///
    /// ```text
    /// options.with_trace_context(|keys| {
    ///     TraceContextPropagator::new().inject_context(&Span::current().context(), keys)
    /// })
    /// ```
    pub fn with_trace_context(
        self,
        inject: impl Fn(&mut HashMap<String, String>) + Send + Sync + 'static,
    ) -> Self {
        Self { inject_context: Some(Arc::new(inject)), ..self }
    }

    /// Announces the server's changes on `changes`. After a gap in listening, every list that the
    /// server has is announced, since a change may have been missed.
    pub fn with_changes(self, changes: Changes) -> Self {
        Self { changes: Some(changes), ..self }
    }

    /// Hears the method and parameters of each notification that nothing else takes, such as a log
    /// message of no request. It must not block.
    pub fn with_notifications(self, hear: impl Fn(&str, Object) + Send + Sync + 'static) -> Self {
        Self { on_notification: Some(Arc::new(hear)), ..self }
    }

    /// What the server may ask.
    pub(crate) fn capabilities(&self) -> Value {
        match &self.capabilities {
            Some(declared) => declared.clone(),
            None if self.handler.is_some() => json!({"elicitation": {}}),
            None => json!({}),
        }
    }

    /// The same from 2026-07-28 on. The tasks of 2025-11-25 are another protocol.
    pub(crate) fn stateless_capabilities(&self) -> Value {
        let mut capabilities = self.capabilities();
        if self.takes_tasks
            && let Value::Object(all) = &mut capabilities
            && let Value::Object(extensions) = all.entry("extensions").or_insert_with(|| json!({}))
        {
            extensions.entry(TASKS_EXTENSION).or_insert_with(|| json!({}));
        }
        capabilities
    }
}

impl Limits {
    /// The memory that any one message may take once it is parsed.
    pub(crate) fn parsed_bytes(&self) -> usize {
        self.message_bytes.max(PARSED_BYTES)
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            message_bytes: 64 << 20,
            in_flight: 1024,
            pages: 1000,
            list_entries: 100_000,
            rounds: 32,
            stderr_bytes: 4 << 10,
            connect_timeout: Duration::from_secs(60),
            probe_timeout: Duration::from_secs(2),
            request_timeout: Duration::from_secs(300),
            close_timeout: Duration::from_secs(1),
            task_timeout: Duration::from_hours(24),
        }
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Options")
            .field("info", &self.info)
            .field("capabilities", &self.capabilities())
            .field("revision", &self.revision)
            .field("limits", &self.limits)
            .finish_non_exhaustive()
    }
}
