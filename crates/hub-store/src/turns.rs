// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Counting an account's calls against a role's limit, over a sliding window.

use authority::Limit;
use hub_api::{Result, Time};
use rusqlite::params;

use crate::Store;
use crate::transaction::{Db, time};

/// How many turns are kept beyond those that the limit needs, so that they count if it is changed.
const SPARE_TURNS: i64 = 1000;

/// The turns that one account has under one role.
#[derive(Clone, Debug)]
pub struct Allowance {
    /// The account.
    pub account: String,
    /// The role's service.
    pub service: String,
    /// The role.
    pub role: String,
    /// The role's limit.
    pub limit: Limit,
}

impl Store {
    /// When the next turn comes, or `None` if one is free now.
    pub fn next_turn(&self, allowance: &Allowance) -> Result<Option<Time>> {
        self.read(|db| db.next_turn(allowance, db.last_turn(allowance)?))
    }
}

impl Db<'_> {
    /// Counts a call, unless no turn is free.
    pub(crate) fn take_turn(&self, allowance: &Allowance) -> Result<bool> {
        let Allowance { account, service, role, limit } = allowance;
        let last = self.last_turn(allowance)?;
        if self.next_turn(allowance, last)?.is_some() {
            return Ok(false);
        }
        let sql = "INSERT INTO turns (account, service, role, number, time)
                   VALUES ($1, $2, $3, $4, $5)";
        self.execute(sql, params![account, service, role, last + 1, self.now.unix_millis()])?;
        let sql = "DELETE FROM turns
                   WHERE account = $1 AND service = $2 AND role = $3 AND number <= $4";
        let forgotten = last - i64::from(limit.calls()) - SPARE_TURNS;
        self.execute(sql, params![account, service, role, forgotten])?;
        Ok(true)
    }

    /// The number of the latest turn, or 0.
    fn last_turn(&self, Allowance { account, service, role, .. }: &Allowance) -> Result<i64> {
        let sql = "SELECT coalesce(max(number), 0) FROM turns
                   WHERE account = $1 AND service = $2 AND role = $3";
        self.one(sql, [account, service, role], |row| row.get(0))
    }

    /// With a limit of N, a turn is free once the Nth latest has left the window.
    fn next_turn(&self, allowance: &Allowance, last: i64) -> Result<Option<Time>> {
        let Allowance { account, service, role, limit } = allowance;
        let sql = "SELECT time FROM turns
                   WHERE account = $1 AND service = $2 AND role = $3 AND number = $4";
        let number = last + 1 - i64::from(limit.calls());
        let taken = self.first(sql, params![account, service, role, number], |row| time(row, 0))?;
        Ok(taken.map(|taken| taken.plus(limit.window())).filter(|free| self.now < *free))
    }
}
