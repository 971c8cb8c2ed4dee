// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Sends requests on a transport, and cancels those that their callers give up.

use std::collections::HashMap;
use std::future::poll_fn;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::task::Poll;
use std::time::Duration;

use mcp_catalog::internal::ToolReader;
use mcp_catalog::{BoxFuture, Object};
use mcp_core::code::HEADER_MISMATCH;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout_at};
use tracing::Span;

use crate::http::HttpTransport;
use crate::outbox::{Kind, Outgoing};
use crate::request::{Listeners, Stateless};
use crate::router::{Answerer, Event, Router};
use crate::stdio::Process;
use crate::watch::Subscriptions;
use crate::{Error, ErrorKind, Request, Revision, ServerInfo, span};

/// How long the end of a reply's stream is waited for, which keeps its socket for the next request.
const STREAM_END_TIMEOUT: Duration = Duration::from_secs(1);

/// One connection to a server: its transport, its revision, and the requests in flight.
pub(crate) struct Connection {
    pub(crate) router: Arc<Router>,
    pub(crate) transport: OpenTransport,
    /// Set if the server has no handshake.
    pub(crate) stateless: OnceLock<Revision>,
    pub(crate) server: Mutex<Arc<ServerInfo>>,
    /// Held while a lost session is replaced.
    pub(crate) renewal: tokio::sync::Mutex<()>,
    pub(crate) subscriptions: Subscriptions,
    next_id: AtomicU64,
    permits: Arc<Semaphore>,
    info: Box<RawValue>,
    capabilities: Box<RawValue>,
}

/// The transport of a connection, once it has been opened.
pub(crate) enum OpenTransport {
    /// Streams or channels, which carry the outbox.
    Shared,
    Process(Process),
    Http(Arc<HttpTransport>),
}

/// One request in flight. Dropping it cancels the request.
pub(crate) struct Exchange {
    connection: Arc<Connection>,
    id: u64,
    /// Over HTTP, what sends the request and feeds its stream to the router.
    pump: Option<BoxFuture<'static, Result<(), Error>>>,
    is_over: bool,
    is_cancellable: bool,
    permit: Option<OwnedSemaphorePermit>,
    span: Span,
}

impl Connection {
    pub(crate) fn new(router: Arc<Router>, transport: OpenTransport) -> Result<Self, Error> {
        let raw =
            |value: &Value| to_raw_value(value).map_err(|error| Error::invalid(error.to_string()));
        let options = &router.options;
        let permits = options.limits.in_flight.clamp(1, Semaphore::MAX_PERMITS);
        Ok(Self {
            info: raw(&options.info)?,
            capabilities: raw(&options.stateless_capabilities())?,
            permits: Arc::new(Semaphore::new(permits)),
            router,
            transport,
            stateless: OnceLock::new(),
            server: Mutex::new(Arc::new(ServerInfo::unknown())),
            renewal: tokio::sync::Mutex::default(),
            subscriptions: tokio::sync::Mutex::new(HashMap::new()),
            next_id: AtomicU64::new(1),
        })
    }

    pub(crate) fn http(&self) -> Option<&Arc<HttpTransport>> {
        match &self.transport {
            OpenTransport::Http(http) => Some(http),
            _ => None,
        }
    }

    pub(crate) fn timeout_of(&self, request: &Request) -> Duration {
        request.timeout.unwrap_or(self.router.options.limits.request_timeout)
    }

    /// The result of a request that raises no questions.
    pub(crate) async fn result(self: &Arc<Self>, request: &Request) -> Result<Object, Error> {
        match self.first_event(request, Answerer::Handler).await? {
            (_, Event::Reply(reply)) => reply,
            _ => Err(Error::protocol("the server sent something else than a reply")),
        }
    }

    /// Sends a request and waits until something comes of it. A refusal that the client can mend
    /// is mended, once.
    pub(crate) async fn first_event(
        self: &Arc<Self>,
        request: &Request,
        answerer: Answerer,
    ) -> Result<(Exchange, Event), Error> {
        let limit = self.timeout_of(request);
        let deadline = deadline_after(limit);
        let mut is_retry = false;
        loop {
            let permit = match self.permits.clone().try_acquire_owned() {
                Ok(permit) => permit,
                Err(_) => {
                    let turn = timeout_at(deadline, self.permits.clone().acquire_owned()).await;
                    turn.ok().and_then(Result::ok).ok_or_else(|| Error::timeout(limit))?
                }
            };
            let session = self.http().map(|http| http.session().number);
            let mut exchange = self.start(request, self.stateless.get().copied(), answerer)?;
            exchange.permit = Some(permit);
            let error = match exchange.next_by(deadline, limit).await {
                Ok(Event::Reply(Err(error))) | Err(error) => error,
                Ok(event) => return Ok((exchange, event)),
            };
            drop(exchange);
            let Some(session) = session.filter(|_| !is_retry && !error.may_have_acted()) else {
                return Err(error);
            };
            let mended = timeout_at(deadline, self.mend(request, error, session)).await;
            mended
                .unwrap_or_else(|_| Err(Error::timeout(limit)))
                .map_err(|e| e.with_may_have_acted(false))?;
            is_retry = true;
        }
    }

