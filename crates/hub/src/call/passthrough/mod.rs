// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The prompts, resources and completions of MCP servers. They cannot be gated, so only a grant in
//! allow mode reaches them.

mod completions;
mod prompts;
mod resources;

use std::sync::Arc;

use authority::{Facts, Family, Grant, Verdict};
use futures_util::future::join_all;
use hub_api::Outcome;
use mcp_catalog::{Context, Error, ErrorKind, Object};
use mcp_client::Request;

use super::dispatch::unaudited;
use crate::backend::{Features, Inventory, Recorder, Sender, failed_during_call};
use crate::base::{Caller, internal};
use crate::call::Core;
use crate::state::{Service, Snapshot};

/// A service that is an MCP server, as one caller holds it.
struct Held<'a> {
    service: &'a Service,
    server: &'a dyn Features,
    grants: &'a [Grant],
    inventory: Arc<Inventory>,
}

/// One request, and the service that it goes to, if the caller holds one that has its target.
struct Passage<'a> {
    snapshot: &'a Snapshot,
    method: &'static str,
    /// The prompt or URI, as the client named it.
    target: &'a str,
    route: Result<(Held<'a>, Request), Error>,
}

impl Held<'_> {
    fn allows(&self, family: Family, name: &str) -> bool {
        let facts = Facts::new(self.service.roles(), family, name);
        authority::decide(self.grants, &facts).verdict == Verdict::Allow
    }
}

/// The caller's services that offer `capability`, by slug.
fn held<'a>(
    snapshot: &'a Snapshot,
    caller: &'a Caller,
    capability: &'a str,
) -> impl Iterator<Item = Held<'a>> {
    snapshot.held_services(caller).filter_map(move |(service, grants)| {
        let server = service.backend().features().filter(|server| server.has(capability))?;
        Some(Held { service, server, grants, inventory: server.inventory() })
    })
}

impl Core {
    /// The state, once the caller's services that may offer `capability` have had a moment to start.
    async fn snapshot_for(
        &self,
        caller: &Caller,
        capability: &str,
    ) -> Result<Arc<Snapshot>, Error> {
        let before = self.snapshot().map_err(internal)?;
        join_all(held(&before, caller, capability).map(|held| held.service.await_start())).await;
        self.snapshot().map_err(internal)
    }

    /// Passes a request on, within the account's limit, and records it.
    async fn pass<T: TryFrom<Object, Error = Error>>(
        &self,
        passage: Passage<'_>,
        context: &Context<Caller>,
    ) -> Result<T, Error> {
        let caller = context.caller();
        let permit = self.in_flight.enter(caller);
        let record = Recorder::open(&self.shared.log, &caller.account, passage.method).await;
        let mut record = record.map_err(unaudited)?;
        let entry = &mut record.entry;
        let target = self.masking(passage.snapshot).text(passage.target);
        entry.detail = Some(format!("{target:.256}"));

        let (held, request) = passage.route.inspect_err(|_| entry.outcome = Outcome::Denied)?;
        entry.service = Some(held.service.slug().clone());
        if permit.is_none() {
            entry.outcome = Outcome::Unavailable;
            return Err(Error::internal("this account has too many requests in flight"));
        }
        let sender = Sender { context, grants: held.grants, round: None };
        let answer = held.server.forward(request, sender).await.and_then(|result| {
            T::try_from(result).map_err(|error| {
                let cause = format!("its answer cannot be used: {}", error.message());
                Error::internal(failed_during_call(held.service.slug(), &cause))
            })
        });
        entry.outcome = match answer.as_ref().map_err(Error::kind) {
            Ok(_) => Outcome::Ok,
            Err(ErrorKind::InputRequired) => Outcome::InputRequired,
            Err(_) => Outcome::Error,
        };
        answer.map_err(|error| self.masking(passage.snapshot).relayed(error))
    }
}
