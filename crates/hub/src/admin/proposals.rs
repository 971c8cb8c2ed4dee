// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Reading and dismissing proposals.

use std::sync::Arc;

use house_model::Kind;
use hub_api::ProposalFields;
use hub_api::request::{DismissProposal, Done, ListProposals};
use serde_json::json;

use super::catalog::AdminTool;
use super::change_record;
use super::inspect::check_filter;
use crate::hub::Core;
use crate::proposals::{self, Request};
use crate::store::Db;
use crate::{Error, Proposal, Result};

pub(super) fn tools() -> Vec<AdminTool> {
    vec![
        AdminTool::new("The tools that agents have asked for.", list).read_only(),
        AdminTool::new("Drops a proposal, whoever made it.", dismiss),
    ]
}

async fn list(core: Arc<Core>, filter: ListProposals) -> Result<Vec<Proposal>> {
    let snapshot = core.snapshot()?;
    let pattern = check_filter(&snapshot, &filter.account, &filter.capability)?;
    let describe = |request: Request| {
        let Kind::Process(settings) = &snapshot.services.get(&request.service)?.declared.kind
        else {
            return None;
        };
        let capability = request.capability(settings);
        let is_wanted = filter.account.as_ref().is_none_or(|account| *account == request.account)
            && pattern.as_ref().is_none_or(|pattern| pattern.covers(&capability));
        let Request { account, service, name, reason, created_at } = request;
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
    let stored = core.shared.store.scan(|db| db.proposals(None)).await?;
    Ok(stored.into_iter().filter_map(describe).collect())
}

async fn dismiss(core: Arc<Core>, request: DismissProposal) -> Result<Done> {
    let dismiss = move |db: &Db<'_>| {
        if !db.delete_proposals(&request.service, &proposals::tool_name(&request.name))? {
            return Err(Error::missing("proposal", &request.name));
        }
        db.insert_record(&change_record("proposal_dismiss", json!(request).to_string())).map(drop)
    };
    core.shared.store.write(dismiss).await?;
    Ok(Done {})
}
