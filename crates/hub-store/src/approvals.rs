// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Approvals: asking for one, deciding it, and using it once.

use std::sync::Arc;
use std::time::Duration;

use hub_api::{
    Approval, ApprovalStatus, Decided, DecidedFields, Error, LearnedRule, LearnedRuleFields,
    Outcome, Result, Time,
};
use rusqlite::{Row, params};

use crate::transaction::{Db, json, to_json, variant};
use crate::{Entry, Store, random_id};

/// How long an approval can still be listed after it has expired. The audit trail keeps the rest.
const KEPT: Duration = Duration::from_hours(24);

/// Which of an approval's rules to learn, and for how long.
#[derive(Clone, Copy, Debug)]
pub struct Always {
    /// The collapsed rules rather than the suggested ones.
    pub wide: bool,
    /// How long they last, if not for ever.
    pub lifetime: Option<Duration>,
}

impl Store {
    /// Those that wait for the owner, or else all; oldest first.
    pub async fn approvals(self: &Arc<Self>, only_pending: bool) -> Result<Vec<Approval>> {
        self.scan(move |db| db.approvals(only_pending)).await
    }

    /// The approval that is tied to this fingerprint, even if it has expired.
    pub fn approval_for(&self, fingerprint: &str) -> Result<Option<Approval>> {
        self.read(|db| db.approval_for(fingerprint))
    }

    /// An approval's status as it was last written, whether or not its time has run out since.
    pub fn approval_status(&self, id: &str) -> Result<Option<ApprovalStatus>> {
        self.read(|db| db.approval_status(id))
    }

    /// One approval.
    pub fn approval(&self, id: &str) -> Result<Option<Approval>> {
        self.read(|db| db.approval(id))
    }

    /// The approval that is pending, approved or rejected for the call with this fingerprint, and
    /// how many approvals `account` has pending.
    pub fn open_approval(
        &self,
        fingerprint: &str,
        account: &str,
    ) -> Result<(Option<Approval>, u32)> {
        self.read(|db| Ok((db.open_approval(fingerprint)?, db.count_pending(account)?)))
    }

    /// The id of the owner's last decision on the call with this fingerprint, if that was a
    /// rejection and has not expired.
    pub fn standing_rejection(&self, fingerprint: &str) -> Result<Option<String>> {
        let sql = "SELECT question, status FROM approvals
                   WHERE call = $1 AND status IN ('approved', 'rejected', 'used')
                   ORDER BY created_at DESC LIMIT 1";
        self.read(|db| {
            let last = db.first(sql, [fingerprint], |row| read(row, db.now))?;
            let stands = |last: &Approval| {
                last.status == ApprovalStatus::Rejected && db.now < last.expires_at
            };
            Ok(last.filter(stands).map(|last| last.id))
        })
    }

    /// Stores `question` for the call with this fingerprint, and returns it.
    ///
    /// `None` if what the call was judged on no longer holds: the store has left `epoch`, the call
    /// has an open approval by now, or the account has `max_pending` of them.
    pub async fn request_approval(
        self: &Arc<Self>,
        question: Approval,
        fingerprint: String,
        max_pending: u32,
        epoch: i64,
    ) -> Result<Option<Approval>> {
        self.write(move |db| {
            if db.epoch()? != epoch
                || db.open_approval(&fingerprint)?.is_some()
                || db.count_pending(&question.account)? >= max_pending
            {
                return Ok(None);
            }
            if let Some(lapsed) = db.approval_for(&fingerprint)? {
                db.close_approval(&lapsed.id, lapsed.status)?;
            }
            db.delete_approvals_expired_before(db.now.minus(KEPT))?;
            db.insert_approval(&question, &fingerprint)?;
            Ok(Some(question))
        })
        .await
    }

    /// Uses up the approval `id` for the call with this fingerprint. Of any number of calls in any
    /// number of processes, one gets true.
    ///
    /// It is false too if the store has left `epoch`, so no grant can go between the decision and
    /// the approval's use.
    pub async fn claim_approval(
        self: &Arc<Self>,
        id: String,
        fingerprint: String,
        epoch: i64,
    ) -> Result<bool> {
        self.write(move |db| {
            let is_this = |open: Approval| open.id == id && open.status == ApprovalStatus::Approved;
            let is_claimed =
                db.epoch()? == epoch && db.open_approval(&fingerprint)?.is_some_and(is_this);
            if is_claimed {
                db.close_approval(&id, ApprovalStatus::Used)?;
            }
            Ok(is_claimed)
        })
        .await
    }

    /// Gives an approval its last status, and lets the same call ask afresh.
    pub async fn close_approval(
        self: &Arc<Self>,
        id: String,
        status: ApprovalStatus,
    ) -> Result<()> {
        self.write(move |db| db.close_approval(&id, status)).await
    }

    /// Lets a used approval serve the one call with this fingerprint: its own next round.
    pub async fn extend_approval(self: &Arc<Self>, id: String, fingerprint: String) -> Result<()> {
        let sql = "UPDATE approvals SET status = 'approved', fingerprint = $1
                   WHERE id = $2 AND status = 'used'";
        self.write(move |db| db.execute(sql, [fingerprint, id]).map(drop)).await
    }

