// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The `approvals` table.

use rusqlite::{Row, params};

use super::{Db, json, to_json, variant};
use crate::{Approval, ApprovalStatus, Result, Time};

impl Db<'_> {
    pub(crate) fn insert_approval(&self, approval: &Approval, fingerprint: &str) -> Result<()> {
        self.execute(
            "INSERT INTO approvals
                 (id, account, service, fingerprint, question, status, created_at, expires_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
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

    pub(crate) fn approval(&self, id: &str, now: Time) -> Result<Option<Approval>> {
        let sql = "SELECT question, status FROM approvals WHERE id = $1";
        self.first(sql, [id], |row| read(row, now))
    }

    pub(crate) fn approval_status(&self, id: &str) -> Result<Option<ApprovalStatus>> {
        self.first("SELECT status FROM approvals WHERE id = $1", [id], |row| variant(row, 0))
    }

    /// The approval whose verdict the next call with this fingerprint gets.
    pub(crate) fn approval_for(&self, fingerprint: &str, now: Time) -> Result<Option<Approval>> {
        let sql = "SELECT question, status FROM approvals WHERE fingerprint = $1";
        self.first(sql, [fingerprint], |row| read(row, now))
    }

    /// Those that wait for the owner, or else all; oldest first.
    pub(crate) fn approvals(&self, only_pending: bool, now: Time) -> Result<Vec<Approval>> {
        let sql = "SELECT question, status FROM approvals
                   WHERE NOT $1 OR (status = 'pending' AND expires_at > $2)
                   ORDER BY created_at, id";
        self.all(sql, params![only_pending, now.unix_millis()], |row| read(row, now))
    }

    pub(crate) fn count_pending(&self, account: &str, now: Time) -> Result<u32> {
        let sql = "SELECT count(*) FROM approvals
                   WHERE account = $1 AND status = 'pending' AND expires_at > $2";
        self.one(sql, params![account, now.unix_millis()], |row| row.get(0))
    }

    pub(crate) fn set_approval_status(&self, id: &str, status: ApprovalStatus) -> Result<()> {
        let sql = "UPDATE approvals SET status = $1 WHERE id = $2";
        self.execute(sql, [status.as_str(), id]).map(drop)
    }

    /// Gives an approval its last status, and lets the same call ask afresh.
    pub(crate) fn close_approval(&self, id: &str, status: ApprovalStatus) -> Result<()> {
        let sql = "UPDATE approvals SET status = $1, fingerprint = NULL WHERE id = $2";
        self.execute(sql, [status.as_str(), id]).map(drop)
    }

    /// Lets a used approval serve the one call with this fingerprint: its own next round.
    pub(crate) fn extend_approval(&self, id: &str, fingerprint: &str) -> Result<()> {
        let sql = "UPDATE approvals SET status = 'approved', fingerprint = $1
                   WHERE id = $2 AND status = 'used'";
        self.execute(sql, [fingerprint, id]).map(drop)
    }

    /// Ends the open approvals of a service whose definition has changed.
    pub(crate) fn void_approvals(&self, service: &str) -> Result<()> {
        let sql = "UPDATE approvals SET status = 'expired', fingerprint = NULL
                   WHERE service = $1 AND status IN ('pending', 'approved')";
        self.execute(sql, [service]).map(drop)
    }

    pub(crate) fn delete_approvals_expired_before(&self, cutoff: Time) -> Result<()> {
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
