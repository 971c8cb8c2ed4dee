// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Bearer tokens: 256 random bits, shown once and stored hashed.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use house_model::Kind;
use hub_api::{Error, IssuedToken, IssuedTokenFields, Result, Time, Token, TokenFields};
use rusqlite::params;

use crate::transaction::{Db, optional_time, time};
use crate::{Store, keys};

/// Lets secret scanners, and our own masking, know a token when they see one.
pub const TOKEN_PREFIX: &str = "hk_";
/// The length of every token.
pub const TOKEN_LENGTH: usize = TOKEN_PREFIX.len() + 43;

/// Whom a token is for.
#[derive(Clone, Debug)]
pub enum Holder {
    /// The account with this slug.
    Account(String),
    /// The tunnel with this slug.
    Tunnel(String),
    /// The owner.
    Owner,
    /// A monitor, which may read `/metrics` and `status` and nothing else.
    Monitor,
}

/// What a token is stored under. A token cannot be guessed, so a plain hash is enough, and it
/// survives the loss of the key.
pub fn hash_token(token: &str) -> String {
    BASE64.encode(ring::digest::digest(&ring::digest::SHA256, token.as_bytes()))
}

impl Store {
    /// Makes a token that lasts for `lifetime`, or for ever.
    pub async fn issue_token(
        self: &Arc<Self>,
        holder: Holder,
        label: Option<String>,
        lifetime: Option<Duration>,
    ) -> Result<IssuedToken> {
        self.change(move |db| {
            let owner = matches!(holder, Holder::Owner);
            let monitor = matches!(holder, Holder::Monitor);
            let (account, service) = match holder {
                Holder::Account(slug) => (Some(slug), None),
                Holder::Tunnel(slug) => {
                    require_tunnel(db, &slug)?;
                    (None, Some(slug))
                }
                Holder::Owner | Holder::Monitor => (None, None),
            };
            let expires_at = lifetime.map(|lifetime| db.now.plus(lifetime));
            let known = Token::from(TokenFields {
                id: keys::random_id()?,
                account,
                service,
                owner,
                monitor,
                label,
                last_used_at: None,
                created_at: db.now,
                expires_at,
            });
            let token = format!("{TOKEN_PREFIX}{}", BASE64.encode(keys::random::<32>()?));
            db.insert_token(&known, &hash_token(&token))?;
            db.record_change("token_issue", &known)?;
            Ok(IssuedTokenFields { id: known.id, token, expires_at }.into())
        })
        .await
    }

    /// Every token, oldest first.
    pub async fn tokens(self: &Arc<Self>) -> Result<Vec<Token>> {
        let unwritten = self.unwritten_token_uses();
        let mut tokens = Vec::new();
        for (_, mut token) in self.scan(|db| db.tokens()).await? {
            token.last_used_at = token.last_used_at.max(unwritten.get(&*token.id).copied());
            tokens.push(token);
        }
        Ok(tokens)
    }

    /// Ends a token. It may be named by its value too: whoever finds a leaked one has only that.
    pub async fn revoke_token(self: &Arc<Self>, id: String) -> Result<()> {
        self.change(move |db| {
            let hash = hash_token(&id);
            let mut tokens = db.tokens()?.into_iter();
            let Some((_, token)) = tokens.find(|(known, token)| token.id == id || *known == hash)
            else {
                let shown = if id.starts_with(TOKEN_PREFIX) { authority::MASKED } else { &id };
                return Err(Error::missing("token", shown));
            };
            db.execute("DELETE FROM tokens WHERE id = $1", [&token.id])?;
            db.execute("DELETE FROM monitor_tokens WHERE id = $1", [&token.id])?;
            db.record_change("token_revoke", &token)
        })
        .await
    }
}

fn require_tunnel(db: &Db<'_>, slug: &str) -> Result<()> {
    let service = db.service(slug)?.ok_or_else(|| Error::missing("service", slug))?;
    if service.kind != Kind::Tunnel {
        return Err(Error::Refused(format!("`{slug}` is not a tunnel, so it needs no token")));
    }
    Ok(())
}

impl Db<'_> {
    fn insert_token(&self, token: &Token, hash: &str) -> Result<()> {
        let expires_at = token.expires_at.map(Time::unix_millis);
        let created_at = token.created_at.unix_millis();
        let sql = "INSERT INTO token_details (id, label) VALUES ($1, $2)";
        self.execute(sql, params![token.id, token.label])?;
        if token.monitor {
            let sql = "INSERT INTO monitor_tokens (id, hash, created_at, expires_at)
                       VALUES ($1, $2, $3, $4)";
            return self.execute(sql, params![token.id, hash, created_at, expires_at]).map(drop);
        }
        self.execute(
            "INSERT INTO tokens (id, hash, account, service, created_at, expires_at)
             VALUES ($1, $2, $3, $4, $5, $6)",
            params![token.id, hash, token.account, token.service, created_at, expires_at],
        )
        .map(drop)
    }

    /// Every token with its hash, oldest first.
    pub(crate) fn tokens(&self) -> Result<Vec<(String, Token)>> {
        let sql = "SELECT hash, id, account, service, created_at, expires_at, is_monitor, label,
                          last_used_at
                   FROM (SELECT hash, id, account, service, created_at, expires_at,
                                FALSE AS is_monitor
                         FROM tokens
                         UNION ALL
                         SELECT hash, id, NULL, NULL, created_at, expires_at, TRUE
                         FROM monitor_tokens) AS every_token
                   LEFT JOIN token_details USING (id)
                   ORDER BY created_at, id";
        self.all(sql, [], |row| {
            let (account, service): (Option<String>, Option<String>) = (row.get(2)?, row.get(3)?);
            let monitor: bool = row.get(6)?;
            let token = Token::from(TokenFields {
                id: row.get(1)?,
                owner: !monitor && account.is_none() && service.is_none(),
                account,
                service,
                monitor,
                label: row.get(7)?,
                last_used_at: optional_time(row, 8)?,
                created_at: time(row, 4)?,
                expires_at: optional_time(row, 5)?,
            });
            Ok((row.get(0)?, token))
        })
    }
}
