// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The prefix rules that `approve --always` has stored.

use std::sync::Arc;

use hub_api::{Error, LearnedRule, LearnedRuleFields, Result, Time};
use rusqlite::params;

use crate::Store;
use crate::transaction::{Db, optional_time, time};

impl Store {
    /// The rules that have not expired.
    pub async fn rules(self: &Arc<Self>) -> Result<Vec<LearnedRule>> {
        self.scan(|db| db.rules()).await
    }

    /// The owner removes a rule.
    pub async fn revoke_rule(self: &Arc<Self>, id: String) -> Result<()> {
        self.change(move |db| {
            let rule = db.rules()?.into_iter().find(|rule| rule.id == id);
            let rule = rule.ok_or_else(|| Error::missing("rule", &id))?;
            db.execute("DELETE FROM rules WHERE id = $1", [&id])?;
            db.record_change("rule_revoke", &rule)
        })
        .await
    }
}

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
    pub(crate) fn rules(&self) -> Result<Vec<LearnedRule>> {
        let sql = "SELECT id, account, service, rule, created_at, expires_at FROM rules
                   WHERE expires_at IS NULL OR expires_at > $1 ORDER BY account, service, rule";
        self.all(sql, [self.now.unix_millis()], |row| {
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
}
