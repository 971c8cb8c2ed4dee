// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Running a request to its reply, through cancellation and panics.

use std::collections::BTreeMap;
use std::fmt;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::{Pin, pin};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};

use mcp_catalog::{BoxFuture, Cancellation, Error};
use tracing::{Instrument, Span};

use crate::id::Id;
use crate::reply::{Body, withhold};
use crate::request::{Arguments, Request};
use crate::{Caller, Reply, lock, tasks};

/// The replies of a batch wait for each other. Once they take this much, large ones are withheld.
const MAX_BATCH_BYTES: usize = 64 << 20;

/// The work that a message asks for. It ends with the reply, or with `None` if it was cancelled.
///
/// Most work is ready when it is first polled, so a transport can poll once before it spawns.
/// To cancel, raise [`cancellation`](Self::cancellation) and poll on: a handler may have to tidy up.
#[must_use = "nothing happens until the work is polled"]
pub struct Work {
    future: BoxFuture<'static, Option<Reply>>,
    cancellation: Cancellation,
}

/// The requests of a session that can be cancelled. A client may use one id for several.
#[derive(Default)]
pub(crate) struct InFlight(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    last_serial: u64,
    is_aborted: bool,
    /// A task has no id here, since its request was answered.
    by_id: BTreeMap<(Option<Id>, u64), Cancellation>,
}

/// A place in [`InFlight`].
pub(crate) struct Registered<'a> {
    in_flight: &'a InFlight,
    key: (Option<Id>, u64),
}

/// Ends a request however its future ends, also by being dropped.
struct Running<'a, C: Caller> {
    request: &'a Request<C>,
    /// A request that never has to wait needs none.
    registered: Option<Registered<'a>>,
    is_done: bool,
}

impl Work {
    /// The signal that cancels this work.
    pub fn cancellation(&self) -> &Cancellation {
        &self.cancellation
    }

    pub(crate) fn ready(reply: Reply) -> Self {
        let future = Box::pin(std::future::ready(Some(reply)));
        Self { future, cancellation: Cancellation::new() }
    }

    pub(crate) fn serve<C: Caller>(
        request: Arc<Request<C>>,
        arguments: Arguments,
        admitted: Result<(), Error>,
    ) -> Self {
        let span = request.span.clone();
        if request.task.is_some() {
            return tasks::serve(request, arguments, admitted).in_span(span);
        }
        let cancellation = request.cancellation.clone();
        let future = async move {
            let outcome = run(&request, arguments, admitted).await;
            (!request.cancellation.is_cancelled()).then(|| request.reply(outcome))
        };
        Self { future: Box::pin(future), cancellation }.in_span(span)
    }

    /// Runs in `span` or, if no subscriber wants that, in the host's current span. A transport may
    /// move the work to another task, which would lose it.
    pub(crate) fn in_span(self, span: Span) -> Self {
        let span = span.or_current();
        if span.is_disabled() {
            return self;
        }
        Self { future: Box::pin(self.future.instrument(span)), ..self }
    }

    /// Runs the members of a batch side by side.
    pub(crate) fn batch(mut members: Vec<Self>) -> Self {
        let cancellation = Cancellation::new();
        let signal = cancellation.clone();
        let future = async move {
            let (mut replies, mut cancelled) = (Vec::new(), pin!(signal.cancelled()));
            let mut held_bytes = 0;
            let mut keep = |reply: Reply| {
                let reply = if held_bytes < MAX_BATCH_BYTES { reply } else { withhold(reply) };
                held_bytes += reply.json().len();
                replies.push(reply);
            };
            poll_fn(|task| {
                if signal.is_cancelled() || cancelled.as_mut().poll(task).is_ready() {
                    for member in &members {
                        member.cancellation.cancel();
                    }
                }
                members.retain_mut(|member| {
                    Pin::new(member).poll(task).map(|reply| reply.map(&mut keep)).is_pending()
                });
                if members.is_empty() { Poll::Ready(()) } else { Poll::Pending }
            })
            .await;
            (!replies.is_empty()).then(|| Reply::batch(&replies))
        };
        Self { future: Box::pin(future), cancellation }
    }
}

/// Runs the handler until it ends, panics, or has to stop for a cancellation.
pub(crate) async fn run<C: Caller>(
    request: &Arc<Request<C>>,
    arguments: Arguments,
    admitted: Result<(), Error>,
) -> Result<Body, Error> {
    let mut running = Running { request, registered: None, is_done: false };
    let mut handler = pin!(request.serve(arguments, admitted));
    let mut cancelled = pin!(request.cancellation.cancelled());
    let outcome = poll_fn(|task| {
        if !running.must_stop() {
            match catch_unwind(AssertUnwindSafe(|| handler.as_mut().poll(task))) {
                Ok(Poll::Ready(outcome)) => return Poll::Ready(outcome),
                Ok(Poll::Pending) => running.register(),
                Err(_) => return Poll::Ready(Err(Error::internal("the handler panicked"))),
            }
        }
        let is_cancelled =
            request.cancellation.is_cancelled() || cancelled.as_mut().poll(task).is_ready();
        if is_cancelled && running.must_stop() {
            return Poll::Ready(Err(Error::cancelled()));
        }
        Poll::Pending
    })
    .await;
    running.is_done = true;
    outcome
}

/// Makes work of any future, such as one that waits for work which runs on another thread.
pub fn work_from(future: BoxFuture<'static, Option<Reply>>, cancellation: Cancellation) -> Work {
    Work { future, cancellation }
}

impl Future for Work {
    type Output = Option<Reply>;

    fn poll(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Self::Output> {
        self.future.as_mut().poll(task)
    }
}

impl fmt::Debug for Work {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Work").finish_non_exhaustive()
    }
}

impl InFlight {
    pub(crate) fn cancel(&self, id: &Id) {
        let entries = lock(&self.0);
        let same_id = entries.by_id.range((Some(id.clone()), 0)..=(Some(id.clone()), u64::MAX));
        same_id.for_each(|(_, cancellation)| cancellation.cancel());
    }

    pub(crate) fn abort(&self) {
        let mut entries = lock(&self.0);
        entries.is_aborted = true;
        entries.by_id.values().for_each(Cancellation::cancel);
    }

    /// Has `cancellation` raised by an abort and by a cancellation of `id`, until the result is dropped.
    pub(crate) fn add(&self, id: Option<Id>, cancellation: &Cancellation) -> Registered<'_> {
        let mut entries = lock(&self.0);
        entries.last_serial += 1;
        let key = (id, entries.last_serial);
        entries.by_id.insert(key.clone(), cancellation.clone());
        if entries.is_aborted {
            cancellation.cancel();
        }
        Registered { in_flight: self, key }
    }
}

impl Drop for Registered<'_> {
    fn drop(&mut self) {
        lock(&self.in_flight.0).by_id.remove(&self.key);
    }
}

impl<C: Caller> Running<'_, C> {
    fn must_stop(&self) -> bool {
        self.request.cancellation.is_cancelled()
            && !self.request.outlives_cancellation.load(Ordering::Acquire)
    }

    fn register(&mut self) {
        let Request { id, cancellation, session, task, .. } = self.request;
        // `tasks::serve` registers the id of a request that may become a task, until it does.
        let id = || task.is_none().then(|| id.clone());
        self.registered.get_or_insert_with(|| session.in_flight.add(id(), cancellation));
    }
}

impl<C: Caller> Drop for Running<'_, C> {
    fn drop(&mut self) {
        let request = self.request;
        request.end_reports();
        // Whatever the handler started elsewhere learns that nobody waits for it.
        if !self.is_done {
            request.cancellation.cancel();
        }
    }
}
