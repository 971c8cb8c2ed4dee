// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Deciding approvals, and the rules that they leave.

use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::catalog::{AdminTool, ById, Nothing};
use super::change_record;
use crate::approvals::{self, Always};
use crate::hub::Core;
use crate::store::Db;
use crate::{Approval, Decided, Error, LearnedRule, Result, Time};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct List {
    /// Also those that are decided, used or expired.
    #[serde(default)]
    all: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Approve {
    id: String,
    /// Also store the suggested rules.
    #[serde(default)]
    always: bool,
    /// Store the collapsed rules instead.
    #[serde(default)]
    wide: bool,
    /// How long the rules last.
    for_seconds: Option<u64>,
}

pub(super) fn tools() -> Vec<AdminTool> {
    vec![
        AdminTool::new("approval_list", "The calls that wait for the owner.", list).read_only(),
        AdminTool::new("approve", "Lets one waiting call run, once.", approve),
        AdminTool::new("reject", "Refuses one waiting call.", reject),
        AdminTool::new("rule_list", "The prefix rules that were learned.", rules).read_only(),
        AdminTool::new("rule_revoke", "Removes a learned rule.", revoke_rule),
    ]
}

async fn list(core: Arc<Core>, List { all }: List) -> Result<Vec<Approval>> {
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

async fn reject(core: Arc<Core>, ById { id }: ById) -> Result<Decided> {
    core.shared.store.write(move |db| approvals::reject(db, &id)).await
}

async fn rules(core: Arc<Core>, _: Nothing) -> Result<Vec<LearnedRule>> {
    core.shared.store.scan(|db| db.rules(Time::now())).await
}

async fn revoke_rule(core: Arc<Core>, ById { id }: ById) -> Result<()> {
    let revoke = move |db: &Db<'_>| {
        let rule = db.rules(Time::now())?.into_iter().find(|rule| rule.id == id);
        let rule = rule.ok_or_else(|| Error::missing("rule", &id))?;
        db.delete_rule(&id)?;
        db.insert_record(&change_record("rule_revoke", json!(rule).to_string())).map(drop)
    };
    core.shared.store.change(revoke).await
}
