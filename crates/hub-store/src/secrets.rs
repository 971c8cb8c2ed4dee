// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The `secrets` table, which holds credentials, OAuth sign-ins and the webhook, each sealed.

use hub_api::Result;

use crate::Keys;
use crate::transaction::Db;

/// An encrypted value and the place that it is bound to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SealedSecret {
    pub(crate) service: String,
    pub(crate) purpose: String,
    pub(crate) name: String,
    sealed: String,
}

impl SealedSecret {
    /// `None` if it was sealed under another key.
    pub(crate) fn open(&self, keys: &Keys) -> Option<String> {
        keys.unseal(&[&self.service, &self.purpose, &self.name], &self.sealed)
    }
}

impl Db<'_> {
    /// `place` is the service, the purpose and the name.
    pub(crate) fn put_secret(&self, keys: &Keys, place: [&str; 3], value: &str) -> Result<()> {
        let [service, purpose, name] = place;
        self.execute(
            "INSERT INTO secrets (service, purpose, name, sealed) VALUES ($1, $2, $3, $4)
             ON CONFLICT (service, purpose, name) DO UPDATE SET sealed = excluded.sealed",
            [service, purpose, name, &keys.seal(&place, value)?],
        )
        .map(drop)
    }

    pub(crate) fn secrets(&self) -> Result<Vec<SealedSecret>> {
        let sql = "SELECT service, purpose, name, sealed FROM secrets
                   ORDER BY service, purpose, name";
        self.all(sql, [], |row| {
            Ok(SealedSecret {
                service: row.get(0)?,
                purpose: row.get(1)?,
                name: row.get(2)?,
                sealed: row.get(3)?,
            })
        })
    }

    pub(crate) fn secret_names(&self, service: &str, purpose: &str) -> Result<Vec<String>> {
        let sql = "SELECT name FROM secrets WHERE service = $1 AND purpose = $2 ORDER BY name";
        self.all(sql, [service, purpose], |row| row.get(0))
    }

    /// Returns whether there was one.
    pub(crate) fn delete_secret(&self, service: &str, purpose: &str, name: &str) -> Result<bool> {
        let sql = "DELETE FROM secrets WHERE service = $1 AND purpose = $2 AND name = $3";
        Ok(self.execute(sql, [service, purpose, name])? > 0)
    }

    pub(crate) fn delete_secrets(&self, service: &str) -> Result<()> {
        self.execute("DELETE FROM secrets WHERE service = $1", [service]).map(drop)
    }
}
