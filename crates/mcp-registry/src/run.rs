// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! One call, from the queue to its result.

use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Poll;
use std::time::Duration;

use mcp_catalog::{Cancellation, Context, Error, Object, ToolResult, ToolSpec};
use tokio::time::{Instant, sleep_until, timeout, timeout_at};
use tracing::Instrument;

use crate::call::joined;
use crate::command::TaskSupport;
use crate::filter::Filter;
use crate::handler::Running;
use crate::outcome::with_success_hint;
use crate::paths::Checked;
use crate::queue::{Entrant, Queue};
use crate::settings::Settings;
use crate::turn::{LeaveOnDrop, Slot, SteppedAside, Turn};
use crate::{Admission, Call, Command, ErrorCode};

pub(crate) type Start<C> = Box<dyn Fn(Object, Call<C>) -> Running + Send + Sync>;

type Outcome = Result<ToolResult, Error>;

/// A registered command.
pub(crate) struct Entry<C> {
    pub(crate) command: Command,
    pub(crate) spec: Arc<ToolSpec>,
    pub(crate) start: Start<C>,
    pub(crate) is_removed: AtomicBool,
}

pub(crate) struct Runner {
    pub(crate) settings: Settings,
    pub(crate) queue: Arc<Queue>,
}

/// A handler that has started.
struct Work {
    // Dropped in this order, so that the handler's clean-up is done before the next call starts.
    handler: Running,
    turn: LeaveOnDrop,
    deadline: Instant,
    /// The signal that a cancellable handler watches.
    stop: Option<Cancellation>,
}

impl Runner {
    pub(crate) fn new(mut settings: Settings) -> Self {
        let queue = settings.shared_queue.take();
        Self {
            queue: queue.unwrap_or_else(|| Arc::new(Queue::new(settings.queue_limit))),
            settings,
        }
    }

    pub(crate) async fn run<C>(
        &self,
        entry: &Entry<C>,
        filter: &Filter<C, ToolSpec>,
        arguments: Object,
        mut context: Context<C>,
        aside: &mut SteppedAside,
    ) -> Outcome {
        let command = &entry.command;
        let name = &command.name;
        match command.task {
            Some(TaskSupport::Optional) if !context.can_start_task() => {}
            Some(_) => context.start_task()?,
            None => {}
        }
        let turn = LeaveOnDrop(Turn::new(&self.queue, command.access(), &mut context, aside));
        let mut slot = turn.0.try_enter();
        if slot.is_none() {
            let waited = wait_in_line(&turn.0, context.cancellation(), context.attachment());
            slot = match Box::pin(waited).await {
                Ok(slot) => slot,
                Err(refusal) => return Ok(refusal),
            };
        }
        if context.cancellation().is_cancelled() {
            return Err(Error::cancelled());
        }
        let Some(slot) = slot else {
            return Ok(ErrorCode::Busy
                .result(format!("too many calls are waiting; try `{name}` again later")));
        };

        // Checked only now, because the calls ahead may have changed any of this.
        if entry.is_removed.load(Ordering::Relaxed) || !filter.allows(context.caller(), &entry.spec)
        {
            return Err(Error::unknown_tool(name));
        }
        if !command.context_independent && !(self.settings.has_context)() {
            let message = format!("`{name}` needs an active context, such as an open document");
            return Ok(ErrorCode::NoContext.result(message));
        }
        let paths = match self.check_paths(command, &arguments) {
            Ok(paths) => paths,
            Err(denied) => return Ok(denied),
        };

        let deadline = Instant::now() + command.time_allowed();
        let stop = command.cancellable.then(Cancellation::new);
        let handler_context =
            stop.clone().map_or_else(|| context.clone(), |stop| context.with_cancellation(stop));
        let call = Call { context: handler_context, paths, turn: turn.0.clone() };
        let mut work = Work { handler: (entry.start)(arguments, call), turn, deadline, stop };

        // Most reads are ready at once, and need neither a timer nor a task. The slow paths are
        // boxed to keep this future, which a server moves about, small.
        let first_poll = poll_fn(|task| {
            Poll::Ready(if command.is_read_only() {
                work.turn.0.poll(&mut work.handler, task)
            } else {
                Poll::Pending
            })
        });
        let first_poll = first_poll.await;
        drop(slot);
        if first_poll.is_pending() {
            work.handler = Box::pin(work.turn.0.clone().drive(work.handler));
        }
        let outcome = match first_poll {
            Poll::Ready(outcome) => Some(outcome),
            Poll::Pending if command.is_read_only() && !command.cancellable => {
                Box::pin(work.run_until_cancelled(context.cancellation())).await
            }
            Poll::Pending => {
                context.outlive_cancellation();
                Box::pin(work.run_to_its_end(context.cancellation(), self.settings.stop_grace))
                    .await
            }
        };
        match (outcome, &command.success_hint) {
            (Some(Ok(result)), Some(hint)) => Ok(with_success_hint(result, hint)),
            (Some(outcome), _) => outcome,
            (None, _) => Ok(timed_out(command)),
        }
    }

