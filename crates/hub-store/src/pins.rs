// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! For each of a server's tools, the version that is trusted and the one that was last seen.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use house_model::Service;
use hub_api::{Outcome, Result, TOOLS_CHANGED};
use rusqlite::params;
use serde_json::{Value, json};

use crate::transaction::{Db, json};
use crate::{Entry, Store};

/// The name that a server's instructions are kept under. No tool has it.
pub const INSTRUCTIONS: &str = "";

/// The observation that counts the changes to what is trusted.
pub(crate) const TRUST_REVISION: &str = "trust_revision";

/// Under `pin`, a new tool can be accepted for this long after it was last listed. Perhaps only the
/// copy of the server that one session runs has it, and `accept` starts a copy of its own.
const WAITS_UNLISTED: Duration = Duration::from_hours(24);
/// How many such tools are kept for one service.
const MAX_UNLISTED: usize = 200;

/// How many names a record of changes lists.
const RECORDED_NAMES: usize = 20;

/// A tool, or the instructions, as a server lists them now.
#[derive(Debug)]
pub struct Seen {
    /// The service's own name for it.
    pub name: String,
    /// The fingerprint of what the server sent.
    pub fingerprint: String,
    /// What the owner is shown of it, as JSON with no secret in it.
    pub definition: String,
}

/// One that is not as it was trusted.
#[derive(Debug)]
pub struct Untrusted {
    /// The service's own name for it.
    pub name: String,
    /// The fingerprint that was last seen.
    pub fingerprint: String,
    /// The definition that is trusted, if any is.
    pub before: Option<Value>,
    /// The definition that was last seen.
    pub after: Value,
}

impl Store {
    /// The trusted fingerprints of a service, by name. They stay when a tool is no longer listed.
    pub fn trusted_fingerprints(&self, service: &str) -> Result<HashMap<String, String>> {
        let sql = "SELECT name, trusted FROM pins WHERE service = $1 AND trusted IS NOT NULL";
        let rows = self.read(|db| db.all(sql, [service], |row| Ok((row.get(0)?, row.get(1)?))))?;
        Ok(rows.into_iter().collect())
    }

    /// The fingerprints of what a service last listed, by name.
    pub fn seen_fingerprints(&self, service: &str) -> Result<BTreeMap<String, String>> {
        let sql = "SELECT name, seen FROM pins WHERE service = $1 AND is_listed";
        let rows = self.read(|db| db.all(sql, [service], |row| Ok((row.get(0)?, row.get(1)?))))?;
        Ok(rows.into_iter().collect())
    }

    /// The fingerprint and text of the instructions that a service last gave.
    pub fn seen_instructions(&self, service: &str) -> Result<Option<(String, String)>> {
        let sql = "SELECT seen, coalesce(seen_definition, trusted_definition) FROM pins
                   WHERE service = $1 AND name = $2 AND is_listed";
        self.read(|db| {
            db.first(sql, [service, INSTRUCTIONS], |row| Ok((row.get(0)?, json(row, 1)?)))
        })
    }

    /// What a service last listed that is not as it was trusted, by name.
    pub async fn untrusted(self: &Arc<Self>, service: String) -> Result<Vec<Untrusted>> {
        self.scan(move |db| db.untrusted(&service)).await
    }

    /// Takes in all that a service lists, if that still applies to the service as it is now.
    ///
    /// The first tools are trusted. After that, one that is added or changed is put on record, and
    /// loses its learned rules and open approvals.
    pub async fn observe(
        self: &Arc<Self>,
        slug: String,
        seen: Vec<Seen>,
        still_applies: impl FnOnce(&Service) -> bool + Send + 'static,
    ) -> Result<()> {
        self.change_if(move |db| match db.service(&slug)? {
            Some(service) if still_applies(&service) => db.observe(&service, &seen),
            _ => Ok(false),
        })
        .await
    }

