// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! One client's connection to a server: where messages come in.

use std::fmt;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::SystemTime;

use mcp_catalog::{Cancellation, Error, ErrorKind, LogLevel, Object};
use serde_json::value::RawValue;

use crate::feed::{Feed, Filter};
use crate::handshake::{self, Agreement};
use crate::message::{self, Incoming, Kind};
use crate::questions::Questions;
use crate::request::Request;
use crate::server::ServerSetup;
use crate::work::{InFlight, work_from};
use crate::{Caller, Message, Reply, Revision, Server, Work, code, lock, span};

/// Where a server's messages other than replies go: notifications, and requests to the client.
///
/// A transport must deliver what a request sent here before that request's reply.
pub trait Outbox: Send + Sync + 'static {
    /// Queues one line of JSON, without blocking or calling back into the session. Returns `false`
    /// if it was dropped, because the client is gone or too far behind.
    fn send(&self, json: Vec<u8>) -> bool;
}

impl<F: Fn(Vec<u8>) -> bool + Send + Sync + 'static> Outbox for F {
    fn send(&self, json: Vec<u8>) -> bool {
        self(json)
    }
}

/// What a server remembers of one client: its handshake, its requests in flight, what it listens to.
///
/// It is cheap to make, so a stateless HTTP request can have one of its own. Cloning shares it.
pub struct Session<C = ()>(pub(crate) Arc<Shared<C>>);

pub(crate) struct Shared<C> {
    pub(crate) setup: Arc<ServerSetup<C>>,
    pub(crate) caller: Arc<C>,
    pub(crate) agreement: OnceLock<Agreement>,
    pub(crate) log_level: Mutex<LogLevel>,
    pub(crate) feed: Mutex<Option<Feed>>,
    pub(crate) questions: Questions,
    pub(crate) in_flight: InFlight,
    pub(crate) closed: Cancellation,
    pub(crate) transport: OnceLock<&'static str>,
    /// Lent out for whatever a request did not send.
    pub(crate) nothing: Object,
    outbox: Arc<dyn Outbox>,
    pub(crate) clock: fn() -> SystemTime,
}

impl<C: Caller> Session<C> {
    /// A session of `caller`. What belongs to no request, such as `list_changed` after a handshake,
    /// goes to `outbox`. `clock` dates `requestState` and tasks: pass [`SystemTime::now`].
    pub fn new(
        server: &Server<C>,
        caller: C,
        outbox: Arc<dyn Outbox>,
        clock: fn() -> SystemTime,
    ) -> Self {
        Self(Arc::new(Shared {
            setup: server.0.clone(),
            caller: Arc::new(caller),
            agreement: OnceLock::new(),
            log_level: Mutex::new(LogLevel::Info),
            feed: Mutex::default(),
            questions: Questions::default(),
            in_flight: InFlight::default(),
            closed: Cancellation::new(),
            transport: OnceLock::new(),
            nothing: Object::new(),
            outbox,
            clock,
        }))
    }

    /// Takes one message. Returns its work, or `None` if it gets no reply. What the request sends
    /// while it runs goes to `outbox`.
    ///
    /// Poll the work once before handing in a message that came after it, which may cancel it.
    pub fn handle(&self, message: Message, outbox: &Arc<dyn Outbox>) -> Option<Work> {
        match message.kind {
            Kind::Request(incoming) if incoming.is_handshake() => {
                return Some(self.initialize(incoming));
            }
            Kind::Request(incoming) => {
                let (request, arguments, admitted) = Request::admit(&self.0, outbox, incoming);
                return Some(Work::serve(request, arguments, admitted));
            }
            Kind::Batch(json) => return self.handle_batch(&json, outbox),
            Kind::Malformed(id, error) => {
                return Some(Work::ready(Reply::error(id.as_ref(), &error, self.0.revision())));
            }
            Kind::Cancellation(id) => self.0.in_flight.cancel(&id),
            Kind::Response(id, response) => self.0.questions.receive_response(&id, response),
            Kind::Ignored => {}
        }
        None
    }

    /// Whose session this is.
    pub fn caller(&self) -> &C {
        &self.0.caller
    }

    /// The revision that the handshake settled on, if there was one.
    pub fn revision(&self) -> Option<Revision> {
        self.0.agreement.get().map(|agreement| agreement.revision)
    }

    /// Says that no more messages will come. Subscriptions end with their replies, questions to
    /// the client fail, and other requests run on.
    pub fn close(&self) {
        self.0.closed.cancel();
        self.0.questions.close();
        lock(&self.0.feed).take();
    }

    /// Cancels every request, also those that have become tasks, and closes the session.
    pub fn abort(&self) {
        self.0.in_flight.abort();
        self.close();
    }

    /// Agrees at once, so that the next message finds the session open.
    fn initialize(&self, mut incoming: Incoming) -> Work {
        let shared = self.0.clone();
        let opened = incoming.refusal.take().map_or(Ok(()), Err).and_then(|()| {
            let agreement = Agreement::negotiate(&mut incoming.params)?;
            shared.agreement.set(agreement).map_err(|_| {
                Error::new(ErrorKind::Code(code::INVALID_REQUEST), "`initialize` was sent already")
            })
        });
        let span = span::open(&shared, &incoming, shared.revision());
        if let Err(error) = opened {
            span::record_error(&span, &error, shared.revision());
            return Work::ready(Reply::error(Some(&incoming.id), &error, shared.revision()));
        }
        let id = incoming.id;
        let reply = async move {
            let Shared { setup, caller, outbox, .. } = &*shared;
            let result = handshake::introduce(setup, caller, shared.revision()).await;
            // Only now, so that no notification comes before the reply.
            let mut feed = lock(&shared.feed);
            if !shared.closed.is_cancelled() {
                *feed = Some(Feed::open(setup, caller, Filter::all_lists(), outbox.clone(), None));
            }
            Some(Reply::result(&id, result.into(), None))
        };
        work_from(Box::pin(reply), Cancellation::new()).in_span(span)
    }

    fn handle_batch(&self, json: &str, outbox: &Arc<dyn Outbox>) -> Option<Work> {
        let refuse =
            |problem: &str| self.handle(Message::of(message::invalid(None, problem)), outbox);
        if self.revision() != Some(Revision::V2025_03_26) {
            return refuse("only MCP 2025-03-26 has batches");
        }
        let members: Vec<&RawValue> = serde_json::from_str(json).unwrap_or_default();
        let limit = self.0.setup.max_batch;
        if members.is_empty() || members.len() > limit {
            return refuse(&format!("a batch must have 1 to {limit} messages"));
        }
        let work = members.iter().filter_map(|member| {
            let kind = match message::parse_single(member.get()) {
                Kind::Request(request) if request.is_stateless() || request.is_handshake() => {
                    message::invalid(Some(request.id), "this request cannot be part of a batch")
                }
                kind => kind,
            };
            self.handle(Message::of(kind), outbox)
        });
        let work: Vec<_> = work.collect();
        (!work.is_empty()).then(|| Work::batch(work))
    }
}

impl<C> Shared<C> {
    /// The revision to answer in when a message does not say.
    pub(crate) fn revision(&self) -> Revision {
        self.agreement.get().map_or(Revision::V2025_11_25, |agreement| agreement.revision)
    }

    pub(crate) fn now(&self) -> SystemTime {
        (self.clock)()
    }
}

impl<C> Clone for Session<C> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<C> fmt::Debug for Session<C> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Session").finish_non_exhaustive()
    }
}
