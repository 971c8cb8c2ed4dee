// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The `proposals` table.

use rusqlite::params;

use super::{Db, time};
use crate::Result;
use crate::proposals::Request;

impl Db<'_> {
    /// Stores a proposal, or gives the same account's earlier one the new reason.
    pub(crate) fn put_proposal(&self, request: &Request) -> Result<()> {
        let Request { account, service, name, reason, created_at } = request;
        self.execute(
            "INSERT INTO proposals (account, service, name, reason, created_at)
             VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (service, name, account) DO UPDATE SET reason = excluded.reason",
            params![account, service, name, reason, created_at.unix_millis()],
        )
        .map(drop)
    }

    /// How many the account has besides this one.
    pub(crate) fn count_other_proposals(&self, request: &Request) -> Result<u32> {
        let sql = "SELECT COUNT(*) FROM proposals
                   WHERE account = $1 AND NOT (service = $2 AND name = $3)";
        self.one(sql, [&request.account, &request.service, &request.name], |row| row.get(0))
    }

    /// Those of one service, or all.
    pub(crate) fn proposals(&self, service: Option<&str>) -> Result<Vec<Request>> {
        let sql = "SELECT account, service, name, reason, created_at FROM proposals
                   WHERE service = COALESCE($1, service) ORDER BY service, name, account";
        self.all(sql, [service], |row| {
            Ok(Request {
                account: row.get(0)?,
                service: row.get(1)?,
                name: row.get(2)?,
                reason: row.get(3)?,
                created_at: time(row, 4)?,
            })
        })
    }

    /// Deletes every account's proposal of this name, and returns whether there was one.
    pub(crate) fn delete_proposals(&self, service: &str, name: &str) -> Result<bool> {
        let sql = "DELETE FROM proposals WHERE service = $1 AND name = $2";
        Ok(self.execute(sql, [service, name])? > 0)
    }
}
