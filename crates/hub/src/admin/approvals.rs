// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Deciding approvals, and the rules that they leave.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use house_model::Kind;
use house_tools::ShellPolicy;
use hub_api::request::{
    AddRule, Approve, Done, GetApprovals, ListApprovals, ListRules, Reject, RevokeRule, Withdraw,
};
use hub_api::{
    AddedRule, Approval, ApprovalObstacle, ApprovalStatus, Decided, Error, LearnedRule, Result,
};
use hub_store::Always;

use super::catalog::{AdminState, AdminTool};

const MAX_REASON_CHARS: usize = 1000;

pub(super) fn tools() -> Vec<AdminTool> {
    vec![
        AdminTool::new("The calls that wait for the owner.", list).read_only(),
        AdminTool::new("The approvals with these ids.", get).read_only(),
        AdminTool::new("Lets one waiting or rejected call run, once.", approve),
        AdminTool::new("Refuses one waiting call.", reject),
        AdminTool::new("Takes back an approval that no call has used.", withdraw),
        AdminTool::new("The rules that were learned.", rules).read_only(),
        AdminTool::new("Adds a shell rule, as if it had been learned.", add_rule),
        AdminTool::new("Removes a learned rule.", revoke_rule),
    ]
}

async fn list(
    admin: Arc<AdminState>,
    ListApprovals { all }: ListApprovals,
) -> Result<Vec<Approval>> {
    described(&admin, admin.core.shared.store.approvals(!all)).await
}

async fn get(admin: Arc<AdminState>, GetApprovals { ids }: GetApprovals) -> Result<Vec<Approval>> {
    described(&admin, admin.core.shared.store.approvals_named(ids)).await
}

/// The waits are looked at first: a call stops waiting only after it has used its approval, so in
/// the other order one that has just run could seem to have gone away.
async fn described(
    admin: &AdminState,
    read: impl Future<Output = Result<Vec<Approval>>>,
) -> Result<Vec<Approval>> {
    let awaited = admin.core.shared.store.awaited_approvals()?;
    let mut approvals = read.await?;
    approvals.iter_mut().for_each(|approval| describe(admin, &awaited, approval));
    Ok(approvals)
}

/// Adds what the store does not know of an approval that is still open.
fn describe(admin: &AdminState, awaited: &HashSet<String>, approval: &mut Approval) {
    if matches!(approval.status, ApprovalStatus::Pending | ApprovalStatus::Approved) {
        approval.agent_waits = Some(awaited.contains(&approval.id));
        let is_lost = admin.core.has_lost_tool(approval).unwrap_or_default();
        approval.obstacle = is_lost.then_some(ApprovalObstacle::NotGranted);
    }
}

async fn approve(admin: Arc<AdminState>, request: Approve) -> Result<Decided> {
    let Approve { id, always, wide, for_seconds, free } = request;
    if !always && (wide || for_seconds.is_some() || !free.is_empty()) {
        return Err(Error::Refused("`wide`, `free` and `for_seconds` need `always`".into()));
    }
    let lifetime = for_seconds.map(Duration::from_secs);
    let store = &admin.core.shared.store;
    let awaited = store.awaited_approvals()?;
    let mut decided = store.approve(id, always.then_some(Always { wide, free, lifetime })).await?;
    describe(&admin, &awaited, &mut decided.approval);
    Ok(decided)
}

async fn reject(admin: Arc<AdminState>, Reject { id, reason }: Reject) -> Result<Decided> {
    let reason = reason.as_deref().map(str::trim).filter(|reason| !reason.is_empty());
    if reason.is_some_and(|reason| reason.chars().count() > MAX_REASON_CHARS) {
        return Err(Error::Refused(format!("a reason has at most {MAX_REASON_CHARS} characters")));
    }
    let (shared, masking) = (&admin.core.shared, admin.core.masking(&*admin.core.snapshot()?));
    let reason = reason.map(|reason| masking.text(reason));
    shared.store.reject(id, reason, shared.config.rejection_hold).await
}

async fn withdraw(admin: Arc<AdminState>, Withdraw { id }: Withdraw) -> Result<Decided> {
    let shared = &admin.core.shared;
    shared.store.withdraw(id, shared.config.rejection_hold).await
}

async fn add_rule(admin: Arc<AdminState>, request: AddRule) -> Result<AddedRule> {
    let AddRule { account, service, rule, for_seconds } = request;
    let snapshot = admin.core.snapshot()?;
    snapshot.require_account(&account)?;
    let stored =
        snapshot.services.get(&service).ok_or_else(|| Error::missing("service", &service))?;
    let shell = match &stored.declared.kind {
        Kind::Process(process) => process.shell.clone(),
        Kind::Native(native) => Some(native.shell.clone().unwrap_or_default()),
        _ => None,
    };
    let shell = shell.ok_or_else(|| {
        Error::Refused(format!("`{service}` has no `shell`; for a tool, write a role with `when`"))
    })?;
    let policy = ShellPolicy::new(&shell).map_err(|error| Error::Refused(error.to_string()))?;
    let (prefix, warning) = policy.read_rule(&rule).map_err(|problem| {
        Error::Refused(Vec::from_iter([problem.message].into_iter().chain(problem.help)).join("; "))
    })?;
    if admin.core.masking(&snapshot).text(&prefix) != prefix {
        return Err(Error::Refused("the rule holds a secret, and rules are shown".into()));
    }
    let lifetime = for_seconds.map(Duration::from_secs);
    let rule = admin.core.shared.store.add_rule(account, service, prefix, lifetime).await?;
    Ok(AddedRule { rule, warning: warning.map(|warning| warning.message) })
}

async fn rules(admin: Arc<AdminState>, _: ListRules) -> Result<Vec<LearnedRule>> {
    admin.core.shared.store.rules().await
}

async fn revoke_rule(admin: Arc<AdminState>, RevokeRule { id }: RevokeRule) -> Result<Done> {
    admin.core.shared.store.revoke_rule(id).await?;
    Ok(Done {})
}
