// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What a server sends of its own accord: notifications and, before 2026-07-28, requests.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use mcp_catalog::{Change, ErrorKind, LogMessage, Object, Progress, Question};
use mcp_core::code::METHOD_NOT_FOUND;
use mcp_core::meta::SUBSCRIPTION_ID;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Answerer, Event, Router};
use crate::incoming::own_id;
use crate::options::Answering;
use crate::outbox::Outgoing;
use crate::{Error, lock};

impl Router {
    /// The handler's answers to one round of questions, under their keys.
    pub(crate) async fn answer_all(
        &self,
        questions: &BTreeMap<String, Question>,
    ) -> Result<Object, Error> {
        let unanswered = |error: mcp_catalog::Error| {
            Error::new(crate::ErrorKind::Unanswered, error.to_string()).with_may_have_acted(true)
        };
        let mut answers = Object::new();
        for (key, question) in questions {
            let answering = self.ask_handler(question.clone()).map_err(unanswered)?;
            answers.insert(key.clone(), answering.await.map_err(unanswered)?);
        }
        Ok(answers)
    }

    /// Has the handler answer, if there is one and the question is of a kind that was declared.
    fn ask_handler(&self, question: Question) -> Result<Answering, mcp_catalog::Error> {
        let declared = self.options.capabilities();
        let is_declared =
            declared.as_object().is_some_and(|all| question.check_capabilities(all).is_ok());
        let Some(handler) = self.options.handler.as_ref().filter(|_| is_declared) else {
            let message = format!("the client cannot answer `{:.64}` now", question.method());
            return Err(mcp_catalog::Error::new(ErrorKind::Code(METHOD_NOT_FOUND), message));
        };
        let schema = question.param("requestedSchema").cloned();
        let answering = handler(question);
        Ok(Box::pin(async move {
            let mut answer = answering.await?;
            fill_defaults(&mut answer, schema.as_ref());
            Ok(answer)
        }))
    }

    pub(crate) fn announce(&self, change: &Change) {
        if let Some(changes) = &self.options.changes {
            changes.notify(change);
        }
    }

    pub(super) fn on_request(
        self: &Arc<Self>,
        id: Value,
        method: &str,
        params: Object,
        origin: Option<u64>,
    ) {
        if method == "ping" {
            return self.outbox.push(Outgoing::response(&id, Ok(json!({}))));
        }
        if let Some(handler) = self.options.methods.get(method) {
            return self.respond(id, || Ok(handler(params)));
        }
        let question = Question::new(method, params);
        let limit = self.options.limits.in_flight;
        // A repeated question would look like one of another call.
        if origin.is_none()
            && lock(&self.pending).values().any(|slot| slot.open_questions.contains(&id))
        {
            return;
        }
        if let Some(slot) = self.owner_of_question(&mut lock(&self.pending), origin)
            && slot.answerer == Answerer::Caller
            && slot.open_questions.len() < limit
        {
            slot.open_questions.push(id.clone());
            slot.before_reply.push_back(Event::Question(id, question));
            return slot.wake();
        }
        self.respond(id, || self.ask_handler(question));
    }

    /// Answers one of the server's requests in the background, unless it is withdrawn first.
    fn respond(
        self: &Arc<Self>,
        id: Value,
        start: impl FnOnce() -> Result<Answering, mcp_catalog::Error>,
    ) {
        let (key, limit) = (id.to_string(), self.options.limits.in_flight);
        let is_refused = |open: &BTreeMap<_, _>| open.len() >= limit || open.contains_key(&key);
        let answering = if is_refused(&lock(&self.answering)) {
            Err(mcp_catalog::Error::internal("too many open questions, or an id reused"))
        } else {
            Ok(())
        };
        let answering = match answering.and_then(|()| start()) {
            Ok(answering) => answering,
            Err(error) => return self.outbox.push(Outgoing::response(&id, Err(error))),
        };
        let withdrawn = self.stop.child_token();
        lock(&self.answering).insert(key.clone(), withdrawn.clone());
        let router = self.clone();
        tokio::spawn(async move {
            let answer = withdrawn.run_until_cancelled(answering).await;
            lock(&router.answering).remove(&key);
            if let Some(answer) = answer {
                router.outbox.push(Outgoing::response(&id, answer));
            }
        });
    }

