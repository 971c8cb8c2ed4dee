// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The `secrets` table.

use super::Db;
use crate::Result;

/// An encrypted value and the place that it is bound to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SealedSecret {
    pub(crate) service: String,
    pub(crate) purpose: String,
    pub(crate) name: String,
    pub(crate) sealed: String,
}

impl Db<'_> {
    pub(crate) fn put_secret(&self, secret: &SealedSecret) -> Result<()> {
        self.execute(
            "INSERT INTO secrets (service, purpose, name, sealed) VALUES ($1, $2, $3, $4)
             ON CONFLICT (service, purpose, name) DO UPDATE SET sealed = excluded.sealed",
            [&secret.service, &secret.purpose, &secret.name, &secret.sealed],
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
