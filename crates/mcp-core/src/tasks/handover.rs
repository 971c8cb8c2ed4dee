// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Moving a running handler from its request's work to a task, which the transport runs.

use std::fmt;
use std::future::{poll_fn, ready};
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::time::Duration;

use mcp_catalog::{BoxFuture, Cancellation, Error};
use tracing::Instrument;

use super::state::End;
use crate::reply::{Body, StatelessFields, error_json, result_json};
use crate::request::{Arguments, Request};
use crate::work::{run, work_from};
use crate::{Caller, Reply, Work, span};

type Handler = BoxFuture<'static, Result<Body, Error>>;

/// A tool call that runs on after its reply, from [`Reply::take_task`]. If it is dropped, the task
/// is cancelled and forgotten.
#[must_use = "nothing happens until the task is run"]
pub struct Task {
    future: BoxFuture<'static, ()>,
    cancellation: Cancellation,
    lifetime: Duration,
}

impl Task {
    /// Runs the task to its end. `sleep` is the runtime's timer, such as `tokio::time::sleep`.
    ///
    /// The task is cancelled when its lifetime is over, and by [`Session::abort`](crate::Session::abort).
    pub async fn run<F: Future>(mut self, sleep: impl FnOnce(Duration) -> F) {
        let mut expired = pin!(sleep(self.lifetime));
        poll_fn(|task| {
            if !self.cancellation.is_cancelled() && expired.as_mut().poll(task).is_ready() {
                self.cancellation.cancel();
            }
            self.future.as_mut().poll(task)
        })
        .await;
    }
}

impl fmt::Debug for Task {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Task").finish_non_exhaustive()
    }
}

/// The work of a request that may become a task.
///
/// It has a cancellation of its own, which reaches the handler only until the reply. After that, a
/// client that hangs up or cancels the request's id leaves the task running.
pub(crate) fn serve<C: Caller>(
    request: Arc<Request<C>>,
    arguments: Arguments,
    admitted: Result<(), Error>,
) -> Work {
    let cancellation = Cancellation::new();
    let client = cancellation.clone();
    let future = async move {
        let guard = TaskGuard { request: request.clone(), has_ended: false };
        let running = request.clone();
        let mut handler: Handler =
            Box::pin(async move { run(&running, arguments, admitted).await });
        let _registered = request.session.in_flight.add(Some(request.id.clone()), &client);

        let outcome = client.unless_cancelled(until_task(&request, &mut handler)).await;
        let Some(outcome) = outcome else {
            request.cancellation.cancel();
            drop(handler.await);
            return None;
        };
        if let Some(outcome) = outcome {
            if request.task().is_none() {
                return (!request.cancellation.is_cancelled()).then(|| request.reply(outcome));
            }
            handler = Box::pin(ready(outcome));
        }
        guard.announce(handler)
    };
    work_from(Box::pin(future), cancellation)
}

/// The handler's outcome, or `None` once it runs on as a task.
async fn until_task<C>(request: &Request<C>, handler: &mut Handler) -> Option<Result<Body, Error>> {
    let mut started = pin!(request.task.as_ref()?.started.cancelled());
    poll_fn(|task| match handler.as_mut().poll(task) {
        Poll::Ready(outcome) => Poll::Ready(Some(outcome)),
        Poll::Pending => started.as_mut().poll(task).map(|()| None),
    })
    .await
}

/// Records how a request's task ended. If it is dropped before that, the task is removed.
struct TaskGuard<C: Caller> {
    request: Arc<Request<C>>,
    has_ended: bool,
}

impl<C: Caller> TaskGuard<C> {
    /// The reply that gives the client its task.
    fn announce(self, handler: Handler) -> Option<Reply> {
        let request = self.request.clone();
        let setup = &request.session.setup;
        let table = setup.tasks.as_ref()?;
        // Questions are shown only by `tasks/get`.
        let mut body = table.describe(request.task()?);
        body.fields.remove("inputRequests");
        body.fields.insert("status".into(), "working".into());
        let fields = StatelessFields { result_type: "task", cache: None, server_info: &setup.info };

        let mut reply = Reply::result(&request.id, body, Some(fields));
        reply.task = Some(Box::new(Mutex::new(Task {
            future: Box::pin(async move { self.record_end(handler.await) }.in_current_span()),
            cancellation: request.cancellation.clone(),
            lifetime: table.settings.lifetime,
        })));
        Some(reply)
    }

    /// A handler that outlives its cancellation and succeeds has acted, so its result is kept.
    fn record_end(mut self, outcome: Result<Body, Error>) {
        let setup = &self.request.session.setup;
        span::record_outcome(&self.request.span, &outcome, self.request.revision);
        let has_failed = outcome.as_ref().map_or(true, Body::is_tool_error);
        let end = match outcome {
            _ if has_failed && self.request.cancellation.is_cancelled() => End::Cancelled,
            Ok(body) => End::Completed(result_json(body, &setup.info)),
            Err(error) => End::Failed(error_json(&error)),
        };
        if let (Some(table), Some(task)) = (&setup.tasks, self.request.task()) {
            table.end(task, end);
        }
        self.has_ended = true;
    }
}

impl<C: Caller> Drop for TaskGuard<C> {
    fn drop(&mut self) {
        if !self.has_ended
            && let (Some(table), Some(task)) =
                (&self.request.session.setup.tasks, self.request.task())
        {
            table.remove(task);
        }
    }
}
