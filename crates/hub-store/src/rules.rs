// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The rules that `approve --always` and `rules add` have stored.

use std::sync::Arc;
use std::time::Duration;

use authority::ToolRule;
use house_model::State;
use hub_api::{Error, LearnedRule, LearnedRuleFields, Result, Time};
use rusqlite::params;

use crate::transaction::{Db, json, optional_time, time, to_json};
use crate::{Store, random_id};

/// What a rule covers.
pub(crate) enum NewRule {
    Prefix(String),
    ForTool(ToolRule),
}

impl Store {
    /// The rules that have not expired.
    pub async fn rules(self: &Arc<Self>) -> Result<Vec<LearnedRule>> {
        self.scan(|db| db.rules()).await
    }

    /// The owner adds a shell rule, which the caller has checked.
    pub async fn add_rule(
        self: &Arc<Self>,
        account: String,
        service: String,
        prefix: String,
        lifetime: Option<Duration>,
    ) -> Result<LearnedRule> {
        self.change(move |db| {
            let rule =
                db.learn_rule(&db.state()?, &account, &service, NewRule::Prefix(prefix), lifetime)?;
            db.record_change("rule_add", &rule)?;
            Ok(rule)
        })
        .await
    }

    /// The owner removes a rule.
    pub async fn revoke_rule(self: &Arc<Self>, id: String) -> Result<()> {
        self.change(move |db| {
            let rule = db.rules()?.into_iter().find(|rule| rule.id == id);
            db.delete_rule(&rule.ok_or_else(|| Error::missing("rule", &id))?)
        })
        .await
    }
}

impl Db<'_> {
    /// Stores rules, and returns them as they stand now.
    pub(crate) fn learn_rules(
        &self,
        account: &str,
        service: &str,
        rules: Vec<NewRule>,
        lifetime: Option<Duration>,
    ) -> Result<Vec<LearnedRule>> {
        let state = self.state()?;
        let learn = |rule| self.learn_rule(&state, account, service, rule, lifetime);
        rules.into_iter().map(learn).collect()
    }

    /// The same rule, if it is there already, is renewed under a new id unless it would last longer
    /// as it is.
    fn learn_rule(
        &self,
        state: &State,
        account: &str,
        service: &str,
        rule: NewRule,
        lifetime: Option<Duration>,
    ) -> Result<LearnedRule> {
        let (stored, rule, tool_rule) = match rule {
            NewRule::Prefix(prefix) => (prefix.clone(), prefix, None),
            NewRule::ForTool(rule) => (to_json(&rule)?, rule.to_string(), Some(rule)),
        };
        let new = LearnedRule::from(LearnedRuleFields {
            id: random_id()?,
            account: account.to_owned(),
            service: service.to_owned(),
            rule,
            stays_in_root: tool_rule.is_none(),
            tool_rule,
            created_at: self.now,
            expires_at: lifetime.map(|lifetime| self.now.plus(lifetime)),
        });
        // It would lie unseen until a later grant brought it to life.
        if !state.holds(account, service, new.tool()) {
            return Err(Error::Refused(format!(
                "`{account}` does not hold `{}` on `{service}`, so a rule would cover nothing",
                authority::escape(new.tool())
            )));
        }

        let lasts_as_long = |old: &LearnedRule| {
            (&old.account, &old.service) == (&new.account, &new.service)
                && (&old.rule, &old.tool_rule) == (&new.rule, &new.tool_rule)
                && old.expires_at.is_none_or(|end| new.expires_at.is_some_and(|new| new <= end))
        };
        if let Some(old) = self.rules()?.into_iter().find(lasts_as_long) {
            return Ok(old);
        }
        let (now, end) = (self.now.unix_millis(), new.expires_at.map(Time::unix_millis));
        self.execute(
            "INSERT INTO rules
                 (id, account, service, rule, created_at, expires_at, is_for_tool, stays_in_root)
             VALUES ($1, $2, $3, $4, $5, $6, $7, NOT $7)
             ON CONFLICT (account, service, rule) DO UPDATE
             SET id = excluded.id, created_at = excluded.created_at,
                 expires_at = excluded.expires_at, is_for_tool = excluded.is_for_tool,
                 stays_in_root = excluded.stays_in_root",
            params![new.id, account, service, stored, now, end, new.tool_rule.is_some()],
        )?;
        Ok(new)
    }

    /// Deletes those of `rules` that the change from `before` to `after` ends.
    pub(crate) fn delete_ended_rules(
        &self,
        rules: &[LearnedRule],
        before: &State,
        after: &State,
    ) -> Result<()> {
        let is_ended = |rule: &&LearnedRule| {
            after.ends_rule(before, &rule.account, &rule.service, rule.tool()).is_some()
        };
        rules.iter().filter(is_ended).try_for_each(|rule| self.delete_rule(rule))
    }

    fn delete_rule(&self, rule: &LearnedRule) -> Result<()> {
        self.execute("DELETE FROM rules WHERE id = $1", [&rule.id])?;
        self.record_change("rule_revoke", rule)
    }

    /// The rules that have not expired.
    pub(crate) fn rules(&self) -> Result<Vec<LearnedRule>> {
        let sql =
            "SELECT id, account, service, rule, created_at, expires_at, is_for_tool, stays_in_root
             FROM rules WHERE expires_at IS NULL OR expires_at > $1
             ORDER BY account, service, rule";
        self.all(sql, [self.now.unix_millis()], |row| {
            let tool_rule: Option<ToolRule> = if row.get(6)? { Some(json(row, 3)?) } else { None };
            Ok(LearnedRule::from(LearnedRuleFields {
                id: row.get(0)?,
                account: row.get(1)?,
                service: row.get(2)?,
                rule: tool_rule.as_ref().map_or_else(|| row.get(3), |rule| Ok(rule.to_string()))?,
                tool_rule,
                stays_in_root: row.get(7)?,
                created_at: time(row, 4)?,
                expires_at: optional_time(row, 5)?,
            }))
        })
    }
}
