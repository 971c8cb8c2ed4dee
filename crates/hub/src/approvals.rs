// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Approvals: the owner's leave for one call, used once.

use std::time::Duration;

use hub_api::{Approval, ApprovalStatus, Decided, DecidedFields, LearnedRule, LearnedRuleFields};

use crate::audit::Entry;
use crate::store::Db;
use crate::{Error, Outcome, Result, Time, keys};

/// How long an approval can still be listed after it has expired. The audit trail keeps the rest.
const KEPT: Duration = Duration::from_hours(24);

/// Which of an approval's rules to learn, and for how long.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Always {
    pub(crate) wide: bool,
    pub(crate) lifetime: Option<Duration>,
}

/// What a gated call finds.
#[derive(Debug)]
pub(crate) enum Claim {
    /// This call, and no other, may run under the approval.
    Granted(Approval),
    Rejected(Approval),
    Pending(Approval),
    /// The account has as many pending as it may.
    TooMany,
}

/// Takes the verdict on the call with this fingerprint, or stores `question` if there is none.
/// The write lock is held throughout, which is what makes an approval good for one call.
pub(crate) fn claim(
    db: &Db<'_>,
    fingerprint: &str,
    question: Approval,
    max_pending: u32,
) -> Result<Claim> {
    let now = Time::now();
    if let Some(found) = db.approval_for(fingerprint, now)? {
        match found.status {
            ApprovalStatus::Pending => return Ok(Claim::Pending(found)),
            ApprovalStatus::Approved => {
                db.close_approval(&found.id, ApprovalStatus::Used)?;
                return Ok(Claim::Granted(found));
            }
            ApprovalStatus::Rejected if now < found.expires_at => {
                db.close_approval(&found.id, found.status)?;
                return Ok(Claim::Rejected(found));
            }
            status => db.close_approval(&found.id, status)?,
        }
    }
    if db.count_pending(&question.account, now)? >= max_pending {
        return Ok(Claim::TooMany);
    }
    db.delete_approvals_expired_before(now.minus(KEPT))?;
    db.insert_approval(&question, fingerprint)?;
    Ok(Claim::Pending(question))
}

pub(crate) fn approve(db: &Db<'_>, id: &str, always: Option<Always>) -> Result<Decided> {
    let approval = pending(db, id)?;
    let rules = always.map(|always| learn(db, &approval, always)).transpose()?;
    decide(db, approval, ApprovalStatus::Approved, rules.unwrap_or_default())
}

pub(crate) fn reject(db: &Db<'_>, id: &str) -> Result<Decided> {
    decide(db, pending(db, id)?, ApprovalStatus::Rejected, Vec::new())
}

fn pending(db: &Db<'_>, id: &str) -> Result<Approval> {
    let approval = db.approval(id, Time::now())?.ok_or_else(|| Error::missing("approval", id))?;
    match approval.status {
        ApprovalStatus::Pending => Ok(approval),
        status => Err(Error::Refused(format!("the approval `{id}` is {status}, not pending"))),
    }
}

fn learn(db: &Db<'_>, approval: &Approval, always: Always) -> Result<Vec<LearnedRule>> {
    let is_wide = always.wide && !approval.collapsed.is_empty();
    let offered = if is_wide { &approval.collapsed } else { &approval.suggest };
    if offered.is_empty() {
        return Err(Error::Refused(format!(
            "there is no rule to suggest for the approval `{}`, so it can only be approved once",
            approval.id
        )));
    }
    let now = Time::now();
    let store = |rule: &String| {
        let learned = LearnedRule::from(LearnedRuleFields {
            id: keys::random_id()?,
            account: approval.account.clone(),
            service: approval.service.clone(),
            rule: rule.clone(),
            created_at: now,
            expires_at: always.lifetime.map(|lifetime| now.plus(lifetime)),
        });
        db.put_rule(&learned).map(|()| learned)
    };
    offered.iter().map(store).collect()
}

fn decide(
    db: &Db<'_>,
    mut approval: Approval,
    status: ApprovalStatus,
    rules: Vec<LearnedRule>,
) -> Result<Decided> {
    db.set_approval_status(&approval.id, status)?;
    let is_approved = status == ApprovalStatus::Approved;
    let outcome = if is_approved { Outcome::Approved } else { Outcome::Rejected };
    let learned: Vec<_> = rules.iter().map(|rule| format!("`{}`", rule.rule)).collect();
    let detail = match learned.as_slice() {
        [] => "decided by the owner".to_owned(),
        rules => format!("decided by the owner, who always allows {}", rules.join(", ")),
    };
    db.insert_record(&Entry {
        account: Some(approval.account.as_str().into()),
        service: Some(approval.service.as_str().into()),
        capability: Some(approval.capability.as_str().into()),
        approval: Some(approval.id.clone()),
        detail: Some(detail),
        ..Entry::new(approval.tool.as_str(), outcome)
    })?;
    approval.status = status;
    Ok(Decided::from(DecidedFields { approval, rules }))
}
