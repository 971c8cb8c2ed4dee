// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What was learned from a service and must outlive its connection: its tools, a tunnel's roles.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use authority::DeclaredRoles;
use house_model::{Account, Service};
use hub_api::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::transaction::{Db, json, to_json};
use crate::{Entry, Store};

/// The observation that holds a service's last known tools.
const TOOLS: &str = "tools";
/// The observation that holds the roles that a tunnel's grants are read against.
pub(crate) const ROLES: &str = "roles";
/// The observation that holds a tunnel's last announcement, while it differs from [`ROLES`].
const WAITING: &str = "waiting_roles";

/// For each role of a service, the accounts that hold it.
pub type RoleHolders = BTreeMap<String, BTreeSet<String>>;

/// Where a tunnel's roles stand.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TunnelRoles {
    /// What its grants are read against. `None` until the first registration.
    pub in_force: Option<DeclaredRoles>,
    /// Its last announcement, if some of that waits for the owner.
    pub waiting: Option<DeclaredRoles>,
    /// Who holds which role.
    pub holders: RoleHolders,
}

impl Store {
    /// What [`Self::remember_tools`] last stored for a service.
    pub fn remembered_tools<T: DeserializeOwned>(&self, slug: &str) -> Result<Option<T>> {
        self.read(|db| db.observation(slug, TOOLS))
    }

    /// Stores a service's tools, if they still apply to the service as it is now. With
    /// `tell_others`, the epoch advances too.
    pub async fn remember_tools(
        self: &Arc<Self>,
        slug: String,
        tools: impl Serialize + Send + 'static,
        still_apply: impl FnOnce(&Service) -> bool + Send + 'static,
        tell_others: bool,
    ) -> Result<()> {
        let put = move |db: &Db<'_>| match db.service(&slug)? {
            Some(service) if still_apply(&service) => db.put_observation(&slug, TOOLS, &tools),
            _ => Ok(()),
        };
        if tell_others { self.change(put).await } else { self.write(put).await }
    }

    /// Stores a service's tools together with the audit records of their change. From the service, the
    /// accounts and the stored tools, `update` gives both, or `None` to change nothing.
    pub async fn replace_tools<T: Serialize + DeserializeOwned>(
        self: &Arc<Self>,
        slug: String,
        update: impl FnOnce(&Service, &HashMap<String, Account>, Option<T>) -> Option<(T, Vec<Entry>)>
        + Send
        + 'static,
    ) -> Result<()> {
        self.write(move |db| {
            let Some(service) = db.service(&slug)? else { return Ok(()) };
            let old = db.observation(&slug, TOOLS)?;
            let Some((tools, entries)) = update(&service, &db.accounts()?, old) else {
                return Ok(());
            };
            for entry in &entries {
                db.insert_record(entry)?;
            }
            db.put_observation(&slug, TOOLS, &tools)
        })
        .await
    }

    /// Where a tunnel's roles stand.
    pub fn tunnel_roles(&self, slug: &str) -> Result<TunnelRoles> {
        self.read(|db| db.tunnel_roles(slug))
    }

    /// Takes in a tunnel's registration. From the roles as they stand, `update` gives the new ones
    /// and the audit record. Returns false, having changed nothing, if the token has been revoked.
    pub async fn register_tunnel(
        self: &Arc<Self>,
        slug: String,
        token_hash: String,
        update: impl FnOnce(&TunnelRoles) -> (TunnelRoles, Entry) + Send + 'static,
    ) -> Result<bool> {
        self.change(move |db| {
            // The slug may by now name a new service, whose first registration this must not be.
            let Some((_, token)) = db.tokens()?.into_iter().find(|(hash, _)| *hash == token_hash)
            else {
                return Ok(false);
            };
            let old = db.tunnel_roles(&slug)?;
            let (new, entry) = update(&old);
            db.replace_tunnel_roles(&slug, &old, &new)?;
            db.insert_record(&Entry { token: Some(token.id.into()), ..entry })?;
            Ok(true)
        })
        .await
    }

    /// The owner puts a tunnel's waiting roles in force; `shown` is for the audit record. Returns
    /// false, having changed nothing, if the roles no longer stand as in `seen`.
    pub async fn accept_tunnel_roles(
        self: &Arc<Self>,
        slug: String,
        seen: TunnelRoles,
        shown: String,
    ) -> Result<bool> {
        self.change(move |db| {
            if db.tunnel_roles(&slug)? != seen || seen.waiting.is_none() {
                return Ok(false);
            }
            let new = TunnelRoles { in_force: seen.waiting.clone(), waiting: None, ..seen.clone() };
            db.replace_tunnel_roles(&slug, &seen, &new)?;
            db.record_change_as_text("role_change_accept", shown)?;
            Ok(true)
        })
        .await
    }
}

impl Db<'_> {
    fn tunnel_roles(&self, slug: &str) -> Result<TunnelRoles> {
        let mut holders = RoleHolders::new();
        for (name, account) in self.accounts()? {
            for grant in account.grants_on(slug) {
                holders.entry(grant.role.clone()).or_default().insert(name.clone());
            }
        }
        let waiting = self.observation::<Option<DeclaredRoles>>(slug, WAITING)?.flatten();
        Ok(TunnelRoles { in_force: self.observation(slug, ROLES)?, waiting, holders })
    }

    fn replace_tunnel_roles(&self, slug: &str, old: &TunnelRoles, new: &TunnelRoles) -> Result<()> {
        if new.in_force != old.in_force {
            self.put_observation(slug, ROLES, &new.in_force)?;
            // A plan that grants a role was shown with what that role meant at the time.
            self.advance_revision()?;
        }
        self.put_observation(slug, WAITING, &new.waiting)
    }

    pub(crate) fn observation<T: DeserializeOwned>(
        &self,
        service: &str,
        name: &str,
    ) -> Result<Option<T>> {
        let sql = "SELECT value FROM observations WHERE service = $1 AND name = $2";
        self.first(sql, [service, name], |row| json(row, 0))
    }

    /// Does nothing if the service has been deleted meanwhile.
    pub(crate) fn put_observation(
        &self,
        service: &str,
        name: &str,
        value: &impl Serialize,
    ) -> Result<()> {
        let sql = "INSERT INTO observations (name, value, service)
                   SELECT $1, $2, slug FROM services WHERE slug = $3
                   ON CONFLICT (service, name) DO UPDATE SET value = excluded.value";
        self.execute(sql, [name, &to_json(value)?, service]).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use house_model::{Change, Kind};
    use hub_api::Time;

    use super::*;
    use crate::RecordedChange;

    #[tokio::test]
    async fn tools_that_no_longer_apply_do_not_replace_those_that_do() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path(), None, Duration::from_secs(60), Time::now).unwrap();
        let change = Change::ServiceCreate(Box::new(Service::new("notes", Kind::Tunnel)));
        store.apply(vec![RecordedChange { change, shown: "{}".into() }], None).await.unwrap();

        for (tools, kind) in [("new", "tunnel"), ("old", "stdio")] {
            let still_apply = move |service: &Service| service.kind.name() == kind;
            store.remember_tools("notes".into(), tools, still_apply, false).await.unwrap();
        }
        assert_eq!(store.remembered_tools("notes").unwrap(), Some("new".to_owned()));
    }
}
