// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Deciding approvals, and the rules that they leave.

use std::sync::Arc;
use std::time::Duration;

use hub_api::request::{Approve, Done, ListApprovals, ListRules, Reject, RevokeRule};
use hub_store::Always;

use super::catalog::AdminTool;
use crate::hub::Core;
use crate::{Approval, Decided, Error, LearnedRule, Result};

pub(super) fn tools() -> Vec<AdminTool> {
    vec![
        AdminTool::new("The calls that wait for the owner.", list).read_only(),
        AdminTool::new("Lets one waiting call run, once.", approve),
        AdminTool::new("Refuses one waiting call.", reject),
        AdminTool::new("The prefix rules that were learned.", rules).read_only(),
        AdminTool::new("Removes a learned rule.", revoke_rule),
    ]
}

async fn list(core: Arc<Core>, ListApprovals { all }: ListApprovals) -> Result<Vec<Approval>> {
    core.shared.store.approvals(!all).await
}

async fn approve(core: Arc<Core>, request: Approve) -> Result<Decided> {
    let Approve { id, always, wide, for_seconds } = request;
    if !always && (wide || for_seconds.is_some()) {
        return Err(Error::Refused("`wide` and `for_seconds` need `always`".into()));
    }
    let rules = always.then_some(Always { wide, lifetime: for_seconds.map(Duration::from_secs) });
    core.shared.store.approve(id, rules).await
}

async fn reject(core: Arc<Core>, Reject { id }: Reject) -> Result<Decided> {
    core.shared.store.reject(id).await
}

async fn rules(core: Arc<Core>, _: ListRules) -> Result<Vec<LearnedRule>> {
    core.shared.store.rules().await
}

async fn revoke_rule(core: Arc<Core>, RevokeRule { id }: RevokeRule) -> Result<Done> {
    core.shared.store.revoke_rule(id).await?;
    Ok(Done {})
}
