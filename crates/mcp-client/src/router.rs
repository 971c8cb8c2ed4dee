// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The requests in flight, and the delivery of a server's replies to them.

mod owner;
mod unaddressed;
mod unsolicited;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::task::{Context, Poll, Waker};

use mcp_catalog::{Object, Question};
use serde_json::Value;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::owner::History;
use crate::http::HttpSettings;
use crate::incoming::{IdScanner, Members, Message, Parsed, Unreadable, own_id, read};
use crate::noise::Noise;
use crate::outbox::Outbox;
use crate::request::Listeners;
use crate::secrets::Secrets;
use crate::turn::Turn;
use crate::{Error, Options, Request, lock};

/// A page of a list that is longer than this is left as text.
const LONG_PAGE_BYTES: usize = 16 << 10;

/// Delivers each of the server's messages to the request or the handler that it is for. The
/// callers and the transport's tasks share it.
pub(crate) struct Router {
    pub(crate) options: Options,
    pub(crate) secrets: Secrets,
    /// How an endpoint is reached, for the requests that refresh its sign-in.
    pub(crate) http_settings: HttpSettings,
    pub(crate) outbox: Outbox,
    /// How many replies and requests have come from the server.
    pub(crate) signs_of_life: AtomicU64,
    /// How many of the outbox's notifications and responses the server is known to have handled.
    /// An error with no id may be about any of the others.
    one_way_settled: AtomicU64,
    pub(crate) noise: Noise,
    /// Everything that has work to do after the close, such as ending a process.
    pub(crate) tasks: TaskTracker,
    pending: Mutex<BTreeMap<u64, PendingRequest>>,
    /// The server's requests that the handler is working on, by id.
    answering: Mutex<BTreeMap<String, CancellationToken>>,
    history: Mutex<History>,
    /// What has been logged of this server.
    complaints: Mutex<BTreeSet<&'static str>>,
    close_reason: OnceLock<Error>,
    stop: CancellationToken,
}

/// What happens to a request in flight.
pub(crate) enum Event {
    Reply(Result<Object, Error>),
    /// In place of a reply, if the request [is for a page](Request::is_for_page).
    LongPage(Members),
    /// A legacy server's own request, with its id.
    Question(Value, Question),
    /// A subscription was acknowledged.
    Listening,
}

/// Who answers the questions that come up during a request.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Answerer {
    Handler,
    Caller,
}

/// A request that was sent, with what has arrived for it and whom to wake.
struct PendingRequest {
    reply: Option<Event>,
    before_reply: VecDeque<Event>,
    waker: Option<Waker>,
    listeners: Listeners,
    party: Option<Arc<str>>,
    answerer: Answerer,
    is_call: bool,
    is_for_page: bool,
    is_subscription: bool,
    is_on_shared_stream: bool,
    /// An error with no id seems to be about it.
    is_suspected: bool,
    /// How many notifications and responses went before it.
    one_way_before: u64,
    /// The ids of the questions that the server still wants answered.
    open_questions: Vec<Value>,
}

impl Router {
    pub(crate) fn new(
        options: Options,
        secrets: Secrets,
        http_settings: HttpSettings,
    ) -> Arc<Self> {
        Arc::new(Self {
            outbox: Outbox::new(options.limits.in_flight.saturating_mul(4)),
            options,
            secrets,
            http_settings,
            signs_of_life: AtomicU64::new(0),
            one_way_settled: AtomicU64::new(0),
            noise: Noise::default(),
            tasks: TaskTracker::new(),
            pending: Mutex::default(),
            answering: Mutex::default(),
            history: Mutex::default(),
            complaints: Mutex::default(),
            close_reason: OnceLock::new(),
            stop: CancellationToken::new(),
        })
    }

    pub(crate) fn register(
        &self,
        id: u64,
        request: &Request,
        answerer: Answerer,
        is_on_shared_stream: bool,
    ) {
        let slot = PendingRequest {
            reply: None,
            before_reply: VecDeque::new(),
            waker: None,
            listeners: request.listeners.clone(),
            party: request.party.clone(),
            answerer,
            is_call: request.is_call(),
            is_for_page: request.is_for_page,
            is_subscription: request.method == "subscriptions/listen",
            is_on_shared_stream,
            is_suspected: false,
            one_way_before: self.outbox.one_way_count(),
            open_questions: Vec::new(),
        };
        if slot.is_call || slot.party.is_some() {
            lock(&self.history).note_request(&slot.party);
        }
        lock(&self.pending).insert(id, slot);
    }

    /// Forgets a request. Returns the events that it never saw.
    pub(crate) fn unregister(&self, id: u64) -> impl Iterator<Item = Event> + use<> {
        let slot = lock(&self.pending).remove(&id);
        if let Some(PendingRequest { party: Some(party), reply: None, .. }) = &slot {
            lock(&self.history).note_abandoned(party);
        }
        slot.into_iter().flat_map(|slot| slot.reply.into_iter().chain(slot.before_reply))
    }

    /// The next event of a request, or why the connection closed. A reply ends the registration.
    pub(crate) fn poll(&self, id: u64, task: &Context<'_>) -> Poll<Result<Event, Error>> {
        let mut pending = lock(&self.pending);
        let Some(slot) = pending.get_mut(&id) else {
            return Poll::Ready(Err(Error::invalid("the request has already ended")));
        };
        if let Some(reply) = slot.reply.take() {
            // Dropped after the lock is released: a listener may own another request.
            let _slot = pending.remove(&id);
            drop(pending);
            return Poll::Ready(Ok(reply));
        }
        if let Some(event) = slot.before_reply.pop_front() {
            return Poll::Ready(Ok(event));
        }
        // Read under the lock, which `close` takes afterwards to wake everybody.
        if let Some(reason) = self.close_reason() {
            return Poll::Ready(Err(reason.clone()));
        }
        slot.waker = Some(task.waker().clone());
        Poll::Pending
    }

