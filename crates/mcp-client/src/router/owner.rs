// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Whose a log message or a question is. On a shared stream neither names its call.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::{PendingRequest, Router};
use crate::lock;

/// How long a server is given to notice a cancellation.
const CANCELLATION_DELAY: Duration = Duration::from_secs(5);

type Party = Option<Arc<str>>;
type Pending = BTreeMap<u64, PendingRequest>;

/// What is remembered of requests that are no longer in flight.
#[derive(Default)]
pub(super) struct History {
    first_party: Option<Party>,
    pub(super) has_several_parties: bool,
    /// Until when each party's abandoned call may still be heard from.
    abandoned: BTreeMap<Arc<str>, Instant>,
    /// The server has asked a question while every call was already waiting for an answer.
    asks_while_waiting: bool,
}

impl History {
    pub(super) fn note_request(&mut self, party: &Party) {
        if self.first_party.get_or_insert_with(|| party.clone()) != party {
            self.has_several_parties = true;
        }
    }

    pub(super) fn note_abandoned(&mut self, party: &Arc<str>) {
        let now = Instant::now();
        self.abandoned.retain(|_, until| *until > now);
        self.abandoned.insert(party.clone(), now + CANCELLATION_DELAY);
    }

    fn was_just_abandoned_by_other_than(&self, party: &Party) -> bool {
        let now = Instant::now();
        self.abandoned.iter().any(|(other, until)| *until > now && Some(other) != party.as_ref())
    }
}

impl Router {
    /// A server may log about a call at any time after it. So once it has served two parties, only
    /// a request's own stream says whose a message is.
    pub(super) fn owner_of_log<'a>(
        &self,
        pending: &'a Pending,
        origin: Option<u64>,
    ) -> Option<&'a PendingRequest> {
        if let Some(id) = origin {
            return pending.get(&id);
        }
        if lock(&self.history).has_several_parties {
            return None;
        }
        choose(pending.values().filter(|slot| slot.is_running_call()))
    }

    /// A question comes from a call that is running, and not waiting for an answer already.
    pub(super) fn owner_of_question<'a>(
        &self,
        pending: &'a mut Pending,
        origin: Option<u64>,
    ) -> Option<&'a mut PendingRequest> {
        if let Some(id) = origin {
            return pending.get_mut(&id);
        }
        let mut history = lock(&self.history);
        let mut calls: Vec<_> =
            pending.values_mut().filter(|slot| slot.is_running_call()).collect();
        if !calls.is_empty() && calls.iter().all(|call| !call.open_questions.is_empty()) {
            history.asks_while_waiting = true;
        }
        if !history.asks_while_waiting {
            calls.retain(|call| call.open_questions.is_empty());
        }
        let chosen = choose(calls.into_iter())?;
        (!history.was_just_abandoned_by_other_than(&chosen.party)).then_some(chosen)
    }
}

impl PendingRequest {
    fn is_running_call(&self) -> bool {
        self.is_call && self.reply.is_none()
    }
}

/// The only call, or of several that are all one party's, the one with the fewest open questions.
fn choose<Call: Deref<Target = PendingRequest>>(
    mut calls: impl Iterator<Item = Call>,
) -> Option<Call> {
    let mut chosen = calls.next()?;
    for call in calls {
        if call.party.is_none() || call.party != chosen.party {
            return None;
        }
        if call.open_questions.len() < chosen.open_questions.len() {
            chosen = call;
        }
    }
    Some(chosen)
}
