// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The prompts, resources and completions of MCP servers. They cannot be gated, so only a grant in
//! allow mode reaches them.

mod completions;
mod prompts;
mod resources;

use std::sync::Arc;

use authority::{Family, Grant, Mode};
use futures_util::future::join_all;
use hub_api::Outcome;
use hub_store::Entry;
use mcp_catalog::{Context, Error, ErrorKind, Object};
use mcp_client::Request;
use serde_json::Value;

pub(crate) use self::prompts::granted_prompts;
pub(super) use self::resources::may_read;
pub(crate) use self::resources::{granted_resources, granted_templates};
use super::dispatch::unaudited;
use super::judge::{Case, Item, Subject, Verdict, judge};
use super::permission::ItemPermission;
use crate::backend::{
    Features, Inventory, Permission, Recorder, Sender, WITHDRAWN, failed_during_call,
};
use crate::base::{Caller, internal};
use crate::call::Core;
use crate::state::{InUse, Service, Snapshot};

const NOT_HELD: &str = "no service has it, or no grant allows it";

/// A service that is an MCP server, as one caller holds it.
struct GrantedServer<'a> {
    service: &'a Service,
    server: &'a dyn Features,
    grants: &'a [Grant],
    inventory: Arc<Inventory>,
    /// Keeps the server from being stopped under the request.
    _in_use: Option<InUse>,
}

/// One request, and the service that it goes to, if the caller holds one that has its target.
struct Forwarded<'a> {
    snapshot: &'a Snapshot,
    method: &'static str,
    /// The prompt or URI, as the client named it.
    target: &'a str,
    route: Result<Route<'a>, Error>,
}

struct Route<'a> {
    granted: GrantedServer<'a>,
    family: Family,
    /// The service's own name for the prompt, or the URI.
    name: String,
    request: Request,
}

impl GrantedServer<'_> {
    fn allows(&self, family: Family, name: &str) -> bool {
        Item::named(self.grants, self.service.roles(), family, name).mode() == Some(Mode::Allow)
    }
}

/// The caller's services that offer `capability`, by slug.
fn granted_servers<'a>(
    snapshot: &'a Snapshot,
    caller: &'a Caller,
    capability: &'a str,
) -> impl Iterator<Item = GrantedServer<'a>> {
    snapshot.held_services(caller).filter_map(move |(service, grants)| {
        let server = service.backend().features().filter(|server| server.has(capability))?;
        Some(GrantedServer {
            service,
            server,
            grants,
            inventory: server.inventory(),
            _in_use: service.begin_use(),
        })
    })
}

/// Adds the reason to the prompt or URI that the record names.
fn refuse(entry: &mut Entry, outcome: Outcome, reason: &str) {
    entry.outcome = outcome;
    entry.detail = Some(format!("{}: {reason}", entry.detail.as_deref().unwrap_or_default()));
}

impl Core {
    /// The state, once the caller's services that may offer `capability` have had a moment to start.
    async fn snapshot_for(
        &self,
        caller: &Caller,
        capability: &str,
    ) -> Result<Arc<Snapshot>, Error> {
        let before = self.snapshot().map_err(internal)?;
        join_all(
            granted_servers(&before, caller, capability)
                .map(|granted| granted.service.wait_briefly_for_start()),
        )
        .await;
        self.snapshot().map_err(internal)
    }

    /// Begins the record of a request for the prompt or URI `target`.
    async fn open_record(
        &self,
        snapshot: &Snapshot,
        caller: &Caller,
        method: &str,
        target: &str,
    ) -> Result<Recorder<'_>, Error> {
        let mut record = Recorder::open(&self.shared, caller, method).await.map_err(unaudited)?;
        record.entry.detail = Some(format!("{:.256}", self.masking(snapshot).text(target)));
        Ok(record)
    }

    /// Passes a request on, within the account's limit, once it is on record.
    async fn pass<T: TryFrom<Object, Error = Error>>(
        &self,
        forwarded: Forwarded<'_>,
        context: &Context<Caller>,
    ) -> Result<T, Error> {
        let caller = context.caller();
        let permit = self.in_flight.enter(caller);
        let Forwarded { snapshot, method, target, .. } = forwarded;
        let mut record = self.open_record(snapshot, caller, method, target).await?;
        let entry = &mut record.entry;

        let Route { granted, family, name, request } =
            forwarded.route.inspect_err(|_| refuse(entry, Outcome::Denied, NOT_HELD))?;
        entry.service = Some(granted.service.slug().clone());
        let item = Item::named(granted.grants, granted.service.roles(), family, &name);
        let judgement = judge(&Case {
            has_too_many_calls: permit.is_none(),
            ..Case::any_call_of(Subject::OfService(item))
        });
        if let Verdict::Refuse(cause) = judgement.verdict {
            refuse(entry, Outcome::Unavailable, &cause.to_string());
            return Err(internal(cause));
        }
        record.start().await.map_err(unaudited)?;
        let permission = Arc::new(ItemPermission {
            core: self.this.clone(),
            caller: caller.clone(),
            service: granted.service.slug().clone(),
            family,
            name,
        });
        if self.has_changed_since(forwarded.snapshot) && !permission.still_stands(None).await {
            refuse(&mut record.entry, Outcome::Denied, WITHDRAWN);
            return Err(internal(WITHDRAWN));
        }
        let sender = Sender { context, grants: granted.grants, round: None, permission };
        let answer = granted.server.forward(request, sender).await;
        // The request may have refreshed a token.
        let known = self.snapshot().map_or_else(|_| self.shared.secrets(), |it| it.secrets.clone());
        let hidden =
            known.hidden_from_agents_since(&forwarded.snapshot.secrets, granted.service.slug());
        let answer = answer.and_then(|result| {
            let mut result = Value::Object(result);
            hidden.mask_json(&mut result);
            T::try_from(result.as_object_mut().map(std::mem::take).unwrap_or_default()).map_err(
                |error| {
                    let cause = format!("its answer cannot be used: {}", error.message());
                    Error::internal(failed_during_call(granted.service.slug(), &cause))
                },
            )
        });
        record.entry.outcome = match answer.as_ref().map_err(Error::kind) {
            Ok(_) => Outcome::Ok,
            Err(ErrorKind::InputRequired) => Outcome::InputRequired,
            Err(_) => Outcome::Error,
        };
        let mut masking = self.masking(forwarded.snapshot);
        masking.learn(known);
        answer.map_err(|error| masking.relayed(error))
    }
}
