// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! For each of a server's tools, the version that is trusted and the one that was last seen.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use house_model::Service;
use hub_api::{Outcome, Result, TOOLS_CHANGED};
use rusqlite::params;
use serde_json::{Value, json};

use crate::transaction::{Db, json, to_json};
use crate::{Entry, Store};

/// The name that a server's instructions are kept under. No tool has it.
pub const INSTRUCTIONS: &str = "";

/// The observation that counts the changes to what is trusted.
pub(crate) const TRUST_REVISION: &str = "trust_revision";

/// How many names a record of changes lists.
const RECORDED_NAMES: usize = 20;

/// A tool, or the instructions, as a server lists them now.
#[derive(Debug)]
pub struct Seen {
    /// The service's own name for it.
    pub name: String,
    /// The name that its approvals have.
    pub exposed_name: String,
    /// The fingerprint of what the server sent.
    pub fingerprint: String,
    /// What the owner is shown of it, with no secret in it.
    pub definition: Value,
}

/// One that is listed, and is not as it was trusted.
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
        let (mut changed, mut has_first) = (Vec::new(), false);
        for one in seen {
            if is_first(one.name.as_str()) {
                self.insert_trusted(slug, one)?;
                has_first = true;
            } else {
                self.put_seen(slug, one)?;
                changed.extend((known.get(&one.name) != Some(&one.fingerprint)).then_some(one));
            }
        }
        if has_first {
            self.advance_trust_revision(slug)?;
        }
        let has_lost_rules = self.forget_changed(slug, &changed)?;
        self.delete_passing_tools(slug)?;
        self.record_changed(service, &changed)?;
        Ok(has_lost_rules || (has_first && service.pin))
    }

    fn insert_trusted(&self, service: &str, one: &Seen) -> Result<()> {
        let sql = "INSERT INTO pins (service, name, trusted, trusted_definition, seen, is_listed)
                   VALUES ($1, $2, $3, $4, $3, 1)";
        self.execute(sql, [service, &one.name, &one.fingerprint, &to_json(&one.definition)?])
            .map(drop)
    }

    fn put_seen(&self, service: &str, one: &Seen) -> Result<()> {
        let sql = "INSERT INTO pins (service, name, seen, seen_definition, is_listed)
                   VALUES ($1, $2, $3, $4, 1)
                   ON CONFLICT (service, name) DO UPDATE
                   SET seen = $3, is_listed = 1,
                       seen_definition = CASE WHEN trusted = $3 THEN NULL ELSE $4 END";
        self.execute(sql, [service, &one.name, &one.fingerprint, &to_json(&one.definition)?])
            .map(drop)
    }

    /// Returns whether a rule was deleted.
    fn forget_changed(&self, service: &str, changed: &[&Seen]) -> Result<bool> {
        let mut rules = self.rules()?;
        rules.retain(|rule| {
            rule.service == service && changed.iter().any(|one| one.name == rule.tool())
        });
        for rule in &rules {
            self.execute("DELETE FROM rules WHERE id = $1", [&rule.id])?;
        }
        self.void_approvals_of(service, |approval| {
            // The exposed name of a tool with an odd name can depend on its neighbours.
            let own_name = approval.tool_rule.as_ref().map(|rule| rule.tool());
            changed
                .iter()
                .any(|one| one.exposed_name == approval.tool || Some(&*one.name) == own_name)
        })?;
        Ok(!rules.is_empty())
    }

    /// Keeps a server that invents names from filling the store. A tool with a rule stays, so that it
    /// does not count as changed when it comes back the same.
    fn delete_passing_tools(&self, service: &str) -> Result<()> {
        let rules = self.rules()?;
        let sql = "SELECT name FROM pins WHERE service = $1 AND trusted IS NULL AND NOT is_listed";
        for name in self.all(sql, [service], |row| row.get::<_, String>(0))? {
            if !rules.iter().any(|rule| rule.service == service && rule.tool() == name) {
                self.execute(
                    "DELETE FROM pins WHERE service = $1 AND name = $2",
                    [service, &name],
                )?;
            }
        }
        Ok(())
    }

    fn record_changed(&self, service: &Service, changed: &[&Seen]) -> Result<()> {
        if changed.is_empty() {
            return Ok(());
        }
        let slug = service.slug.as_str();
        let is_changed = |one: &Untrusted| changed.iter().any(|it| it.name == one.name);
        let is_held_back = service.pin && self.untrusted(slug)?.iter().any(is_changed);
        let names = listed(changed.iter().map(|one| one.name.as_str()));
        let mut detail = format!("the server has added or changed {names}");
        if is_held_back {
            detail += &format!("; held back until `housekey accept {slug}`");
        }
        let outcome = if is_held_back { Outcome::Pending } else { Outcome::Ok };
        let entry = Entry::new(TOOLS_CHANGED, outcome, self.now);
        self.insert_record(&Entry { service: Some(slug.into()), detail: Some(detail), ..entry })
            .map(drop)
    }

    fn untrusted(&self, service: &str) -> Result<Vec<Untrusted>> {
        let sql = "SELECT name, seen, trusted_definition, seen_definition FROM pins
                   WHERE service = $1 AND is_listed AND (trusted IS NULL OR trusted <> seen)
                   ORDER BY name";
        self.all(sql, params![service], |row| {
            let (before, after) = (json(row, 2)?, json(row, 3)?);
            Ok(Untrusted { name: row.get(0)?, fingerprint: row.get(1)?, before, after })
        })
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
