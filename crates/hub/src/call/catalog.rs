// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The tools that each account is shown and can reach.

use std::sync::Arc;

use authority::Terms;
use futures_util::future::join_all;
use house_model::Kind;
use hub_store::lock;
use mcp_catalog::{Changes, Error, ToolCatalog, ToolList, ToolSpec};
use serde_json::json;

use super::judge::Item;
use super::resolve::{Found, is_held, resolve_once_started};
use crate::backends::process::describe_rules;
use crate::base::{Caller, internal};
use crate::call::Core;
use crate::state::{CachedList, OfService, Snapshot};

/// Marks a tool whose lookup has waited for its service to start, so that the call which follows
/// does not wait a second time.
pub(super) struct WaitedForStart;

impl ToolCatalog<Caller> for Core {
    async fn tools(&self, caller: &Caller) -> Result<ToolList, Error> {
        let before = self.snapshot().map_err(internal)?;
        join_all(before.held_services(caller).map(|(service, _)| service.discover())).await;

        let snapshot = self.snapshot().map_err(internal)?;
        granted_tools(&snapshot, caller)
    }

    async fn tool(&self, caller: &Caller, name: &str) -> Result<Option<Arc<ToolSpec>>, Error> {
        let (resolved, has_waited) =
            resolve_once_started(self, caller, name).await.map_err(internal)?;
        let spec = if let Some(target) = resolved.held_tool(caller) {
            target.offered.spec_for(caller).clone()
        } else if let Found::Undiscovered(_) = resolved.found
            && let Ok(stand_in) = ToolSpec::new(name, json!({"type": "object"}))
        {
            // So that the dispatch can say that the service is down.
            Arc::new(stand_in.with_attachment(OfService))
        } else {
            return Ok(None);
        };
        if has_waited {
            return Ok(Some(Arc::new(ToolSpec::clone(&spec).with_attachment(WaitedForStart))));
        }
        Ok(Some(spec))
    }

    fn changes(&self) -> Option<Changes> {
        Some(self.shared.changes.clone())
    }
}

/// The known tools that `caller` holds, those on demand included. It waits for no service.
pub(super) fn granted_tools(snapshot: &Snapshot, caller: &Caller) -> Result<ToolList, Error> {
    let held = snapshot.held_services(caller).filter(|(service, _)| !service.is_native());
    let held: Vec<_> = held
        .filter_map(|(service, grants)| Some((service, grants, service.offer_under(grants)?)))
        .collect();
    let offers: Vec<_> = held.iter().map(|(.., offer)| offer.clone()).collect();
    let key = (caller.account.clone(), caller.service.clone());
    if let Some(cached) = lock(&snapshot.lists).get(&key)
        && cached.offers.iter().map(Arc::as_ptr).eq(offers.iter().map(Arc::as_ptr))
    {
        return Ok(cached.list.clone());
    }

    let mut specs = Vec::new();
    for (service, grants, offer) in &held {
        for tool in offer.tools().iter().filter(|tool| is_held(grants, service, tool)) {
            let spec = tool.spec_for(caller);
            // A name that leads to another service must not be shown as this one's.
            if snapshot.service_of(caller, spec.name()).is_some_and(|to| Arc::ptr_eq(to, service)) {
                let item = Item::tool(grants, service.roles(), &tool.tool.outline);
                let rules = match &service.declared.kind {
                    Kind::Process(settings) if settings.shell.is_some() => {
                        let learned = snapshot.rules(&caller.account, service.slug());
                        item.mode()
                            .and_then(|mode| describe_rules(settings, tool.name(), mode, learned))
                    }
                    _ => None,
                };
                specs.push(with_terms(&with_rules(spec, rules, snapshot), item.terms(), snapshot));
            }
        }
    }
    let list = ToolList::new(specs).map_err(internal)?;
    lock(&snapshot.lists).insert(key, CachedList { offers, list: list.clone() });
    Ok(list)
}

/// Tells the model which shell lines run without asking.
fn with_rules(spec: &Arc<ToolSpec>, rules: Option<String>, snapshot: &Snapshot) -> Arc<ToolSpec> {
    let Some(rules) = rules else { return spec.clone() };
    let (own, rules) = (spec.description(), snapshot.secrets.in_lists().mask_text(&rules));
    Arc::new(
        ToolSpec::clone(spec).with_description(format!("{}\n\n{rules}", own.unwrap_or_default())),
    )
}

/// Tells the model which calls the account may make, so that it need not find out by trying.
fn with_terms(spec: &Arc<ToolSpec>, terms: Option<Terms>, snapshot: &Snapshot) -> Arc<ToolSpec> {
    let Some(terms) = terms else { return spec.clone() };
    let sentence = format!("The owner's terms for this tool: {terms}.");
    let sentence = snapshot.secrets.in_lists().mask_text(&sentence);
    // First, since clients cut a long description.
    let description = match spec.description() {
        Some(own) => format!("{sentence}\n\n{own}"),
        None => sentence.into_owned(),
    };
    Arc::new(ToolSpec::clone(spec).with_description(description))
}
