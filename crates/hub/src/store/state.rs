// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The `services`, `accounts` and `observations` tables.

use std::collections::HashMap;

use house_model::{Account, Service, State};

use super::{Db, json, to_json};
use crate::{Error, Result};

/// The observation that holds the roles that a tunnel's grants are read against.
pub(crate) const ROLES: &str = "roles";

/// A service as it is stored. Equal texts mean an equal service.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct StoredService {
    pub(crate) slug: String,
    pub(crate) definition: String,
    pub(crate) roles: Option<String>,
}

impl StoredService {
    pub(crate) fn parse(&self) -> Result<Service> {
        let unreadable = |error| Error::Store(format!("the service `{}`: {error}", self.slug));
        let mut service: Service = serde_json::from_str(&self.definition).map_err(unreadable)?;
        if let Some(roles) = &self.roles {
            service.roles = serde_json::from_str(roles).map_err(unreadable)?;
        }
        Ok(service)
    }
}

impl Db<'_> {
    pub(crate) fn revision(&self) -> Result<i64> {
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
        let sql = "SELECT slug, definition, value FROM services
                   LEFT JOIN observations ON service = slug AND name = $1";
        self.all(sql, [ROLES], |row| {
            Ok(StoredService { slug: row.get(0)?, definition: row.get(1)?, roles: row.get(2)? })
        })
    }

    pub(crate) fn service(&self, slug: &str) -> Result<Option<Service>> {
        self.first("SELECT definition FROM services WHERE slug = $1", [slug], |row| json(row, 0))
    }

    pub(crate) fn put_service(&self, service: &Service) -> Result<()> {
        let mut declared = service.clone();
        declared.roles = service.declared_roles().cloned().unwrap_or_default();
        let sql = "INSERT INTO services (slug, definition) VALUES ($1, $2)
                   ON CONFLICT (slug) DO UPDATE SET definition = excluded.definition";
        self.execute(sql, [&service.slug, &to_json(&declared)?]).map(drop)
    }

    /// Its tokens, approvals, rules, proposals and observations go with it.
    pub(crate) fn delete_service(&self, slug: &str) -> Result<()> {
        self.execute("DELETE FROM services WHERE slug = $1", [slug]).map(drop)
    }

    pub(crate) fn accounts(&self) -> Result<HashMap<String, Account>> {
        let sql = "SELECT slug, definition FROM accounts";
        Ok(self.all(sql, [], |row| Ok((row.get(0)?, json(row, 1)?)))?.into_iter().collect())
    }

    pub(crate) fn put_account(&self, account: &Account) -> Result<()> {
        let sql = "INSERT INTO accounts (slug, definition) VALUES ($1, $2)
                   ON CONFLICT (slug) DO UPDATE SET definition = excluded.definition";
        self.execute(sql, [&account.slug, &to_json(account)?]).map(drop)
    }

    /// Its tokens, approvals, rules and proposals go with it.
    pub(crate) fn delete_account(&self, slug: &str) -> Result<()> {
        self.execute("DELETE FROM accounts WHERE slug = $1", [slug]).map(drop)
    }

    pub(crate) fn observation<T: serde::de::DeserializeOwned>(
        &self,
        service: &str,
        name: &str,
    ) -> Result<Option<T>> {
        let sql = "SELECT value FROM observations WHERE service = $1 AND name = $2";
        self.first(sql, [service, name], |row| json(row, 0))
    }

    /// Does nothing if the service has been deleted meanwhile. [`ROLES`] needs `Store::change`.
    pub(crate) fn put_observation(
        &self,
        service: &str,
        name: &str,
        value: &impl serde::Serialize,
    ) -> Result<()> {
        let sql = "INSERT INTO observations (name, value, service)
                   SELECT $1, $2, slug FROM services WHERE slug = $3
                   ON CONFLICT (service, name) DO UPDATE SET value = excluded.value";
        self.execute(sql, [name, &to_json(value)?, service]).map(drop)
    }
}
