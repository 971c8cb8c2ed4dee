// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Reading and dismissing proposals.

use std::sync::Arc;

use house_model::Kind;
use hub_api::ProposalFields;
use hub_api::request::{DismissProposal, Done, ListProposals};
use hub_store::StoredProposal;

use super::catalog::AdminTool;
use super::inspect::check_filter;
use crate::hub::Core;
use crate::kinds::proposed_capability;
use crate::{Proposal, Result};

pub(super) fn tools() -> Vec<AdminTool> {
    vec![
        AdminTool::new("The tools that agents have asked for.", list).read_only(),
        AdminTool::new("Drops a proposal, whoever made it.", dismiss),
    ]
}

async fn list(core: Arc<Core>, filter: ListProposals) -> Result<Vec<Proposal>> {
    let snapshot = core.snapshot()?;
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
    let stored = core.shared.store.proposals().await?;
    Ok(stored.into_iter().filter_map(describe).collect())
}

async fn dismiss(core: Arc<Core>, request: DismissProposal) -> Result<Done> {
    core.shared.store.dismiss_proposal(request.service, request.name).await?;
    Ok(Done {})
}
