// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Reading and dismissing proposals.

use std::sync::Arc;

use house_model::Kind;
use hub_api::request::{DismissProposal, Done, ListProposals};
use hub_api::{Proposal, ProposalFields, Result};
use hub_store::StoredProposal;

use super::catalog::{AdminState, AdminTool};
use super::inspect::check_filter;
use crate::backends::process::proposed_capability;

pub(super) fn tools() -> Vec<AdminTool> {
    vec![
        AdminTool::new("The tools that agents have asked for.", list).read_only(),
        AdminTool::new("Drops a proposal, whoever made it.", dismiss),
    ]
}

async fn list(admin: Arc<AdminState>, filter: ListProposals) -> Result<Vec<Proposal>> {
    let snapshot = admin.core.snapshot()?;
    let pattern = check_filter(&snapshot, &filter.account, &filter.capability)?;
    let describe = |request: StoredProposal| {
        let Kind::Process(settings) = &snapshot.services.get(&request.service)?.declared.kind
        else {
            return None;
        };
        let capability = proposed_capability(&request.name, settings);
        let is_wanted = filter.account.as_ref().is_none_or(|account| *account == request.account)
            && pattern.as_ref().is_none_or(|pattern| pattern.covers(&capability));
        let StoredProposal { account, service, name, reason, created_at } = request;
        let capability = capability.to_string();
        is_wanted.then_some(Proposal::from(ProposalFields {
            name,
            capability,
            service,
            account,
            reason,
            created_at,
        }))
    };
    let stored = admin.core.shared.store.proposals().await?;
    Ok(stored.into_iter().filter_map(describe).collect())
}

async fn dismiss(admin: Arc<AdminState>, request: DismissProposal) -> Result<Done> {
    admin.core.shared.store.dismiss_proposal(request.service, request.name).await?;
    Ok(Done {})
}