    /// Sends a request, outside the limit on those in flight.
    pub(crate) fn start(
        self: &Arc<Self>,
        request: &Request,
        stateless: Option<Revision>,
        answerer: Answerer,
    ) -> Result<Exchange, Error> {
        if let Some(reason) = self.router.close_reason() {
            return Err(reason.clone());
        }
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let (info, capabilities) = (&*self.info, &*self.capabilities);
        let span = self.span(id, request, stateless);
        let repeated = stateless.map(|revision| Stateless { revision, info, capabilities });
        let text = request.encode(id, repeated, &self.trace_context(&span))?;
        let is_on_shared_stream = self.http().is_none_or(|http| http.has_shared_stream());
        self.router.register(id, request, answerer, is_on_shared_stream);
        let pump = match &self.transport {
            OpenTransport::Http(http) => Some(http.exchange(id, text, request, stateless)),
            _ => {
                self.router.outbox.push(Outgoing { kind: Kind::Request(id), text });
                None
            }
        };
        // A server that ignored the probe would make no more of its cancellation. Over modern
        // HTTP, closing the stream is the cancellation.
        let is_cancellable = !matches!(&*request.method, "initialize" | "server/discover")
            && (pump.is_none() || stateless.is_none());
        let connection = self.clone();
        Ok(Exchange { connection, id, pump, is_over: false, is_cancellable, permit: None, span })
    }

    /// Boxed, since mending sends requests of its own.
    fn mend<'a>(
        self: &'a Arc<Self>,
        request: &'a Request,
        error: Error,
        session: u64,
    ) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async move {
            if error.kind() == ErrorKind::SessionEnded {
                self.renew(session).await
            } else if error.code() == Some(HEADER_MISMATCH) && request.method == "tools/call" {
                self.list_tools(ToolReader::default()).await.map(drop).map_err(|_| error)
            } else {
                Err(error)
            }
        })
    }
}

impl Exchange {
    pub(crate) async fn next(&mut self) -> Result<Event, Error> {
        let next = poll_fn(|task| {
            let pumped =
                self.pump.as_mut().map(|pump| self.span.in_scope(|| pump.as_mut().poll(task)));
            if let Some(Poll::Ready(outcome)) = pumped {
                self.pump = None;
                if let Err(error) = outcome
                    && self.connection.router.is_waiting(self.id)
                {
                    return Poll::Ready(Err((error, false)));
                }
            }
            self.connection.router.poll(self.id, task).map_err(|reason| (reason, true))
        });
        match next.await {
            Ok(event) => {
                self.is_over |= matches!(event, Event::Reply(_) | Event::LongPage(_));
                if let Event::Reply(reply) = &event {
                    span::record_reply(&self.span, reply);
                }
                Ok(event)
            }
            Err((reason, true)) => Err(self.fail(reason)),
            Err((error, false)) => {
                self.is_cancellable &= error.may_have_acted();
                span::record_error(&self.span, &error);
                self.abandon();
                Err(error)
            }
        }
    }

    pub(crate) async fn next_by(
        &mut self,
        deadline: Instant,
        limit: Duration,
    ) -> Result<Event, Error> {
        let event = timeout_at(deadline, self.next()).await;
        event.unwrap_or_else(|_| Err(self.fail(Error::timeout(limit))))
    }

    /// Waits for the reply, for as long as it takes.
    pub(crate) async fn reply(&mut self) -> Result<Object, Error> {
        loop {
            if let Event::Reply(reply) = self.next().await? {
                return reply;
            }
        }
    }

    pub(crate) fn answer(&self, question_id: &Value, answer: Result<Value, mcp_catalog::Error>) {
        self.connection.router.question_answered(self.id, question_id);
        self.connection.router.outbox.push(Outgoing::response(question_id, answer));
    }

    pub(crate) fn set_listeners(&self, listeners: Listeners) {
        self.connection.router.set_listeners(self.id, listeners);
    }

    /// Gives the request up for a reason that does not say whether the server has seen it.
    fn fail(&mut self, reason: Error) -> Error {
        span::record_error(&self.span, &reason);
        reason.with_may_have_acted(self.abandon())
    }

    /// Gives the request up. Returns whether the server may have seen it.
    fn abandon(&mut self) -> bool {
        self.is_over = true;
        self.pump = None;
        let router = &self.connection.router;
        let mut is_answered = false;
        for event in router.unregister(self.id) {
            match event {
                Event::Reply(_) | Event::LongPage(_) => is_answered = true,
                Event::Question(id, _) => self.answer(&id, Err(mcp_catalog::Error::cancelled())),
                Event::Listening => {}
            }
        }
        let has_left = !router.outbox.withdraw(self.id);
        if has_left && !is_answered && self.is_cancellable {
            let params = Some(json!({"requestId": self.id}));
            router.outbox.push(Outgoing::notification("notifications/cancelled", params));
        }
        has_left
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        if !self.is_over {
            span::record_failure(&self.span, "Cancelled");
            self.abandon();
        } else if let Some(pump) = self.pump.take()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            runtime.spawn(async { tokio::time::timeout(STREAM_END_TIMEOUT, pump).await });
        }
    }
}

/// A limit too long for the clock, such as `Duration::MAX`, means never.
pub(crate) fn deadline_after(limit: Duration) -> Instant {
    const THIRTY_YEARS: Duration = Duration::from_secs(30 * 365 * 24 * 60 * 60);
    Instant::now() + limit.min(THIRTY_YEARS)
}
