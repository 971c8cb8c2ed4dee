// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! From an account and a name to the tool that it stands for.

use std::sync::Arc;

use authority::{Family, Grant};
use hub_api::{Approval, Result};
use hub_store::Entry;
use serde_json::Value;
use tokio::time::Instant;

use super::Core;
use super::judge::Item;
use crate::base::Caller;
use crate::state::{InUse, OfferedTool, Service, Snapshot};

/// What a name stands for, for one caller, at one moment.
pub(super) struct Resolved {
    pub(super) snapshot: Arc<Snapshot>,
    pub(super) found: Found,
}

pub(super) enum Found {
    /// A tool, which the caller may or may not hold.
    Tool(Target),
    /// A service that has never told its tools, and on which the caller would hold this one.
    Undiscovered(Arc<Service>),
    Nothing,
}

/// A tool of a service. The service's backend is not stopped for as long as this is kept.
pub(super) struct Target {
    pub(super) service: Arc<Service>,
    pub(super) offered: Arc<OfferedTool>,
    _in_use: InUse,
}

/// Starts the service that `name` leads to, if the caller holds anything on it, and waits until it
/// is up or down. Also returns whether there was a wait.
pub(super) async fn resolve_once_started(
    core: &Core,
    caller: &Caller,
    name: &str,
) -> Result<(Resolved, bool)> {
    let mut snapshot = core.snapshot()?;
    let mut waiting_since: Option<Instant> = None;
    while let Some(service) = snapshot.service_of(caller, name)
        && !snapshot.grants(caller, service.slug()).is_empty()
        && service.start_and_is_starting()
    {
        let waited = waiting_since.get_or_insert_with(Instant::now).elapsed();
        let allowed = service.declared.kind.start_timeout().unwrap_or_default();
        let left = core.shared.config.start_wait.max(allowed).saturating_sub(waited);
        if left.is_zero() {
            break;
        }
        service.wait_until_started(left).await;
        // That took a while. A grant may have gone meanwhile, or the service may have been changed
        // and be starting again.
        snapshot = core.snapshot()?;
    }
    Ok((resolve_in(snapshot, core, caller, name), waiting_since.is_some()))
}

/// Goes by what is known now, and waits for no service.
pub(super) fn resolve(core: &Core, caller: &Caller, name: &str) -> Result<Resolved> {
    Ok(resolve_in(core.snapshot()?, core, caller, name))
}

fn resolve_in(snapshot: Arc<Snapshot>, core: &Core, caller: &Caller, name: &str) -> Resolved {
    let Some(service) = snapshot.service_of(caller, name).cloned() else {
        return Resolved { snapshot, found: Found::Nothing };
    };
    let Some(_in_use) = service.begin_use() else {
        // Another thread has just loaded a snapshot in which the service differs.
        return resolve_in(core.state.last_loaded(), core, caller, name);
    };
    let found = match service.offer_under(snapshot.grants(caller, service.slug())) {
        Some(offer) => match offer.find(caller, name).cloned() {
            Some(offered) => Found::Tool(Target { service, offered, _in_use }),
            None => Found::Nothing,
        },
        None if undiscovered(&snapshot, &service, caller, name).mode().is_some() => {
            Found::Undiscovered(service)
        }
        None => Found::Nothing,
    };
    Resolved { snapshot, found }
}

/// The tool that `caller` means by `name`, if it turns out that `service` has one.
pub(super) fn undiscovered<'a>(
    snapshot: &'a Snapshot,
    service: &'a Service,
    caller: &Caller,
    name: &'a str,
) -> Item<'a> {
    let own_name = match name.split_once('_') {
        Some((_, own_name)) if caller.service.is_none() => own_name,
        _ => name,
    };
    Item::named(snapshot.grants(caller, service.slug()), service.roles(), Family::Tools, own_name)
}

impl Core {
    /// Whether it is certain that the account of `approval` does not hold its tool now. This process
    /// may know fewer of a server's tools than another, so one that it cannot find does not count.
    pub(crate) fn has_lost_tool(&self, approval: &Approval) -> Result<bool> {
        let caller = Caller { hook: Some(Arc::default()), ..Caller::new(&approval.account) };
        let resolved = resolve(self, &caller, &approval.tool)?;
        Ok(match resolved.found {
            Found::Tool(_) => resolved.held_tool(&caller).is_none(),
            _ => resolved.snapshot.grants(&caller, &approval.service).is_empty(),
        })
    }
}

impl Resolved {
    /// The tool, if the caller holds it. One that it does not hold must look like none at all.
    pub(super) fn held_tool(&self, caller: &Caller) -> Option<&Target> {
        let Found::Tool(target) = &self.found else { return None };
        let grants = self.snapshot.grants(caller, target.service.slug());
        is_held(grants, &target.service, &target.offered).then_some(target)
    }

    /// The tool, held or not, if it is a client's own. The owner needs its arguments to write a grant.
    pub(super) fn native_tool(&self) -> Option<&Target> {
        let Found::Tool(target) = &self.found else { return None };
        target.service.is_native().then_some(target)
    }

    /// For the owner: why there is no such tool, if that is because of `pin`.
    pub(super) fn why_held_back(&self, caller: &Caller, name: &str) -> Option<String> {
        let service = self.snapshot.service_of(caller, name).filter(|it| it.declared.pin)?;
        service.offer()?.holds_back(caller, name).then(|| {
            format!(
                "the tool is new or has changed, and waits for `housekey accept {}`",
                service.slug()
            )
        })
    }

    pub(super) fn service(&self) -> Option<&Service> {
        match &self.found {
            Found::Tool(target) => Some(&target.service),
            Found::Undiscovered(service) => Some(service),
            Found::Nothing => None,
        }
    }
}

/// Whether `grants` cover a tool, in either mode.
pub(super) fn is_held(grants: &[Grant], service: &Service, tool: &OfferedTool) -> bool {
    Item::tool(grants, service.roles(), &tool.tool.outline).mode().is_some()
}

impl Target {
    pub(super) fn input_schema(&self) -> &Value {
        self.offered.exposed.input_schema().json()
    }

    /// Says in a record which tool this is.
    pub(super) fn name_in(&self, entry: &mut Entry) {
        entry.service = Some(self.service.slug().clone());
        entry.capability = Some(self.offered.capability.clone());
        if *entry.tool != *self.offered.exposed.name() {
            entry.tool = self.offered.exposed.name().into();
        }
    }
}
