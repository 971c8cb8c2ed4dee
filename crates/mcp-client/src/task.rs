// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! MCP's tasks extension: a call that goes on at the server after its request has ended.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use mcp_catalog::Object;
use serde_json::Value;
use tokio::time::{sleep, timeout_at};

use crate::connection::{Connection, deadline_after};
use crate::round::{read_questions, without_identity};
use crate::{Error, ErrorKind, Request};

/// The pause between two polls, if the server names none.
const DEFAULT_PAUSE: Duration = Duration::from_millis(500);
const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// Polls in a row that may fail to reach the server. Each doubles the pause.
const MAX_FAILED_POLLS: u32 = 8;

/// A call that a server has turned into a task: see [`Options::with_tasks`](crate::Options::with_tasks).
///
/// Dropping it leaves the task running. [`Client::task`](crate::Client::task) finds it again by
/// its id, also on a new connection with the same credentials.
#[derive(Clone)]
pub struct Task {
    connection: Arc<Connection>,
    id: String,
    /// What each request about the task starts from. It has the call's headers.
    template: Request,
}

/// Cancels a task that its caller no longer waits for.
struct CancelOnDrop(Option<Task>);

impl Task {
    /// The server's id for the task. Whoever has it and the caller's credentials can read the result.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Polls until the task ends, and returns the call's result. The
    /// [handler](crate::Options::with_handler) answers its questions.
    ///
    /// # Errors
    ///
    /// If the task fails, is cancelled, cannot be reached any more, or takes longer than
    /// [`Limits::task_timeout`](crate::Limits::task_timeout). The server may always have acted.
    pub async fn wait(&self) -> Result<Object, Error> {
        let limit = self.connection.router.options.limits.task_timeout;
        let outcome = timeout_at(deadline_after(limit), self.poll_to_end()).await;
        let too_slow =
            |_| Error::new(ErrorKind::Timeout, format!("the task did not end within {limit:?}"));
        outcome.map_err(too_slow).flatten().map_err(|error| error.with_may_have_acted(true))
    }

    /// Asks the server to stop the task. It may end in another way all the same.
    ///
    /// # Errors
    ///
    /// As [`Client::send`](crate::Client::send).
    pub async fn cancel(&self) -> Result<(), Error> {
        self.connection.result(&self.request("tasks/cancel")).await.map(drop)
    }

    pub(crate) fn new(connection: &Arc<Connection>, id: &str, call: Option<&Request>) -> Self {
        let template = call.map_or_else(|| Request::new(""), Request::follow_up);
        Self { connection: connection.clone(), id: id.to_owned(), template }
    }

    /// Waits for a caller that never sees the id, and so could not cancel the task itself.
    pub(crate) async fn wait_or_cancel(self) -> Result<Object, Error> {
        let mut guard = CancelOnDrop(Some(self.clone()));
        let result = self.wait().await?;
        guard.0 = None;
        Ok(result)
    }

    async fn poll_to_end(&self) -> Result<Object, Error> {
        let mut answered = BTreeSet::new();
        let mut pause = DEFAULT_PAUSE;
        loop {
            let mut state = self.poll(pause).await?;
            if let Some(milliseconds) = state.get("pollIntervalMs").and_then(Value::as_u64) {
                pause = Duration::from_millis(milliseconds).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
            }
            let status = state.remove("status");
            match (status.as_ref().and_then(Value::as_str), state.remove("result")) {
                (Some("working"), _) => {}
                (Some("input_required"), _) => self.answer(state, &mut answered).await?,
                (Some("completed"), Some(Value::Object(mut result))) => {
                    result.remove("resultType");
                    return Ok(without_identity(result));
                }
                (Some("failed"), _) => {
                    let error = state.remove("error").unwrap_or_default();
                    return Err(Error::from_reply(error, &self.connection.router.secrets));
                }
                (Some("cancelled"), _) => {
                    return Err(Error::new(ErrorKind::Cancelled, "the task was cancelled"));
                }
                _ => return Err(malformed()),
            }
            sleep(pause).await;
        }
    }

    /// The task's state. Reading it does no harm, so unlike other requests this one is repeated.
    async fn poll(&self, mut pause: Duration) -> Result<Object, Error> {
        let request = self.request("tasks/get");
        for _ in 1..MAX_FAILED_POLLS {
            match self.connection.result(&request).await {
                Err(error) if self.is_transient(&error) => sleep(pause).await,
                outcome => return outcome,
            }
            pause = LONGEST_PAUSE.min(pause * 2);
        }
        self.connection.result(&request).await
    }

    fn is_transient(&self, error: &Error) -> bool {
        use ErrorKind::{Disconnected, Timeout, Unreachable};
        let is_busy = matches!(error.status(), Some(408 | 429 | 502..=504));
        (is_busy || matches!(error.kind(), Unreachable | Disconnected | Timeout))
            && self.connection.router.close_reason().is_none()
    }

    /// A server may go on listing a question for a while after its answer.
    async fn answer(
        &self,
        mut state: Object,
        answered: &mut BTreeSet<String>,
    ) -> Result<(), Error> {
        let questions = state.remove("inputRequests").and_then(read_questions);
        let mut questions = questions.ok_or_else(malformed)?;
        questions.retain(|key, _| answered.insert(key.clone()));
        if questions.is_empty() {
            return Ok(());
        }
        let limit = self.connection.router.options.limits.in_flight;
        if answered.len() > limit {
            return Err(Error::new(
                ErrorKind::Limit,
                format!("the task asked over {limit} questions"),
            ));
        }
        let answers = self.connection.router.answer_all(&questions).await?;
        let update = self.request("tasks/update").with_param("inputResponses", answers);
        self.connection.result(&update).await.map(drop)
    }

    fn request(&self, method: &'static str) -> Request {
        let mut request = self.template.clone().with_param("taskId", &*self.id);
        request.method = method.into();
        request
    }
}

fn malformed() -> Error {
    Error::protocol("the server's task is malformed")
}

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        if let Some(task) = self.0.take()
            && tokio::runtime::Handle::try_current().is_ok()
        {
            let router = task.connection.router.clone();
            router.spawn(async move { drop(task.cancel().await) });
        }
    }
}

/// Leaves out the id, which gives access to the result.
impl fmt::Debug for Task {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Task").finish_non_exhaustive()
    }
}
