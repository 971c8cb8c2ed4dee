// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The owner's decision on an approval, and the rules that it leaves.

use std::sync::Arc;
use std::time::Duration;

use authority::ToolRule;
use hub_api::{
    Approval, ApprovalObstacle, ApprovalStatus, Decided, DecidedFields, Error, LearnedRule,
    Outcome, Result,
};

use crate::rules::NewRule;
use crate::transaction::Db;
use crate::{Entry, Store};

/// Which of an approval's rules to learn, and for how long.
#[derive(Clone, Debug)]
pub struct Always {
    /// The collapsed rules rather than the suggested ones.
    pub wide: bool,
    /// The arguments that a rule for a tool leaves free.
    pub free: Vec<String>,
    /// How long they last, if not for ever.
    pub lifetime: Option<Duration>,
}

impl Store {
    /// The owner lets a pending or rejected call run, and with `always` stores its rules too.
    pub async fn approve(self: &Arc<Self>, id: String, always: Option<Always>) -> Result<Decided> {
        let learns = always.is_some();
        let approve = move |db: &Db<'_>| {
            let mut approval = find(db, &id)?;
            match approval.status {
                ApprovalStatus::Pending => {}
                ApprovalStatus::Rejected if db.now < approval.expires_at => {
                    db.reopen_rejection(&id)?;
                }
                _ => return Err(not_pending(&approval)),
            }
            let mut rules = Vec::new();
            if let Some(always) = always {
                rules = learn(db, &approval, &always)?;
                approval.learned.clone_from(&rules);
            }
            (approval.status, approval.obstacle) = (ApprovalStatus::Approved, None);
            (approval.rejected_at, approval.rejection_reason) = (None, None);
            record(db, approval, rules)
        };
        if learns { self.change(approve).await } else { self.write(approve).await }
    }

    /// The owner refuses a pending call. It can be approved after all for at least `hold`.
    pub async fn reject(
        self: &Arc<Self>,
        id: String,
        reason: Option<String>,
        hold: Duration,
    ) -> Result<Decided> {
        self.write(move |db| {
            let mut approval = find(db, &id)?;
            if approval.status != ApprovalStatus::Pending {
                return Err(not_pending(&approval));
            }
            approval.rejection_reason = reason;
            refuse(db, approval, hold)
        })
        .await
    }

    /// The owner takes back an approval, which then counts as a rejection. A call uses an approval
    /// in a transaction too, so either this fails or that call does not run.
    pub async fn withdraw(self: &Arc<Self>, id: String, hold: Duration) -> Result<Decided> {
        self.write(move |db| {
            let mut approval = find(db, &id)?;
            let why_not = match approval.status {
                ApprovalStatus::Approved => {
                    approval.obstacle = Some(ApprovalObstacle::Withdrawn);
                    return refuse(db, approval, hold);
                }
                ApprovalStatus::Used => "a call has used it".to_owned(),
                ApprovalStatus::Pending => "it is still pending; reject it instead".to_owned(),
                status => format!("it is {status}"),
            };
            Err(Error::Refused(format!("the approval `{id}` cannot be withdrawn: {why_not}")))
        })
        .await
    }
}

fn refuse(db: &Db<'_>, mut approval: Approval, hold: Duration) -> Result<Decided> {
    (approval.status, approval.rejected_at) = (ApprovalStatus::Rejected, Some(db.now));
    approval.expires_at = approval.expires_at.max(db.now.plus(hold));
    record(db, approval, Vec::new())
}

fn find(db: &Db<'_>, id: &str) -> Result<Approval> {
    db.approval(id)?.ok_or_else(|| Error::missing("approval", id))
}

fn not_pending(Approval { id, status, .. }: &Approval) -> Error {
    Error::Refused(format!("the approval `{id}` is {status}, not pending"))
}

fn learn(db: &Db<'_>, approval: &Approval, always: &Always) -> Result<Vec<LearnedRule>> {
    let Approval { id, account, service, .. } = approval;
    let rules = match approval.tool_rule.clone() {
        Some(rule) if always.wide => {
            vec![NewRule::ForTool(ToolRule::with_any_arguments(rule.tool()))]
        }
        Some(_) if approval.suggest.is_empty() => {
            return Err(Error::Refused(format!(
                "no rule can name the arguments of the approval `{id}`; only the wide one is on offer"
            )));
        }
        Some(mut rule) => {
            for argument in &always.free {
                rule = rule.freeing(argument).map_err(|problem| {
                    let help = problem.help.unwrap_or_default();
                    Error::Refused(format!("{}; {help}", problem.message))
                })?;
            }
            vec![NewRule::ForTool(rule)]
        }
        None if approval.suggest.is_empty() => {
            return Err(Error::Refused(format!(
                "there is no rule to suggest for the approval `{id}`, so it can only be approved once"
            )));
        }
        None if !always.free.is_empty() => {
            return Err(Error::Refused("a rule for a shell line has no argument to free".into()));
        }
        None => {
            let is_wide = always.wide && !approval.collapsed.is_empty();
            let offered = if is_wide { &approval.collapsed } else { &approval.suggest };
            offered.iter().cloned().map(NewRule::Prefix).collect()
        }
    };
    db.learn_rules(account, service, rules, always.lifetime)
}

fn record(db: &Db<'_>, approval: Approval, rules: Vec<LearnedRule>) -> Result<Decided> {
    db.update_approval(&approval)?;
    let is_approved = approval.status == ApprovalStatus::Approved;
    let outcome = if is_approved { Outcome::Approved } else { Outcome::Rejected };
    let learned: Vec<_> = rules.iter().map(|rule| format!("`{}`", rule.rule)).collect();
    let detail = match (learned.as_slice(), &approval.rejection_reason) {
        _ if approval.obstacle == Some(ApprovalObstacle::Withdrawn) => {
            "withdrawn by the owner".to_owned()
        }
        (_, Some(reason)) => format!("decided by the owner, who says: {reason}"),
        ([], None) => "decided by the owner".to_owned(),
        (rules, None) => format!("decided by the owner, who always allows {}", rules.join(", ")),
    };
    db.insert_record(&Entry {
        account: Some(approval.account.as_str().into()),
        service: Some(approval.service.as_str().into()),
        capability: Some(approval.capability.as_str().into()),
        approval: Some(approval.id.clone()),
        detail: Some(detail),
        token: db.token.cloned(),
        ..Entry::new(approval.tool.as_str(), outcome, db.now)
    })?;
    Ok(Decided::from(DecidedFields { approval, rules }))
}
