// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Services and accounts: reading them, and applying a plan's steps to them.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use house_model::{Account, Change, Effect, Service, State};
use hub_api::{Applied, AppliedFields, Error, Result, StoredState, StoredStateFields};

use crate::observations::ROLES;
use crate::pins::TRUST_REVISION;
use crate::restarts::RESTARTS;
use crate::transaction::{Db, json, to_json};
use crate::{Store, credentials, proposals};

/// A service as it is stored. Equal texts mean an equal service.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredService {
    /// Its slug.
    pub slug: String,
    /// What the owner declared, as JSON.
    pub definition: String,
    /// A tunnel's roles in force, as JSON.
    roles: Option<String>,
    /// Differs whenever other versions of its tools are trusted.
    trust_revision: Option<String>,
    /// Differs after each restart.
    pub restarts: Option<String>,
}

/// One step of a plan, with what its audit record shows of it.
#[derive(Debug)]
pub struct RecordedChange {
    /// The step.
    pub change: Change,
    /// Its arguments as JSON, with secrets hidden.
    pub shown: String,
}

impl StoredService {
    /// The service, with a tunnel's roles in force as its roles.
    pub fn parse(&self) -> Result<Service> {
        let unreadable = |error| Error::Store(format!("the service `{}`: {error}", self.slug));
        let mut service: Service = serde_json::from_str(&self.definition).map_err(unreadable)?;
        if let Some(roles) = &self.roles {
            service.roles = serde_json::from_str(roles).map_err(unreadable)?;
        }
        Ok(service)
    }
}

impl Store {
    /// The services and accounts, with their revision.
    pub async fn state(self: &Arc<Self>) -> Result<StoredState> {
        self.scan(
            |db| Ok(StoredStateFields { state: db.state()?, revision: db.revision()? }.into()),
        )
        .await
    }

    /// Runs all of the steps or none. With `planned_at`, only if that is still the revision.
    pub async fn apply(
        self: &Arc<Self>,
        steps: Vec<RecordedChange>,
        planned_at: Option<i64>,
    ) -> Result<Applied> {
        let count = steps.len();
        let apply = move |db: &Db<'_>| {
            let current = db.revision()?;
            if planned_at.is_some_and(|planned| planned != current) {
                return Err(Error::Stale);
            }
            let mut state = db.state()?;
            let rules = db.rules()?;
            let before = (!rules.is_empty()).then(|| state.clone());
            // Written last, since a plan may set thousands of one account's grants.
            let mut accounts = BTreeSet::new();
            for (index, RecordedChange { change, shown }) in steps.into_iter().enumerate() {
                let effect = state.apply(&change).map_err(|problems| {
                    let problems: Vec<_> = problems.iter().map(ToString::to_string).collect();
                    Error::in_step(
                        index,
                        count,
                        format!("`{}`: {}", change.tool(), problems.join("; ")),
                    )
                })?;
                write_effect(db, &state, &change, &effect)?;
                accounts.extend(effect.accounts);
                db.record_change_as_text(change.tool(), shown)?;
            }
            for account in accounts.iter().filter_map(|slug| state.accounts.get(slug)) {
                db.put_account(account)?;
            }
            // Only now, since a plan may rename a role and grant it again.
            if let Some(before) = before {
                db.delete_ended_rules(&rules, &before, &state)?;
            }
            let revision = if count == 0 { current } else { db.advance_revision()? };
            Ok(AppliedFields { steps: count, revision }.into())
        };
        if count == 0 { self.scan(apply).await } else { self.change(apply).await }
    }
}

/// Writes what `change` did to `state`, except for the accounts that it changed.
fn write_effect(db: &Db<'_>, state: &State, change: &Change, effect: &Effect) -> Result<()> {
    if let Some(slug) = &effect.service {
        match state.services.get(slug) {
            Some(service) => {
                db.put_service(service)?;
                proposals::drop_fulfilled(db, service)?;
            }
            None => db.delete_service(slug)?,
        }
        db.void_approvals(slug)?;
        if effect.wipes_credentials {
            db.delete_secrets(slug)?;
        }
    }
    match change {
        Change::ServiceCreate(service) => {
            credentials::wipe_if_meant_for_another_origin(db, service)
        }
        Change::AccountDelete { slug } => db.delete_account(slug),
        _ => Ok(()),
    }
}

impl Db<'_> {
    fn revision(&self) -> Result<i64> {
        self.counter("revision")
    }

    pub(crate) fn advance_revision(&self) -> Result<i64> {
        self.advance("revision")
    }

    pub(crate) fn state(&self) -> Result<State> {
        let services = self.services()?;
        let services = services.iter().map(|stored| Ok((stored.slug.clone(), stored.parse()?)));
        let accounts = self.accounts()?.into_iter().collect();
        Ok(State { services: services.collect::<Result<_>>()?, accounts })
    }

    pub(crate) fn services(&self) -> Result<Vec<StoredService>> {
        let sql = "SELECT slug, definition, roles.value, trust.value, restarts.value FROM services
                   LEFT JOIN observations roles ON roles.service = slug AND roles.name = $1
                   LEFT JOIN observations trust ON trust.service = slug AND trust.name = $2
                   LEFT JOIN observations restarts ON restarts.service = slug AND restarts.name = $3";
        self.all(sql, [ROLES, TRUST_REVISION, RESTARTS], |row| {
            let (slug, definition) = (row.get(0)?, row.get(1)?);
            let (roles, trust_revision, restarts) = (row.get(2)?, row.get(3)?, row.get(4)?);
            Ok(StoredService { slug, definition, roles, trust_revision, restarts })
        })
    }

    pub(crate) fn service(&self, slug: &str) -> Result<Option<Service>> {
        self.first("SELECT definition FROM services WHERE slug = $1", [slug], |row| json(row, 0))
    }

    fn put_service(&self, service: &Service) -> Result<()> {
        let mut declared = service.clone();
        declared.roles = service.declared_roles().cloned().unwrap_or_default();
        let sql = "INSERT INTO services (slug, definition) VALUES ($1, $2)
                   ON CONFLICT (slug) DO UPDATE SET definition = excluded.definition";
        self.execute(sql, [&service.slug, &to_json(&declared)?]).map(drop)
    }

    /// Its tokens, approvals, rules, proposals, listing and observations go with it.
    fn delete_service(&self, slug: &str) -> Result<()> {
        self.execute("DELETE FROM listings WHERE service = $1", [slug])?;
        self.execute("DELETE FROM services WHERE slug = $1", [slug]).map(drop)
    }

    pub(crate) fn accounts(&self) -> Result<HashMap<String, Account>> {
        let sql = "SELECT slug, definition FROM accounts";
        Ok(self.all(sql, [], |row| Ok((row.get(0)?, json(row, 1)?)))?.into_iter().collect())
    }

    fn put_account(&self, account: &Account) -> Result<()> {
        let sql = "INSERT INTO accounts (slug, definition) VALUES ($1, $2)
                   ON CONFLICT (slug) DO UPDATE SET definition = excluded.definition";
        self.execute(sql, [&account.slug, &to_json(account)?]).map(drop)
    }

    /// Its tokens, approvals, rules and proposals go with it.
    fn delete_account(&self, slug: &str) -> Result<()> {
        self.execute("DELETE FROM accounts WHERE slug = $1", [slug]).map(drop)
    }
}
