// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Deciding approvals, and the rules that they leave.

use std::sync::Arc;
use std::time::Duration;

use hub_api::request::{Approve, Done, ListApprovals, ListRules, Reject, RevokeRule};
use serde_json::json;

use super::catalog::AdminTool;
use super::change_record;
use crate::approvals::{self, Always};
use crate::hub::Core;
use crate::store::Db;
use crate::{Approval, Decided, Error, LearnedRule, Result, Time};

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
    core.shared.store.scan(move |db| db.approvals(!all, Time::now())).await
}

async fn approve(core: Arc<Core>, request: Approve) -> Result<Decided> {
    let Approve { id, always, wide, for_seconds } = request;
    if !always && (wide || for_seconds.is_some()) {
        return Err(Error::Refused("`wide` and `for_seconds` need `always`".into()));
    }
    let rules = always.then_some(Always { wide, lifetime: for_seconds.map(Duration::from_secs) });
    let work = move |db: &Db<'_>| approvals::approve(db, &id, rules);
    let store = &core.shared.store;
    if always { store.change(work).await } else { store.write(work).await }
}

async fn reject(core: Arc<Core>, Reject { id }: Reject) -> Result<Decided> {
    core.shared.store.write(move |db| approvals::reject(db, &id)).await
}

async fn rules(core: Arc<Core>, _: ListRules) -> Result<Vec<LearnedRule>> {
    core.shared.store.scan(|db| db.rules(Time::now())).await
}

async fn revoke_rule(core: Arc<Core>, RevokeRule { id }: RevokeRule) -> Result<Done> {
    let revoke = move |db: &Db<'_>| {
        let rule = db.rules(Time::now())?.into_iter().find(|rule| rule.id == id);
        let rule = rule.ok_or_else(|| Error::missing("rule", &id))?;
        db.delete_rule(&id)?;
        db.insert_record(&change_record("rule_revoke", json!(rule).to_string())).map(drop)
    };
    core.shared.store.change(revoke).await?;
    Ok(Done {})
}
