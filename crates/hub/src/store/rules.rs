// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The `rules` table.

use hub_api::LearnedRuleFields;
use rusqlite::params;

use super::{Db, optional_time, time};
use crate::{LearnedRule, Result, Time};

impl Db<'_> {
    /// Stores a rule, or renews the same one under the new id.
    pub(crate) fn put_rule(&self, rule: &LearnedRule) -> Result<()> {
        let expires_at = rule.expires_at.map(Time::unix_millis);
        let created_at = rule.created_at.unix_millis();
        self.execute(
            "INSERT INTO rules (id, account, service, rule, created_at, expires_at)
             VALUES ($1, $2, $3, $4, $5, $6)
             ON CONFLICT (account, service, rule) DO UPDATE
             SET id = excluded.id, created_at = excluded.created_at,
                 expires_at = excluded.expires_at",
            params![rule.id, rule.account, rule.service, rule.rule, created_at, expires_at],
        )
        .map(drop)
    }

    /// The rules that have not expired.
    pub(crate) fn rules(&self, now: Time) -> Result<Vec<LearnedRule>> {
        let sql = "SELECT id, account, service, rule, created_at, expires_at FROM rules
                   WHERE expires_at IS NULL OR expires_at > $1 ORDER BY account, service, rule";
        self.all(sql, [now.unix_millis()], |row| {
            Ok(LearnedRule::from(LearnedRuleFields {
                id: row.get(0)?,
                account: row.get(1)?,
                service: row.get(2)?,
                rule: row.get(3)?,
                created_at: time(row, 4)?,
                expires_at: optional_time(row, 5)?,
            }))
        })
    }

    /// Returns whether there was one.
    pub(crate) fn delete_rule(&self, id: &str) -> Result<bool> {
        Ok(self.execute("DELETE FROM rules WHERE id = $1", [id])? > 0)
    }
}