    /// Whether a request still waits for its reply.
    pub(crate) fn is_waiting(&self, id: u64) -> bool {
        lock(&self.pending).get(&id).is_some_and(|slot| slot.reply.is_none())
    }

    pub(crate) fn set_listeners(&self, id: u64, listeners: Listeners) {
        let mut pending = lock(&self.pending);
        let _old =
            pending.get_mut(&id).map(|slot| std::mem::replace(&mut slot.listeners, listeners));
        drop(pending);
    }

    pub(crate) fn question_answered(&self, id: u64, question_id: &Value) {
        if let Some(slot) = lock(&self.pending).get_mut(&id) {
            slot.open_questions.retain(|open| open != question_id);
        }
    }

    /// Delivers a line, frame, event or body. `origin` is the request on whose own stream it came.
    ///
    /// Returns `false` for what is not MCP, to which nothing is ever written back.
    pub(crate) async fn receive(self: &Arc<Self>, bytes: &[u8], origin: Option<u64>) -> bool {
        let for_pages = if bytes.len() > LONG_PAGE_BYTES { self.for_pages() } else { Vec::new() };
        match read(bytes, self.options.limits.parsed_bytes(), for_pages).await {
            Ok(Parsed::Page(id, members)) => {
                self.signs_of_life.fetch_add(1, Ordering::Relaxed);
                self.finish_with(id, Event::LongPage(members));
            }
            Ok(Parsed::One(message)) => self.deliver(message, origin),
            Ok(Parsed::Batch(messages)) => {
                let mut turn = Turn::default();
                for message in messages {
                    self.deliver(message, origin);
                    turn.spend(0).await;
                }
            }
            Err(Unreadable { response_id: Some(id), cause }) => {
                self.finish(id, Err(cause.describe(&self.secrets)));
            }
            Err(_) => {
                if self.is_new_complaint("noise") {
                    tracing::debug!("skipping what the server sends that is not MCP");
                }
                return false;
            }
        }
        true
    }

    /// Fails the request that an oversized message answers.
    pub(crate) fn receive_oversized(&self, scanner: &IdScanner) {
        let error = Error::too_large(self.options.limits.message_bytes);
        match scanner.response_id() {
            Some(id) => self.finish(id, Err(error)),
            None if self.is_new_complaint("oversized") => {
                tracing::warn!("skipped a message: {error}");
            }
            None => {}
        }
    }

    /// Whether `topic` comes up for the first time, so that a server cannot fill the log.
    ///
    /// A complaint never quotes the server, which may repeat a secret in any form.
    pub(crate) fn is_new_complaint(&self, topic: &'static str) -> bool {
        lock(&self.complaints).insert(topic)
    }

    /// Ends the connection. The first reason stands.
    pub(crate) fn close(&self, reason: Error) {
        if self.close_reason.set(reason.with_may_have_acted(false)).is_ok() {
            lock(&self.pending).values_mut().for_each(PendingRequest::wake);
            self.stop.cancel();
            self.tasks.close();
        }
    }

    pub(crate) fn close_reason(&self) -> Option<&Error> {
        self.close_reason.get()
    }

    pub(crate) async fn closed(&self) {
        self.stop.cancelled().await;
    }

    /// Runs `work` in the background until the connection ends.
    pub(crate) fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(self.stop.clone().run_until_cancelled_owned(work));
    }

    fn deliver(self: &Arc<Self>, message: Message, origin: Option<u64>) {
        if message.id.is_some() {
            self.signs_of_life.fetch_add(1, Ordering::Relaxed);
        }
        if let Some(method) = message.method {
            let params = match message.params {
                Some(Value::Object(params)) => params,
                _ => Object::new(),
            };
            return match message.id {
                Some(id) => self.on_request(id, &method, params, origin),
                None => self.on_notification(&method, params, origin),
            };
        }
        let is_unaddressed_error = message.id.is_none() && message.error.is_some();
        let reply = match (message.error, message.result) {
            (Some(error), _) => Err(Error::from_reply(error, &self.secrets)),
            (None, Some(Value::Object(result))) => Ok(result),
            (None, Some(Value::Null)) => Ok(Object::new()),
            (None, _) => Err(Error::protocol("the server's reply has no result")),
        };
        match (message.id.as_ref().map_or(origin, own_id), reply) {
            (Some(id), reply) => self.finish(id, reply),
            (None, Err(error)) if is_unaddressed_error => self.on_unaddressed_error(error),
            (None, _) => {}
        }
    }

    /// The ids of the requests that wait for a page of a list.
    fn for_pages(&self) -> Vec<u64> {
        lock(&self.pending).iter().filter(|(_, slot)| slot.is_for_page).map(|(id, _)| *id).collect()
    }

    fn finish(&self, id: u64, reply: Result<Object, Error>) {
        self.finish_with(id, Event::Reply(reply));
    }

    fn finish_with(&self, id: u64, reply: Event) {
        if let Some(slot) = lock(&self.pending).get_mut(&id) {
            self.one_way_settled.fetch_max(slot.one_way_before, Ordering::Relaxed);
            slot.reply.get_or_insert(reply);
            slot.wake();
        }
    }
}

impl PendingRequest {
    fn wake(&mut self) {
        if let Some(waker) = self.waker.take() {
            waker.wake();
        }
    }
}