    /// The owner trusts these versions. Returns false, having changed nothing, if one of them is no
    /// longer the last that was seen.
    pub async fn trust(
        self: &Arc<Self>,
        service: String,
        fingerprints: Vec<String>,
    ) -> Result<bool> {
        self.change(move |db| {
            let mut accepted = db.untrusted(&service)?;
            accepted.retain(|one| fingerprints.contains(&one.fingerprint));
            if accepted.len() < fingerprints.len() {
                return Ok(false);
            }
            let sql = "UPDATE pins
                       SET trusted = seen, trusted_definition = seen_definition, seen_definition = NULL
                       WHERE service = $1 AND name = $2";
            for Untrusted { name, .. } in &accepted {
                db.execute(sql, [&service, name])?;
            }
            if db.is_pinned(&service)? {
                // Whatever rules and approvals these tools have are about their earlier versions.
                db.forget(&service, &accepted.iter().map(|one| one.name.as_str()).collect())?;
            }
            db.advance_trust_revision(&service)?;
            let names = listed(accepted.iter().map(|one| one.name.as_str()));
            db.record_change("tool_change_accept", &json!({"service": service, "accepted": names}))?;
            Ok(true)
        })
        .await
    }
}

impl Db<'_> {
    /// Returns whether anything has changed that a decision reads.
    fn observe(&self, service: &Service, seen: &[Seen]) -> Result<bool> {
        let slug = service.slug.as_str();
        let sql = "SELECT name, seen FROM pins WHERE service = $1";
        let known = self.all(sql, [slug], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let known: HashMap<String, String> = known.into_iter().collect();
        // A server may have instructions before it has tools, but not the other way round unnoticed.
        let has_had_tools = known.keys().any(|name| name != INSTRUCTIONS);
        let is_first = |name| if name == INSTRUCTIONS { known.is_empty() } else { !has_had_tools };

        self.execute("UPDATE pins SET is_listed = 0 WHERE service = $1", [slug])?;
        let (mut changed, mut has_first) = (BTreeSet::new(), false);
        for one in seen {
            if is_first(one.name.as_str()) {
                self.insert_trusted(slug, one)?;
                has_first = true;
            } else {
                self.put_seen(slug, one)?;
                if known.get(&one.name) != Some(&one.fingerprint) {
                    changed.insert(one.name.as_str());
                }
            }
        }
        if has_first {
            self.advance_trust_revision(slug)?;
        }
        let has_lost_rules = self.forget(slug, &changed)?;
        self.delete_passing_tools(service)?;
        self.record_changed(service, &changed)?;
        Ok(has_lost_rules || (has_first && service.pin))
    }

    fn insert_trusted(&self, service: &str, one: &Seen) -> Result<()> {
        let sql = "INSERT INTO pins
                       (service, name, trusted, trusted_definition, seen, is_listed, listed_at)
                   VALUES ($1, $2, $3, $4, $3, 1, $5)";
        self.execute_with(sql, service, one)
    }

    fn put_seen(&self, service: &str, one: &Seen) -> Result<()> {
        let sql = "INSERT INTO pins (service, name, seen, seen_definition, is_listed, listed_at)
                   VALUES ($1, $2, $3, $4, 1, $5)
                   ON CONFLICT (service, name) DO UPDATE
                   SET seen = $3, is_listed = 1, listed_at = $5,
                       seen_definition = CASE WHEN trusted = $3 THEN NULL ELSE $4 END";
        self.execute_with(sql, service, one)
    }

    fn execute_with(&self, sql: &str, service: &str, one: &Seen) -> Result<()> {
        let (definition, now) = (&one.definition, self.now.unix_millis());
        self.execute(sql, params![service, one.name, one.fingerprint, definition, now]).map(drop)
    }

    /// Ends the rules and open approvals of these tools. Returns whether there was a rule.
    fn forget(&self, service: &str, tools: &BTreeSet<&str>) -> Result<bool> {
        let mut rules = self.rules()?;
        rules.retain(|rule| rule.service == service && tools.contains(rule.tool()));
        for rule in &rules {
            self.execute("DELETE FROM rules WHERE id = $1", [&rule.id])?;
        }
        // An approval from an earlier release does not say which tool it is for.
        self.void_approvals_of(service, |approval| match &approval.tool_rule {
            Some(rule) => tools.contains(rule.tool()),
            None => !tools.is_empty(),
        })?;
        Ok(!rules.is_empty())
    }

    /// Keeps a server that invents names from filling the store. A tool with a rule stays, so that it
    /// does not count as changed when it comes back the same.
    fn delete_passing_tools(&self, service: &Service) -> Result<()> {
        let (slug, rules) = (service.slug.as_str(), self.rules()?);
        let sql = "SELECT name FROM pins WHERE service = $1 AND trusted IS NULL AND NOT is_listed
                   ORDER BY listed_at DESC";
        let unlisted = self.all(sql, [slug], |row| row.get::<_, String>(0))?;
        for name in unlisted.iter().skip(if service.pin { MAX_UNLISTED } else { 0 }) {
            if !rules.iter().any(|rule| rule.service == slug && rule.tool() == name) {
                self.execute("DELETE FROM pins WHERE service = $1 AND name = $2", [slug, name])?;
            }
        }
        Ok(())
    }

    fn record_changed(&self, service: &Service, changed: &BTreeSet<&str>) -> Result<()> {
        if changed.is_empty() {
            return Ok(());
        }
        let slug = service.slug.as_str();
        let names = listed(changed.iter().copied());
        let is_untrusted = self.untrusted(slug)?.iter().any(|one| changed.contains(&*one.name));
        let detail = match (is_untrusted, service.pin) {
            (false, _) => format!("the server has returned to the trusted version of {names}"),
            (true, false) => format!("the server has added or changed {names}"),
            (true, true) => format!(
                "the server has added or changed {names}; held back until `housekey accept {slug}`"
            ),
        };
        let outcome = if is_untrusted && service.pin { Outcome::Pending } else { Outcome::Ok };
        let entry = Entry::new(TOOLS_CHANGED, outcome, self.now);
        self.insert_record(&Entry { service: Some(slug.into()), detail: Some(detail), ..entry })
            .map(drop)
    }

    fn untrusted(&self, service: &str) -> Result<Vec<Untrusted>> {
        let sql = "SELECT name, seen, trusted_definition, seen_definition FROM pins
                   WHERE service = $1 AND (trusted IS NULL OR trusted <> seen)
                       AND (is_listed OR ($2 AND trusted IS NULL AND listed_at > $3))
                   ORDER BY name";
        let lately = self.now.minus(WAITS_UNLISTED).unix_millis();
        self.all(sql, params![service, self.is_pinned(service)?, lately], |row| {
            let (before, after) = (json(row, 2)?, json(row, 3)?);
            Ok(Untrusted { name: row.get(0)?, fingerprint: row.get(1)?, before, after })
        })
    }

    fn is_pinned(&self, service: &str) -> Result<bool> {
        Ok(self.service(service)?.is_some_and(|service| service.pin))
    }

    fn advance_trust_revision(&self, service: &str) -> Result<()> {
        let revision: i64 = self.observation(service, TRUST_REVISION)?.unwrap_or_default();
        self.put_observation(service, TRUST_REVISION, &(revision + 1))
    }
}

/// "its instructions, `a`, `b` and 3 more".
fn listed<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> String {
    let more = names.len().saturating_sub(RECORDED_NAMES);
    let word = |name| match name {
        INSTRUCTIONS => "its instructions".to_owned(),
        _ => format!("`{name:.128}`"),
    };
    let shown = Vec::from_iter(names.take(RECORDED_NAMES).map(word)).join(", ");
    if more == 0 { shown } else { format!("{shown} and {more} more") }
}