    pub(super) fn on_notification(&self, method: &str, params: Object, origin: Option<u64>) {
        let is_taken = match method {
            "notifications/progress" => {
                self.on_progress(&params);
                true
            }
            "notifications/cancelled" => {
                self.on_cancelled(&params);
                true
            }
            "notifications/subscriptions/acknowledged" => {
                self.on_acknowledged(&params, origin);
                true
            }
            "notifications/message" => self.on_log(&params, origin).is_some(),
            _ => {
                let change = read_change(method, &params).zip(self.options.changes.as_ref());
                change.map(|(change, changes)| changes.notify(&change)).is_some()
            }
        };
        if !is_taken && let Some(hear) = &self.options.on_notification {
            hear(method, params);
        }
    }

    fn on_progress(&self, params: &Object) -> Option<()> {
        let id = own_id(params.get("progressToken")?)?;
        let pending = lock(&self.pending);
        let hear =
            pending.get(&id).filter(|slot| slot.reply.is_none())?.listeners.progress.clone()?;
        drop(pending);
        self.signs_of_life.fetch_add(1, Ordering::Relaxed);
        hear(Progress::deserialize(params).ok()?);
        Some(())
    }

    fn on_log(&self, params: &Object, origin: Option<u64>) -> Option<()> {
        let (level, hear) =
            self.owner_of_log(&lock(&self.pending), origin)?.listeners.logs.clone()?;
        let message = LogMessage::deserialize(params).ok()?;
        if message.level >= level {
            hear(message);
        }
        Some(())
    }

    fn on_acknowledged(&self, params: &Object, origin: Option<u64>) -> Option<()> {
        let id = origin.or_else(|| own_id(params.get("_meta")?.get(SUBSCRIPTION_ID)?))?;
        let mut pending = lock(&self.pending);
        let slot = pending.get_mut(&id).filter(|slot| slot.is_subscription)?;
        if slot.before_reply.is_empty() {
            slot.before_reply.push_back(Event::Listening);
            slot.wake();
        }
        Some(())
    }

    /// A legacy server withdraws a question this way, and a modern one ends a subscription.
    fn on_cancelled(&self, params: &Object) -> Option<()> {
        let id = params.get("requestId")?;
        if let Some(withdrawn) = lock(&self.answering).get(&id.to_string()) {
            withdrawn.cancel();
        }
        // The call goes on without the answer, so the next question may be its own.
        for slot in lock(&self.pending).values_mut() {
            slot.open_questions.retain(|open| open != id);
            slot.before_reply
                .retain(|event| !matches!(event, Event::Question(asked, _) if asked == id));
        }
        let id = own_id(id)?;
        let is_subscription = lock(&self.pending).get(&id)?.is_subscription;
        is_subscription.then(|| self.finish(id, Ok(Object::new())))
    }
}

fn read_change(method: &str, params: &Object) -> Option<Change> {
    Some(match method {
        "notifications/tools/list_changed" => Change::Tools,
        "notifications/prompts/list_changed" => Change::Prompts,
        "notifications/resources/list_changed" => Change::Resources,
        "notifications/resources/updated" => Change::Resource(params.get("uri")?.as_str()?.into()),
        _ => return None,
    })
}

fn fill_defaults(answer: &mut Value, schema: Option<&Value>) -> Option<()> {
    let properties = schema?.get("properties")?.as_object()?;
    let answer = answer.as_object_mut()?;
    answer.get("action").filter(|action| *action == "accept")?;
    let content = answer.entry("content").or_insert_with(|| json!({})).as_object_mut()?;
    for (name, property) in properties {
        if let Some(default) = property.get("default") {
            content.entry(name).or_insert_with(|| default.clone());
        }
    }
    Some(())
}
