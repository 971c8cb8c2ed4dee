// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Questions about tools, decisions and services. None of them runs a tool.

use std::sync::Arc;

use authority::{Facts, Verdict};
use futures_util::future::join_all;
use house_tools::CapabilityPattern;
use hub_api::request::{Explain, GetStatus, ListTools};
use hub_api::{
    Error, Explanation, ExplanationFields, Health, Result, ServiceStatus, ServiceStatusFields,
    ToolInfo, ToolInfoFields,
};
use mcp_catalog::{Object, ToolCall};

use super::access::mode_of;
use super::catalog::{AdminState, AdminTool};
use crate::backend::Asks;
use crate::base::Caller;
use crate::call::{Resolved, Target, resolve};
use crate::state::Snapshot;

pub(super) fn tools() -> Vec<AdminTool> {
    vec![
        AdminTool::new("An account's tools, or all, by capability.", list).read_only(),
        AdminTool::new("The decision on a call, and its reasons.", explain).read_only(),
        AdminTool::new("Each service: up or down, why, and its tools.", status).read_only(),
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
    let services: Vec<_> = match &caller {
        Some(caller) => snapshot.held_services(caller).map(|(at, held)| (at, Some(held))).collect(),
        None => snapshot
            .services
            .values()
            .filter(|at| !at.declared.archived)
            .map(|at| (at, None))
            .collect(),
    };
    join_all(services.iter().map(|(service, _)| service.wait_until_started())).await;

    let mut rows = Vec::new();
    for (service, grants) in services {
        for tool in service.offer().iter().flat_map(|offer| offer.tools()) {
            let outline = &tool.tool.outline;
            let mode = grants.map(|grants| mode_of(grants, service.roles(), outline));
            if mode == Some(None)
                || pattern.as_ref().is_some_and(|p| !p.covers(&outline.capability))
            {
                continue;
            }
            rows.push(ToolInfo::from(ToolInfoFields {
                name: tool.exposed.name().to_owned(),
                capability: tool.capability.to_string(),
                risk: outline.risk,
                mode: mode.flatten(),
                asks_when: match &outline.asks {
                    Asks::When(when) => Some(when.clone()),
                    Asks::Never | Asks::Always => None,
                },
                service: service.slug().to_string(),
                description: tool.exposed.description().map(str::to_owned),
                targets: outline.targets.clone(),
            }));
        }
    }
    rows.sort_by(|a, b| (&a.capability, &a.name).cmp(&(&b.capability, &b.name)));
    Ok(rows)
}

async fn explain(admin: Arc<AdminState>, request: Explain) -> Result<Explanation> {
    let snapshot = admin.core.snapshot()?;
    snapshot.require_account(&request.account)?;
    let caller = Caller::new(&request.account);
    let mut answer = Explanation::from(ExplanationFields {
        account: request.account,
        tool: request.tool,
        decision: Verdict::Deny,
        reasons: Vec::new(),
        service: None,
        capability: None,
        risk: None,
        summary: None,
        suggest: Vec::new(),
    });
    let mut masking = admin.core.masking(&snapshot);
    match resolve(&admin.core, &caller, &answer.tool).await? {
        Resolved::Held(target) | Resolved::NotHeld(target) => {
            if let Some(arguments) = &request.arguments {
                masking.arguments(arguments, &target.offered.argument_mask);
            }
            explain_call(&target, &caller, request.arguments, &mut answer).await;
        }
        Resolved::Undiscovered(_, service) => {
            let outage = service.outage().unwrap_or_else(|| "is starting".to_owned());
            answer.reasons.push(format!("its tools are not known, because the service {outage}"));
            answer.service = Some(service.slug().to_string());
        }
        Resolved::Unknown(_) => {
            let offers: Vec<_> =
                snapshot.held_services(&caller).filter_map(|(at, _)| at.offer()).collect();
            let names =
                offers.iter().flat_map(|offer| offer.tools()).map(|tool| tool.exposed.name());
            answer.reasons.push(match authority::nearest(&answer.tool, names) {
                Some(nearest) => format!("there is no such tool; did you mean `{nearest}`?"),
                None => "there is no such tool".to_owned(),
            });
        }
    }
    for text in answer.reasons.iter_mut().chain(&mut answer.summary).chain(&mut answer.suggest) {
        *text = masking.text(text);
    }
    Ok(answer)
}

/// Takes the steps of a call in their order, as far as there is anything to go on.
async fn explain_call(
    target: &Target,
    caller: &Caller,
    arguments: Option<Object>,
    answer: &mut Explanation,
) {
    let (service, tool) = (&target.service, &target.offered);
    let (grants, outline) = (target.grants(caller), &tool.tool.outline);
    let by_grants = authority::decide(grants, &Facts::tool(service.roles(), tool.name()));
    answer.service = Some(service.slug().to_string());
    answer.capability = Some(tool.capability.to_string());
    answer.risk = Some(outline.risk);
    answer.reasons = by_grants.reasons.iter().map(ToString::to_string).collect();
    if by_grants.verdict == Verdict::Deny {
        return;
    }

    let is_stated = arguments.is_some();
    let call = ToolCall::new(tool.exposed.clone(), arguments.unwrap_or_default().into());
    let refusal = match (call, service.outage()) {
        (Err(error), _) if is_stated => error.to_string(),
        (_, Some(outage)) => format!("the service {outage}"),
        (Err(_), None) => {
            answer.decision = by_grants.verdict;
            match &outline.asks {
                Asks::Never => {}
                Asks::When(when) => answer.reasons.push(format!("it asks when {when}")),
                Asks::Always => {
                    answer.decision = Verdict::Ask;
                    answer.reasons.push("every call of it is critical, and asks".to_owned());
                }
            }
            return;
        }
        (Ok(call), None) => match target.judge(caller, call.arguments()).await {
            Err(result) => result.to_text(),
            Ok(judgement) => {
                answer.decision = judgement.verdict();
                answer.reasons =
                    judgement.decision.reasons.iter().map(ToString::to_string).collect();
                answer.capability = Some(judgement.capability(tool).to_string());
                answer.risk = Some(judgement.risk(tool));
                answer.summary = judgement.assessment.summary;
                answer.suggest = judgement.assessment.suggest;
                return;
            }
        },
    };
    answer.reasons.push(refusal);
}

async fn status(admin: Arc<AdminState>, _: GetStatus) -> Result<Vec<ServiceStatus>> {
    let snapshot = admin.core.snapshot()?;
    join_all(snapshot.services.values().map(|service| service.wait_until_started())).await;
    let masking = admin.core.masking(&snapshot);
    let statuses = snapshot.services.values().map(|service| {
        let (backend, is_archived) = (service.backend(), service.declared.archived);
        let elsewhere = (!is_archived).then(|| backend.elsewhere()).flatten();
        let reason = (!is_archived && elsewhere.is_none()).then(|| backend.outage()).flatten();
        ServiceStatus::from(ServiceStatusFields {
            service: service.slug().to_string(),
            kind: service.declared.kind.name().to_owned(),
            status: match reason {
                _ if is_archived => Health::Archived,
                Some(_) => Health::Down,
                None => Health::Up,
            },
            reason: reason.map(|reason| masking.text(&reason)),
            tools: backend.tools().map(|tools| tools.len()),
            notes: elsewhere
                .iter()
                .chain(&backend.notes())
                .map(|note| masking.text(note))
                .collect(),
        })
    });
    Ok(statuses.collect())
}
