// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The `tokens` table.

use hub_api::TokenFields;
use rusqlite::params;

use super::{Db, optional_time, time};
use crate::{Result, Time, Token};

impl Db<'_> {
    pub(crate) fn insert_token(&self, token: &Token, hash: &str) -> Result<()> {
        let expires_at = token.expires_at.map(Time::unix_millis);
        let created_at = token.created_at.unix_millis();
        self.execute(
            "INSERT INTO tokens (id, hash, account, service, created_at, expires_at)
             VALUES ($1, $2, $3, $4, $5, $6)",
            params![token.id, hash, token.account, token.service, created_at, expires_at],
        )
        .map(drop)
    }

    /// Every token with its hash, oldest first.
    pub(crate) fn tokens(&self) -> Result<Vec<(String, Token)>> {
        let sql = "SELECT hash, id, account, service, created_at, expires_at FROM tokens
                   ORDER BY created_at, id";
        self.all(sql, [], |row| {
            let (account, service): (Option<String>, Option<String>) = (row.get(2)?, row.get(3)?);
            let token = Token::from(TokenFields {
                id: row.get(1)?,
                owner: account.is_none() && service.is_none(),
                account,
                service,
                created_at: time(row, 4)?,
                expires_at: optional_time(row, 5)?,
            });
            Ok((row.get(0)?, token))
        })
    }

    /// Returns whether there was one.
    pub(crate) fn delete_token(&self, id: &str) -> Result<bool> {
        Ok(self.execute("DELETE FROM tokens WHERE id = $1", [id])? > 0)
    }
}
