// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Errors with no id, which a server sends when it could not read a message.
//!
//! On a shared stream such an error may be about anything, even a notification.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use mcp_core::code::PARSE_ERROR;

use super::Router;
use crate::{Error, lock};

/// How long the request that is suspected may still get a reply of its own.
const REPLY_WAIT: Duration = Duration::from_secs(2);

impl Router {
    /// Fails the one request that `error` can be about, if there is just one.
    pub(super) fn on_unaddressed_error(self: &Arc<Self>, error: Error) {
        // Simple servers refuse every notification, though never as something that is not JSON.
        if error.code() != Some(PARSE_ERROR)
            && self.one_way_settled.load(Ordering::Relaxed) < self.outbox.one_way_count()
        {
            self.one_way_settled.fetch_add(1, Ordering::Relaxed);
            return;
        }
        let mut pending = lock(&self.pending);
        let mut waiting = pending.iter_mut().filter(|(_, slot)| {
            slot.is_on_shared_stream && slot.reply.is_none() && !slot.is_subscription
        });
        let (Some((&id, slot)), None) = (waiting.next(), waiting.next()) else { return };
        if !std::mem::replace(&mut slot.is_suspected, true) {
            let error = if slot.party.is_some() { self.for_party(&error) } else { error };
            let router = self.clone();
            self.spawn(async move {
                tokio::time::sleep(REPLY_WAIT).await;
                router.finish(id, Err(error.with_may_have_acted(true)));
            });
        }
    }

    /// The error may still be about an earlier request, so a proxy must not pass it on as the reply.
    /// Nor may its words be shown if that request can have been another party's.
    fn for_party(&self, error: &Error) -> Error {
        if lock(&self.history).has_several_parties {
            Error::protocol("the server sent an error that names no request")
        } else {
            Error::protocol(format!("without naming a request, {error}"))
        }
    }
}
