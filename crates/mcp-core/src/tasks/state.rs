// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! One task: its status, its open questions and how it ended.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use mcp_catalog::{Cancellation, Object, Progress, Question};
use serde_json::Value;

use super::timestamp::timestamp;
use crate::reply::{Body, Bulk};
use crate::{lock, questions};

const MAX_MESSAGE_CHARS: usize = 1000;

pub(crate) struct TaskState {
    pub(super) id: String,
    pub(super) created: SystemTime,
    /// The signal that the handler watches.
    pub(super) cancellation: Cancellation,
    clock: fn() -> SystemTime,
    status: Mutex<Status>,
}

struct Status {
    updated: SystemTime,
    message: Option<String>,
    last_serial: u64,
    questions: BTreeMap<String, OpenQuestion>,
    end: Option<End>,
}

/// How a task ended. Results and errors are JSON.
pub(super) enum End {
    Completed(Arc<[u8]>),
    Failed(Arc<[u8]>),
    Cancelled,
}

struct OpenQuestion {
    request: Value,
    answer: Option<Value>,
    answered: Cancellation,
}

/// A question that `tasks/get` shows until it is answered or this is dropped.
struct Asked<'a> {
    task: &'a TaskState,
    key: String,
    answered: Cancellation,
}

impl TaskState {
    pub(super) fn new(id: String, cancellation: Cancellation, clock: fn() -> SystemTime) -> Self {
        let created = clock();
        let questions = BTreeMap::new();
        let status =
            Status { updated: created, message: None, last_serial: 0, questions, end: None };
        Self { id, created, cancellation, clock, status: Mutex::new(status) }
    }

    pub(crate) fn report(&self, progress: &Progress) {
        let message = match (&progress.message, progress.total) {
            (Some(message), _) => format!("{message:.MAX_MESSAGE_CHARS$}"),
            (None, Some(total)) => format!("{} of {total}", progress.progress),
            (None, None) => progress.progress.to_string(),
        };
        self.update(|status| status.message = Some(message));
    }

    /// Shows all of `questions` at once, then waits for each.
    pub(crate) async fn ask(&self, questions: BTreeMap<String, Question>) -> Object {
        let shown = questions.into_iter().map(|(key, question)| (self.show(&key, question), key));
        let mut answers = Object::new();
        for (asked, key) in shown.collect::<Vec<_>>() {
            asked.answered.cancelled().await;
            let open = lock(&self.status).questions.remove(&asked.key);
            answers.insert(key, open.and_then(|open| open.answer).unwrap_or_default());
        }
        answers
    }

    /// An answer to no open question is ignored.
    pub(super) fn receive_answers(&self, answers: Object) {
        for (key, answer) in answers {
            self.update(|status| {
                if let Some(open) = status.questions.get_mut(&key) {
                    open.answer.get_or_insert(answer);
                    open.answered.cancel();
                }
            });
        }
    }

    pub(super) fn end(&self, end: End) {
        self.update(|status| {
            status.message = None;
            status.end = Some(end);
        });
    }

    /// The task as `tasks/get` shows it, apart from the server's settings.
    pub(super) fn describe(&self) -> Body {
        let status = lock(&self.status);
        let open = status.questions.iter().filter(|(_, open)| open.answer.is_none());
        let open: Object = open.map(|(key, open)| (key.clone(), open.request.clone())).collect();
        let mut fields = Object::new();
        let (name, bulk) = match &status.end {
            Some(End::Completed(json)) => ("completed", Bulk::Json("result", json.clone())),
            Some(End::Failed(json)) => ("failed", Bulk::Json("error", json.clone())),
            Some(End::Cancelled) => ("cancelled", Bulk::Nothing),
            None if open.is_empty() => ("working", Bulk::Nothing),
            None => {
                fields.insert("inputRequests".into(), open.into());
                ("input_required", Bulk::Nothing)
            }
        };
        fields.insert("taskId".into(), self.id.clone().into());
        fields.insert("status".into(), name.into());
        fields.insert("createdAt".into(), timestamp(self.created).into());
        fields.insert("lastUpdatedAt".into(), timestamp(status.updated).into());
        if let Some(message) = &status.message {
            fields.insert("statusMessage".into(), message.clone().into());
        }
        Body { bulk, fields }
    }

    /// No key is used twice, so a repeated `tasks/update` cannot answer a later question.
    fn show(&self, key: &str, question: Question) -> Asked<'_> {
        let (request, answered) = (questions::input_request(question), Cancellation::new());
        let mut status = lock(&self.status);
        status.last_serial += 1;
        status.updated = (self.clock)();
        let key = format!("{key}-{}", status.last_serial);
        let open = OpenQuestion { request, answer: None, answered: answered.clone() };
        status.questions.insert(key.clone(), open);
        Asked { task: self, key, answered }
    }

    /// A task that has ended never changes.
    fn update(&self, change: impl FnOnce(&mut Status)) {
        let mut status = lock(&self.status);
        if status.end.is_none() {
            change(&mut status);
            status.updated = (self.clock)();
        }
    }
}

impl Drop for Asked<'_> {
    fn drop(&mut self) {
        lock(&self.task.status).questions.remove(&self.key);
    }
}
