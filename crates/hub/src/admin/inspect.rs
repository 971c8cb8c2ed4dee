// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Questions about tools and decisions. None of them runs a tool.

use std::sync::Arc;

use authority::Grant;
use futures_util::future::join_all;
use house_model::Kind;
use house_tools::CapabilityPattern;
use hub_api::request::{Explain, ListTools};
use hub_api::{Error, Explanation, Result, ToolInfo, ToolInfoFields};

use super::catalog::{AdminState, AdminTool};
use crate::backend::{Asks, Outline};
use crate::base::Caller;
use crate::call::Item;
use crate::state::{OfferedTool, Service, Snapshot};

pub(super) fn tools() -> Vec<AdminTool> {
    vec![
        AdminTool::new("An account's tools, or all, by capability.", list).read_only(),
        AdminTool::new("The decision on a call, and its reasons.", explain).read_only(),
    ]
}

/// Requires the account to exist, and reads the pattern.
pub(super) fn check_filter(
    snapshot: &Snapshot,
    account: &Option<String>,
    capability: &Option<String>,
) -> Result<Option<CapabilityPattern>> {
    if let Some(account) = account {
        snapshot.require_account(account)?;
    }
    let pattern = capability.as_deref().map(str::parse::<CapabilityPattern>).transpose();
    pattern.map_err(|error| Error::Refused(error.to_string()))
}

async fn list(admin: Arc<AdminState>, request: ListTools) -> Result<Vec<ToolInfo>> {
    let snapshot = admin.core.snapshot()?;
    let pattern = check_filter(&snapshot, &request.account, &request.capability)?;
    let caller = request.account.as_deref().map(Caller::new);
    let start_wait = admin.start_wait;
    let listed = listed_services(&snapshot, caller.as_ref());
    join_all(listed.iter().map(|(service, _)| service.wait_until_started(start_wait))).await;
    // A server's first tools become trusted as it starts.
    let snapshot = admin.core.snapshot()?;

    let mut rows = Vec::new();
    for (service, grants) in listed_services(&snapshot, caller.as_ref()) {
        let offer = grants.map_or_else(|| service.offer(), |grants| service.offer_under(grants));
        let holder = request.account.as_deref().zip(grants);
        for tool in offer.iter().flat_map(|offer| offer.tools()) {
            let outline = &tool.tool.outline;
            if pattern.as_ref().is_none_or(|pattern| pattern.covers(&outline.capability)) {
                rows.extend(row(&snapshot, service, tool, outline, holder));
            }
        }
    }
    if let Some(entity) = request.capability.filter(|_| rows.is_empty()) {
        return Ok(who_reaches(&snapshot, entity, request.account.as_deref()));
    }
    Ok(by_capability(rows))
}

pub(super) fn by_capability(mut tools: Vec<ToolInfo>) -> Vec<ToolInfo> {
    tools.sort_by(|a, b| (&a.capability, &a.name).cmp(&(&b.capability, &b.name)));
    tools
}

/// A row for each account and each of its tools that works on `entity`, as it is on that one alone.
fn who_reaches(snapshot: &Snapshot, entity: String, only: Option<&str>) -> Vec<ToolInfo> {
    let (entity, mut rows) = ([entity], Vec::new());
    let houses = snapshot.services.values().filter(|it| matches!(it.declared.kind, Kind::House(_)));
    for service in houses.filter(|service| !service.declared.archived) {
        let holders = snapshot.holders(service.slug());
        for (account, grants) in holders.filter(|(it, _)| only.is_none_or(|only| only == *it)) {
            for tool in service.offer_under(grants).iter().flat_map(|offer| offer.tools()) {
                let Some(outline) = tool.tool.outline.with_only(&entity) else { continue };
                let Some(mut row) = row(snapshot, service, tool, &outline, Some((account, grants)))
                else {
                    continue;
                };
                row.account = Some(account.to_owned());
                rows.push(row);
            }
        }
    }
    rows.sort_by(|a, b| (&a.account, &a.name).cmp(&(&b.account, &b.name)));
    rows
}

/// `None` if `holder`, an account and its grants, does not hold the tool.
pub(super) fn row(
    snapshot: &Snapshot,
    service: &Service,
    tool: &OfferedTool,
    outline: &Outline,
    holder: Option<(&str, &[Grant])>,
) -> Option<ToolInfo> {
    let shown = |text: &str| snapshot.secrets.in_lists().mask_text(text).into_owned();
    let rules = holder.iter().flat_map(|(account, _)| snapshot.rules(account, service.slug()));
    let learned = rules
        .filter(|rule| rule.tool() == tool.name() && snapshot.clock.is_before(rule.expires_at));
    let held = holder.map(|(_, grants)| Item::tool(grants, service.roles(), outline));
    Some(ToolInfo::from(ToolInfoFields {
        name: tool.exposed.name().to_owned(),
        capability: tool.capability.to_string(),
        risk: outline.risk,
        account: None,
        mode: match held {
            Some(held) => Some(held.mode()?),
            None => None,
        },
        asks_when: match &outline.asks {
            Asks::When(when) => Some(when.clone()),
            Asks::Never | Asks::Always => None,
        },
        conditions: held.and_then(Item::terms).map(|terms| shown(&terms.to_string())),
        learned: learned.map(|rule| rule.rule.clone()).collect(),
        service: service.slug().to_string(),
        description: tool.exposed.description().map(shown),
        targets: outline.targets.clone(),
    }))
}

/// The services that `caller` holds, with its grants on each, or else all that are not archived.
fn listed_services<'a>(
    snapshot: &'a Snapshot,
    caller: Option<&'a Caller>,
) -> Vec<(&'a Arc<Service>, Option<&'a [Grant]>)> {
    let Some(caller) = caller else {
        let unarchived = snapshot.services.values().filter(|service| !service.declared.archived);
        return unarchived.map(|service| (service, None)).collect();
    };
    snapshot.held_services(caller).map(|(service, grants)| (service, Some(grants))).collect()
}

async fn explain(admin: Arc<AdminState>, request: Explain) -> Result<Explanation> {
    admin.agents.explain(request).await
}