    pub(crate) fn check_paths(
        &self,
        command: &Command,
        arguments: &Object,
    ) -> Result<Checked, ToolResult> {
        let checked = self.settings.roots.check(&command.guards, arguments);
        checked.map_err(|problem| ErrorCode::PathDenied.result(problem))
    }
}

/// `None` if the line is full or the client cancels. The error is from the host's own check.
async fn wait_in_line(
    turn: &Turn,
    client: &Cancellation,
    admission: Option<&Admission>,
) -> Result<Option<Arc<Slot>>, ToolResult> {
    let party = admission.map(|admission| &admission.party);
    let slot = tokio::select! {
        biased;
        () = client.cancelled() => None,
        slot = turn.enter(Entrant::New(party)) => slot,
    };
    if let (Some(_), Some(check)) = (&slot, admission.and_then(|it| it.check.as_ref())) {
        check().await?;
    }
    Ok(slot)
}

/// Each of these returns `None` at the deadline.
impl Work {
    async fn run_until_cancelled(mut self, client: &Cancellation) -> Option<Outcome> {
        tokio::select! {
            biased;
            outcome = timeout_at(self.deadline, &mut self.handler) => outcome.ok(),
            () = client.cancelled() => Some(Err(Error::cancelled())),
        }
    }

    /// Runs on a task of its own, which goes on if this future is dropped.
    async fn run_to_its_end(self, client: &Cancellation, grace: Duration) -> Option<Outcome> {
        let deadline = self.deadline;
        let mut stop = StopOnDrop(self.stop.clone());
        let mut task = tokio::spawn(self.supervise(grace).in_current_span());
        // The task watches the deadline too, but cannot while its handler blocks.
        let ended = timeout_at(deadline, async {
            tokio::select! {
                biased;
                ended = &mut task => return ended,
                () = client.cancelled() => drop(StopOnDrop(stop.0.take())),
            }
            task.await
        });
        let outcome = joined(ended.await.ok()?).unwrap_or_else(|error| Some(Err(error)));
        stop.0 = None;
        outcome
    }

    async fn supervise(mut self, grace: Duration) -> Option<Outcome> {
        tokio::select! {
            biased;
            () = sleep_until(self.deadline) => {}
            outcome = &mut self.handler => return Some(outcome),
        }
        self.stop.as_ref()?.cancel();
        let _too_late = timeout(grace, &mut self.handler).await;
        None
    }
}

/// Tells a cancellable handler that nobody waits for it any more.
struct StopOnDrop(Option<Cancellation>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        if let Some(cancellation) = &self.0 {
            cancellation.cancel();
        }
    }
}

fn timed_out(command: &Command) -> ToolResult {
    let (name, seconds) = (&command.name, command.time_allowed().as_secs_f64());
    let doubt = if command.is_read_only() {
        ""
    } else {
        "; its outcome is unknown, so check before repeating it"
    };
    ErrorCode::Timeout.result(format!("`{name}` did not finish within {seconds} s{doubt}"))
}
