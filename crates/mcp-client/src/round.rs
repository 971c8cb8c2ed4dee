// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! One round of a request: its result, or the server's questions.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use mcp_catalog::{Object, Question};
use mcp_core::meta::SERVER_INFO;
use serde_json::Value;

use crate::connection::{Connection, Exchange, deadline_after};
use crate::router::{Answerer, Event};
use crate::{Error, Request, Task};

/// How a round of [`Client::round`](crate::Client::round) ended.
#[derive(Debug)]
#[non_exhaustive]
pub enum Round {
    /// The result, less `resultType` and the server's identity, which describe this hop.
    Done(Object),
    /// The server wants answers first.
    Asked(Box<Asked>),
    /// The call goes on as a task. This needs [`Options::with_tasks`](crate::Options::with_tasks).
    Task(Box<Task>),
}

/// A server's questions, in either era. Dropping it gives the request up.
pub struct Asked {
    connection: Arc<Connection>,
    answerer: Answerer,
    request: Request,
    questions: BTreeMap<String, Question>,
    state: Option<String>,
    /// The mutex is never locked: it makes this type `Sync`.
    waiting: Mutex<Option<Waiting>>,
    is_live: bool,
}

/// A legacy server's call, which waits for the answer to a request of its own.
struct Waiting {
    exchange: Exchange,
    question_id: Option<Value>,
}

impl Asked {
    /// The questions, by the keys that their answers go under. There may be none.
    pub fn questions(&self) -> &BTreeMap<String, Question> {
        &self.questions
    }

    /// The server's `requestState`.
    pub fn state(&self) -> Option<&str> {
        self.state.as_deref()
    }

    /// Whether the server is holding the call open, as it does before 2026-07-28. Then only
    /// [`answer`](Self::answer) continues it. Otherwise this value may be dropped, and the request
    /// repeated later with [`Request::with_answers`].
    pub fn is_live(&self) -> bool {
        self.is_live
    }

    /// Takes the timeout and the listeners for progress and logs from `request`, for a proxy whose
    /// own caller has come back with a new one.
    pub fn attach(&mut self, request: &Request) {
        self.request.listeners = request.listeners.clone();
        self.request.timeout = request.timeout;
        if let Some(waiting) = self.waiting.get_mut().unwrap_or_else(PoisonError::into_inner) {
            waiting.exchange.set_listeners(request.listeners.clone());
        }
    }

    /// Sends the answers, each a bare result under its question's key, and runs the next round.
    ///
    /// # Errors
    ///
    /// As [`Client::send`](crate::Client::send). Since a round has run, the server may have acted.
    pub async fn answer(self, mut answers: Object) -> Result<Round, Error> {
        let Self { connection, answerer, request, questions, state, waiting, .. } = self;
        let round = match waiting.into_inner().unwrap_or_else(PoisonError::into_inner) {
            None => {
                connection.round(request.with_answers(answers, state.as_deref()), answerer).await
            }
            Some(mut waiting) => {
                let answer = questions.keys().find_map(|key| answers.remove(key));
                waiting.answer(answer.ok_or_else(|| mcp_catalog::Error::internal("no answer")));
                let limit = connection.timeout_of(&request);
                match waiting.exchange.next_by(deadline_after(limit), limit).await {
                    Ok(Event::Question(id, question)) => {
                        waiting.question_id = Some(id.clone());
                        Ok(connection.pause(request, answerer, waiting, &id, question))
                    }
                    Ok(event) => connection.read_reply(request, answerer, event),
                    Err(error) => Err(error),
                }
            }
        };
        round.map_err(|error| error.with_may_have_acted(true))
    }
}

impl Connection {
    pub(crate) async fn round(
        self: &Arc<Self>,
        request: Request,
        answerer: Answerer,
    ) -> Result<Round, Error> {
        match self.first_event(&request, answerer).await? {
            (exchange, Event::Question(id, question)) => {
                let waiting = Waiting { exchange, question_id: Some(id.clone()) };
                Ok(self.pause(request, answerer, waiting, &id, question))
            }
            (_, event) => self.read_reply(request, answerer, event),
        }
    }

    fn pause(
        self: &Arc<Self>,
        request: Request,
        answerer: Answerer,
        waiting: Waiting,
        id: &Value,
        question: Question,
    ) -> Round {
        let key = id.as_str().map_or_else(|| id.to_string(), str::to_owned);
        Round::Asked(Box::new(Asked {
            connection: self.clone(),
            answerer,
            request,
            questions: BTreeMap::from([(key, question)]),
            state: None,
            waiting: Mutex::new(Some(waiting)),
            is_live: true,
        }))
    }

    fn read_reply(
        self: &Arc<Self>,
        request: Request,
        answerer: Answerer,
        event: Event,
    ) -> Result<Round, Error> {
        let Event::Reply(reply) = event else {
            return Err(Error::invalid(
                "listen with `Options::with_changes` or `Client::subscribe`",
            ));
        };
        let mut result = reply?;
        match result.remove("resultType").as_ref().and_then(Value::as_str) {
            None | Some("complete") => return Ok(Round::Done(without_identity(result))),
            Some("input_required") if request.is_call() => {}
            Some("task") if request.is_call() && self.router.options.takes_tasks => {
                let id = result.get("taskId").and_then(Value::as_str);
                let id = id.ok_or_else(|| Error::protocol("the server's task has no `taskId`"))?;
                return Ok(Round::Task(Box::new(Task::new(self, id, Some(&request)))));
            }
            Some(other) => {
                let other = self.router.secrets.hide(other);
                let method = &request.method;
                return Err(Error::protocol(format!("`{other:.64}` is no result for `{method}`")));
            }
        }
        let malformed = || Error::protocol("the server's `input_required` result is malformed");
        let state = match result.remove("requestState") {
            Some(Value::String(state)) => Some(state),
            None | Some(Value::Null) => None,
            Some(_) => return Err(malformed()),
        };
        let questions = result.remove("inputRequests").filter(|questions| !questions.is_null());
        let questions = match questions {
            Some(questions) => read_questions(questions).ok_or_else(malformed)?,
            None if state.is_some() => BTreeMap::new(),
            None => return Err(malformed()),
        };
        Ok(Round::Asked(Box::new(Asked {
            connection: self.clone(),
            answerer,
            request,
            questions,
            state,
            waiting: Mutex::default(),
            is_live: false,
        })))
    }
}

/// Reads `inputRequests`.
pub(crate) fn read_questions(questions: Value) -> Option<BTreeMap<String, Question>> {
    let Value::Object(questions) = questions else { return None };
    let read = |(key, question)| match question {
        Value::Object(question) => Some((key, Question::try_from(question).ok()?)),
        _ => None,
    };
    questions.into_iter().map(read).collect()
}

pub(crate) fn without_identity(mut result: Object) -> Object {
    if let Some(Value::Object(meta)) = result.get_mut("_meta")
        && meta.remove(SERVER_INFO).is_some()
        && meta.is_empty()
    {
        result.remove("_meta");
    }
    result
}

impl Waiting {
    fn answer(&mut self, answer: Result<Value, mcp_catalog::Error>) {
        if let Some(id) = self.question_id.take() {
            self.exchange.answer(&id, answer);
        }
    }
}

impl Drop for Waiting {
    /// A server that ignores cancellations would otherwise wait for ever.
    fn drop(&mut self) {
        self.answer(Err(mcp_catalog::Error::cancelled()));
    }
}

impl fmt::Debug for Asked {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Asked")
            .field("questions", &self.questions)
            .field("is_live", &self.is_live)
            .finish_non_exhaustive()
    }
}
