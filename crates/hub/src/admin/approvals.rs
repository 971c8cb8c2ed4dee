// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Deciding approvals, and the rules that they leave.

use std::sync::Arc;
use std::time::Duration;

use hub_api::request::{Approve, Done, ListApprovals, ListRules, Reject, RevokeRule};
use hub_api::{Approval, Decided, Error, LearnedRule, Result};
use hub_store::Always;

use super::catalog::{AdminState, AdminTool};

pub(super) fn tools() -> Vec<AdminTool> {
    vec![
        AdminTool::new("The calls that wait for the owner.", list).read_only(),
        AdminTool::new("Lets one waiting call run, once.", approve),
        AdminTool::new("Refuses one waiting call.", reject),
        AdminTool::new("The prefix rules that were learned.", rules).read_only(),
        AdminTool::new("Removes a learned rule.", revoke_rule),
    ]
}

async fn list(
    admin: Arc<AdminState>,
    ListApprovals { all }: ListApprovals,
) -> Result<Vec<Approval>> {
    admin.core.shared.store.approvals(!all).await
}

async fn approve(admin: Arc<AdminState>, request: Approve) -> Result<Decided> {
    let Approve { id, always, wide, for_seconds } = request;
    if !always && (wide || for_seconds.is_some()) {
        return Err(Error::Refused("`wide` and `for_seconds` need `always`".into()));
    }
    let rules = always.then_some(Always { wide, lifetime: for_seconds.map(Duration::from_secs) });
    admin.core.shared.store.approve(id, rules).await
}

async fn reject(admin: Arc<AdminState>, Reject { id }: Reject) -> Result<Decided> {
    admin.core.shared.store.reject(id).await
}

async fn rules(admin: Arc<AdminState>, _: ListRules) -> Result<Vec<LearnedRule>> {
    admin.core.shared.store.rules().await
}

async fn revoke_rule(admin: Arc<AdminState>, RevokeRule { id }: RevokeRule) -> Result<Done> {
    admin.core.shared.store.revoke_rule(id).await?;
    Ok(Done {})
}
