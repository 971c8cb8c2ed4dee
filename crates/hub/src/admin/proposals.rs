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
        AdminTool::new("Drops one account's proposal, or every account's of that name.", dismiss),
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
    if let Some(account) = &request.account {
        admin.core.snapshot()?.require_account(account)?;
    }
    admin.core.shared.store.dismiss_proposal(request).await?;
    Ok(Done {})
}
