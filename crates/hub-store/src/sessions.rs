// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The console's sessions. Only a keyed hash of each cookie is stored, so a copy of the store signs
//! nobody in.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use hub_api::{Result, SessionEnd};
use rusqlite::params;

use crate::transaction::{optional_time, time};
use crate::{Store, keys};

impl Store {
    /// Opens a session for the token with this hash, and returns its cookie. Of more than `most`
    /// sessions, those that have ended give way first, and then the oldest.
    pub async fn open_session(
        self: &Arc<Self>,
        token_hash: String,
        lifetime: Duration,
        most: usize,
    ) -> Result<String> {
        let cookie = BASE64.encode(keys::random::<32>()?);
        let hash = self.session_hash(&cookie);
        let others = i64::try_from(most.saturating_sub(1)).unwrap_or(i64::MAX);
        self.write(move |db| {
            let (now, end) = (db.now.unix_millis(), db.now.plus(lifetime).unix_millis());
            let sql = "DELETE FROM console_sessions WHERE hash NOT IN (
                           SELECT sessions.hash FROM console_sessions sessions
                           LEFT JOIN tokens ON tokens.hash = sessions.token
                           ORDER BY tokens.id IS NULL OR sessions.expires_at <= $1
                                        OR coalesce(tokens.expires_at <= $1, false),
                                    sessions.created_at DESC
                           LIMIT $2)";
            db.execute(sql, [now, others])?;
            let sql = "INSERT INTO console_sessions (hash, token, created_at, expires_at)
                       VALUES ($1, $2, $3, $4)";
            db.execute(sql, params![hash, token_hash, now, end])
        })
        .await?;
        Ok(cookie)
    }

    /// The hash of the token behind this cookie, or why there is none. A `lifetime` that is shorter
    /// than the one that the session began with counts too.
    pub fn session_token(
        &self,
        cookie: &str,
        lifetime: Duration,
    ) -> Result<Result<String, SessionEnd>> {
        let sql = "SELECT tokens.hash, tokens.expires_at, sessions.created_at, sessions.expires_at
                   FROM console_sessions sessions LEFT JOIN tokens ON tokens.hash = sessions.token
                   WHERE sessions.hash = $1";
        let found = self.read(|db| {
            db.first(sql, [self.session_hash(cookie)], |row| {
                let end = time(row, 2)?.plus(lifetime).min(time(row, 3)?);
                Ok(match (row.get(0)?, optional_time(row, 1)?) {
                    (None, _) => Err(SessionEnd::TokenRevoked),
                    (_, Some(token_end)) if token_end <= db.now => Err(SessionEnd::TokenExpired),
                    _ if end <= db.now => Err(SessionEnd::TooOld),
                    (Some(token), _) => Ok(token),
                })
            })
        })?;
        Ok(found.unwrap_or(Err(SessionEnd::Unknown)))
    }

    /// Ends the session of this cookie, if there is one.
    pub async fn close_session(self: &Arc<Self>, cookie: &str) -> Result<()> {
        let hash = self.session_hash(cookie);
        // Anybody can send a cookie, and must not make the store write by that.
        let sql = "SELECT 1 FROM console_sessions WHERE hash = $1";
        if self.read(|db| db.first(sql, [&hash], |_| Ok(())))?.is_none() {
            return Ok(());
        }
        let sql = "DELETE FROM console_sessions WHERE hash = $1";
        self.write(move |db| db.execute(sql, [hash]).map(drop)).await
    }

    fn session_hash(&self, cookie: &str) -> String {
        self.keys.hash(&["console session", cookie])
    }
}