    /// The owner lets a pending call run, and with `always` stores its rules too.
    pub async fn approve(self: &Arc<Self>, id: String, always: Option<Always>) -> Result<Decided> {
        let approve = move |db: &Db<'_>| {
            let approval = pending(db, &id)?;
            let rules = match always {
                Some(always) => learn(db, &approval, always)?,
                None => Vec::new(),
            };
            decide(db, approval, ApprovalStatus::Approved, rules)
        };
        if always.is_some() { self.change(approve).await } else { self.write(approve).await }
    }

    /// The owner refuses a pending call.
    pub async fn reject(self: &Arc<Self>, id: String) -> Result<Decided> {
        self.write(move |db| decide(db, pending(db, &id)?, ApprovalStatus::Rejected, Vec::new()))
            .await
    }
}

fn pending(db: &Db<'_>, id: &str) -> Result<Approval> {
    let approval = db.approval(id)?.ok_or_else(|| Error::missing("approval", id))?;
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
    let now = db.now;
    let store = |rule: &String| {
        let learned = LearnedRule::from(LearnedRuleFields {
            id: random_id()?,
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
        ..Entry::new(approval.tool.as_str(), outcome, db.now)
    })?;
    approval.status = status;
    Ok(Decided::from(DecidedFields { approval, rules }))
}

impl Db<'_> {
    fn insert_approval(&self, approval: &Approval, fingerprint: &str) -> Result<()> {
        self.execute(
            "INSERT INTO approvals
                 (id, account, service, fingerprint, question, status, created_at, expires_at, call)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $4)",
            params![
                approval.id,
                approval.account,
                approval.service,
                fingerprint,
                to_json(approval)?,
                approval.status.as_str(),
                approval.created_at.unix_millis(),
                approval.expires_at.unix_millis(),
            ],
        )
        .map(drop)
    }

    fn approval(&self, id: &str) -> Result<Option<Approval>> {
        let sql = "SELECT question, status FROM approvals WHERE id = $1";
        self.first(sql, [id], |row| read(row, self.now))
    }

    fn approval_status(&self, id: &str) -> Result<Option<ApprovalStatus>> {
        self.first("SELECT status FROM approvals WHERE id = $1", [id], |row| variant(row, 0))
    }

    fn open_approval(&self, fingerprint: &str) -> Result<Option<Approval>> {
        use ApprovalStatus::{Approved, Pending, Rejected};
        let is_open = |found: &Approval| {
            matches!(found.status, Pending | Approved | Rejected) && self.now < found.expires_at
        };
        Ok(self.approval_for(fingerprint)?.filter(is_open))
    }

    fn approval_for(&self, fingerprint: &str) -> Result<Option<Approval>> {
        let sql = "SELECT question, status FROM approvals WHERE fingerprint = $1";
        self.first(sql, [fingerprint], |row| read(row, self.now))
    }

    /// Those that wait for the owner, or else all; oldest first.
    fn approvals(&self, only_pending: bool) -> Result<Vec<Approval>> {
        let sql = "SELECT question, status FROM approvals
                   WHERE NOT $1 OR (status = 'pending' AND expires_at > $2)
                   ORDER BY created_at, id";
        self.all(sql, params![only_pending, self.now.unix_millis()], |row| read(row, self.now))
    }

    fn count_pending(&self, account: &str) -> Result<u32> {
        let sql = "SELECT count(*) FROM approvals
                   WHERE account = $1 AND status = 'pending' AND expires_at > $2";
        self.one(sql, params![account, self.now.unix_millis()], |row| row.get(0))
    }

    fn set_approval_status(&self, id: &str, status: ApprovalStatus) -> Result<()> {
        let sql = "UPDATE approvals SET status = $1 WHERE id = $2";
        self.execute(sql, [status.as_str(), id]).map(drop)
    }

    /// Gives an approval its last status, and lets the same call ask afresh.
    fn close_approval(&self, id: &str, status: ApprovalStatus) -> Result<()> {
        let sql = "UPDATE approvals SET status = $1, fingerprint = NULL WHERE id = $2";
        self.execute(sql, [status.as_str(), id]).map(drop)
    }

    /// Ends the open approvals of a service whose definition has changed.
    pub(crate) fn void_approvals(&self, service: &str) -> Result<()> {
        let sql = "UPDATE approvals SET status = 'expired', fingerprint = NULL
                   WHERE service = $1 AND status IN ('pending', 'approved')";
        self.execute(sql, [service]).map(drop)
    }

    fn delete_approvals_expired_before(&self, cutoff: Time) -> Result<()> {
        let sql = "DELETE FROM approvals WHERE expires_at < $1";
        self.execute(sql, [cutoff.unix_millis()]).map(drop)
    }
}

fn read(row: &Row<'_>, now: Time) -> rusqlite::Result<Approval> {
    let mut approval: Approval = json(row, 0)?;
    approval.status = match variant(row, 1)? {
        ApprovalStatus::Pending | ApprovalStatus::Approved if approval.expires_at <= now => {
            ApprovalStatus::Expired
        }
        status => status,
    };
    Ok(approval)
}
