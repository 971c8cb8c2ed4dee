// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Approvals: asking for one, and using it once.

use std::collections::HashSet;
use std::sync::Arc;

use hub_api::{Approval, ApprovalObstacle, ApprovalStatus, Error, Outcome, Result, Time};
use rusqlite::{Row, params};

use crate::Store;
use crate::audit::outcome_entry;
use crate::transaction::{Db, json, to_json, variant};

impl Store {
    /// Those that wait for the owner, or else all; oldest first.
    pub async fn approvals(self: &Arc<Self>, only_pending: bool) -> Result<Vec<Approval>> {
        self.scan(move |db| db.with_outcomes(db.approvals(only_pending)?)).await
    }

    /// Those of `ids` that exist, in that order.
    pub async fn approvals_named(self: &Arc<Self>, ids: Vec<String>) -> Result<Vec<Approval>> {
        self.scan(move |db| {
            let mut seen = HashSet::new();
            let ids = ids.iter().filter(|id| seen.insert(*id));
            let found = ids.filter_map(|id| db.approval(id).transpose());
            db.with_outcomes(found.collect::<Result<_>>()?)
        })
        .await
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

    /// The owner's last decision on the call with this fingerprint, if that was a rejection. It may
    /// have expired.
    pub fn last_rejection(&self, fingerprint: &str) -> Result<Option<Approval>> {
        let sql = "SELECT question, status, obstacle FROM approvals
                   WHERE call = $1 AND status IN ('approved', 'rejected', 'used')
                   ORDER BY created_at DESC LIMIT 1";
        let last = self.read(|db| db.first(sql, [fingerprint], |row| read(row, db.now)))?;
        Ok(last.filter(|last| last.status == ApprovalStatus::Rejected))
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
                db.close_approval(&lapsed.id, lapsed.status, lapsed.obstacle)?;
            }
            db.delete_approvals_expired_before(db.now.minus(hub_api::APPROVAL_KEPT))?;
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
                db.close_approval(&id, ApprovalStatus::Used, None)?;
            }
            Ok(is_claimed)
        })
        .await
    }

    /// Closes the approval `id`, because its call is about to run without one. Returns false, and
    /// changes nothing, if its status is no longer `seen`.
    pub async fn close_unneeded_approval(
        self: &Arc<Self>,
        id: String,
        seen: ApprovalStatus,
    ) -> Result<bool> {
        self.write(move |db| {
            let Some(found) = db.approval(&id)?.filter(|found| found.status == seen) else {
                return Ok(false);
            };
            let status = match seen {
                ApprovalStatus::Approved => ApprovalStatus::Used,
                ApprovalStatus::Pending => ApprovalStatus::Allowed,
                other => other,
            };
            db.close_approval(&id, status, found.obstacle).map(|()| true)
        })
        .await
    }

    /// Lets a used approval serve the one call with this fingerprint: its own next round.
    pub async fn extend_approval(self: &Arc<Self>, id: String, fingerprint: String) -> Result<()> {
        let sql = "UPDATE approvals SET status = 'approved', fingerprint = $1
                   WHERE id = $2 AND status = 'used'";
        self.write(move |db| db.execute(sql, [fingerprint, id]).map(drop)).await
    }

    /// A call has heard of the rejection `id`, so the same call may ask afresh once its hold is over.
    pub async fn close_rejection(self: &Arc<Self>, id: String) -> Result<()> {
        let sql = "UPDATE approvals SET fingerprint = NULL WHERE id = $1 AND status = 'rejected'";
        self.write(move |db| db.execute(sql, [id]).map(drop)).await
    }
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

    pub(crate) fn approval(&self, id: &str) -> Result<Option<Approval>> {
        let sql = "SELECT question, status, obstacle FROM approvals WHERE id = $1";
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
        let sql = "SELECT question, status, obstacle FROM approvals WHERE fingerprint = $1";
        self.first(sql, [fingerprint], |row| read(row, self.now))
    }

    /// Those that wait for the owner, or else all; oldest first.
    fn approvals(&self, only_pending: bool) -> Result<Vec<Approval>> {
        let sql = "SELECT question, status, obstacle FROM approvals
                   WHERE NOT $1 OR (status = 'pending' AND expires_at > $2)
                   ORDER BY created_at, id";
        self.all(sql, params![only_pending, self.now.unix_millis()], |row| read(row, self.now))
    }

    /// Adds how the call went to each approval that a call has used.
    fn with_outcomes(&self, mut approvals: Vec<Approval>) -> Result<Vec<Approval>> {
        for approval in approvals.iter_mut().filter(|it| it.status != ApprovalStatus::Pending) {
            approval.outcome = self.outcome_under(&approval.id)?;
        }
        Ok(approvals)
    }

    /// A call that uses an approval is on record before it runs. One that only waited is not.
    fn outcome_under(&self, id: &str) -> Result<Option<Outcome>> {
        let sql = concat!(
            "SELECT coalesce(",
            outcome_entry!(),
            ", outcome) FROM audit WHERE approval = $1 AND outcome IN ('started', 'allowed')
             ORDER BY id DESC LIMIT 1"
        );
        self.first(sql, [id], |row| variant(row, 0))
    }

    fn count_pending(&self, account: &str) -> Result<u32> {
        let sql = "SELECT count(*) FROM approvals
                   WHERE account = $1 AND status = 'pending' AND expires_at > $2";
        self.one(sql, params![account, self.now.unix_millis()], |row| row.get(0))
    }

    /// Stores what the owner has decided.
    pub(crate) fn update_approval(&self, approval: &Approval) -> Result<()> {
        let sql = "UPDATE approvals SET status = $1, question = $2, expires_at = $3, obstacle = $4
                   WHERE id = $5";
        let (status, end) = (approval.status.as_str(), approval.expires_at.unix_millis());
        let obstacle = approval.obstacle.map(ApprovalObstacle::as_str);
        self.execute(sql, params![status, to_json(approval)?, end, obstacle, approval.id]).map(drop)
    }

    /// Ties a rejected approval to its call again, so that it can be approved after all.
    pub(crate) fn reopen_rejection(&self, id: &str) -> Result<()> {
        let sql = "SELECT call FROM approvals WHERE id = $1";
        let call: Option<String> = self.one(sql, [id], |row| row.get(0))?;
        let Some(call) = call else {
            return Err(Error::Refused(format!(
                "the approval `{id}` is rejected, and its service has changed since"
            )));
        };
        let sql = "SELECT id FROM approvals WHERE call = $1 ORDER BY created_at DESC LIMIT 1";
        let latest: String = self.one(sql, [&call], |row| row.get(0))?;
        if latest != id {
            return Err(Error::Refused(format!(
                "the approval `{id}` is rejected, and the call has asked again as `{latest}`"
            )));
        }
        self.execute("UPDATE approvals SET fingerprint = call WHERE id = $1", [id]).map(drop)
    }

    /// Gives an approval its last status, and lets the same call ask afresh.
    fn close_approval(
        &self,
        id: &str,
        status: ApprovalStatus,
        obstacle: Option<ApprovalObstacle>,
    ) -> Result<()> {
        let sql =
            "UPDATE approvals SET status = $1, obstacle = $2, fingerprint = NULL WHERE id = $3";
        let obstacle = obstacle.map(ApprovalObstacle::as_str);
        self.execute(sql, params![status.as_str(), obstacle, id]).map(drop)
    }

    /// Ends the open approvals of a service whose definition has changed.
    pub(crate) fn void_approvals(&self, service: &str) -> Result<()> {
        self.void(service, ApprovalObstacle::ServiceChanged, |_| true)
    }

    /// The same for those of its approvals whose tool has changed.
    pub(crate) fn void_approvals_of(
        &self,
        service: &str,
        has_changed: impl Fn(&Approval) -> bool,
    ) -> Result<()> {
        self.void(service, ApprovalObstacle::ToolChanged, has_changed)
    }

    fn void(
        &self,
        service: &str,
        change: ApprovalObstacle,
        has_changed: impl Fn(&Approval) -> bool,
    ) -> Result<()> {
        let sql = "SELECT question, status, obstacle FROM approvals
                   WHERE service = $1 AND status IN ('pending', 'approved', 'rejected')";
        for approval in self.all(sql, [service], |row| read(row, self.now))? {
            let Approval { id, status, obstacle, .. } = &approval;
            match status {
                _ if !has_changed(&approval) => {}
                // A rejection is no longer one that can be taken back.
                ApprovalStatus::Rejected => {
                    self.execute("UPDATE approvals SET call = NULL WHERE id = $1", [id])?;
                }
                // One whose time had run out before the change keeps that as its reason.
                _ => self.close_approval(id, ApprovalStatus::Expired, obstacle.or(Some(change)))?,
            }
        }
        Ok(())
    }

    fn delete_approvals_expired_before(&self, cutoff: Time) -> Result<()> {
        let sql = "DELETE FROM approvals WHERE expires_at < $1";
        self.execute(sql, [cutoff.unix_millis()]).map(drop)
    }
}

fn read(row: &Row<'_>, now: Time) -> rusqlite::Result<Approval> {
    let mut approval: Approval = json(row, 0)?;
    let obstacle = row.get::<_, Option<String>>(2)?.and_then(|name| name.parse().ok());
    (approval.status, approval.obstacle) = match variant(row, 1)? {
        ApprovalStatus::Pending if approval.expires_at <= now => {
            (ApprovalStatus::Expired, Some(ApprovalObstacle::Unanswered))
        }
        ApprovalStatus::Approved if approval.expires_at <= now => {
            (ApprovalStatus::Expired, Some(ApprovalObstacle::Unused))
        }
        status => (status, obstacle),
    };
    Ok(approval)
}
