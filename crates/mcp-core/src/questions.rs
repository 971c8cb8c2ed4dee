// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Requests from the server to its client, in the revisions that have them.

use std::collections::BTreeMap;
use std::sync::Mutex;

use mcp_catalog::{Cancellation, Error, Object, Question};
use serde_json::{Value, json};

use crate::id::Id;
use crate::reply::outgoing;
use crate::{Outbox, Revision, adapt, lock};

/// A session's questions that wait for their answers.
#[derive(Default)]
pub(crate) struct Questions(Mutex<Waiting>);

#[derive(Default)]
struct Waiting {
    last_serial: u64,
    is_closed: bool,
    by_id: BTreeMap<Id, OpenQuestion>,
}

struct OpenQuestion {
    response: Option<Result<Value, Value>>,
    done: Cancellation,
}

/// A question that was sent. If it is dropped unanswered, the client is told to drop it too.
struct Asked<'a> {
    questions: &'a Questions,
    outbox: &'a dyn Outbox,
    id: Id,
    done: Cancellation,
}

impl Questions {
    /// Sends all of `questions` at once, then waits for each.
    pub(crate) async fn ask(
        &self,
        questions: BTreeMap<String, Question>,
        outbox: &dyn Outbox,
        revision: Revision,
    ) -> Result<Object, Error> {
        let mut sent = Vec::new();
        for (key, question) in questions {
            sent.push((key, self.send(&question, outbox, revision)?));
        }
        let mut answers = Object::new();
        for (key, asked) in sent {
            answers.insert(key, asked.answer().await?);
        }
        Ok(answers)
    }

    /// A response to nothing that is waiting is ignored.
    pub(crate) fn receive_response(&self, id: &Id, response: Result<Value, Value>) {
        if let Some(open) = lock(&self.0).by_id.get_mut(id) {
            open.response.get_or_insert(response);
            open.done.cancel();
        }
    }

    /// No answer can come any more.
    pub(crate) fn close(&self) {
        let mut waiting = lock(&self.0);
        waiting.is_closed = true;
        for open in waiting.by_id.values() {
            open.done.cancel();
        }
    }

    fn send<'a>(
        &'a self,
        question: &Question,
        outbox: &'a dyn Outbox,
        revision: Revision,
    ) -> Result<Asked<'a>, Error> {
        let mut waiting = lock(&self.0);
        if waiting.is_closed {
            return Err(client_left());
        }
        waiting.last_serial += 1;
        let serial = waiting.last_serial;
        let (id, done) = (Id::Integer(serial.into()), Cancellation::new());
        waiting.by_id.insert(id.clone(), OpenQuestion { response: None, done: done.clone() });
        drop(waiting);

        let asked = Asked { questions: self, outbox, id, done };
        let params = params(question, revision, serial);
        if outbox.send(outgoing(Some(&asked.id), question.method(), &params)) {
            Ok(asked)
        } else {
            Err(Error::internal("the client cannot be asked: it is not reading"))
        }
    }
}

/// `question` as an entry of `inputRequests`.
pub(crate) fn input_request(question: Question) -> Value {
    let params = params(&question, Revision::V2026_07_28, 0);
    question.with_field("params", params).into()
}

/// The parameters of `question`, as `revision` has them.
fn params(question: &Question, revision: Revision, serial: u64) -> Object {
    let params = question.fields().get("params").and_then(Value::as_object);
    let mut params = params.cloned().unwrap_or_default();
    adapt::question(&mut params, revision, serial);
    params
}

impl Asked<'_> {
    async fn answer(self) -> Result<Value, Error> {
        self.done.cancelled().await;
        let open = lock(&self.questions.0).by_id.remove(&self.id);
        open.and_then(|open| open.response).ok_or_else(client_left)?.map_err(|error| {
            let message = error.get("message").and_then(Value::as_str).unwrap_or("no reason given");
            Error::internal(format!("the client did not answer: {message:.400}"))
        })
    }
}

impl Drop for Asked<'_> {
    fn drop(&mut self) {
        let open = lock(&self.questions.0).by_id.remove(&self.id);
        if open.is_some_and(|open| !open.done.is_cancelled()) {
            let params = json!({"requestId": self.id});
            self.outbox.send(outgoing(None, "notifications/cancelled", &params));
        }
    }
}

fn client_left() -> Error {
    Error::internal("the client left before it answered")
}
