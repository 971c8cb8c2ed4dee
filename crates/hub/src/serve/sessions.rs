// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The console's sessions, each of which stands for one of the owner's tokens.

use std::time::Duration;

use hub_api::{Result, Session, SessionEnd};
use hub_store::hash_token;

use crate::hub::Hub;

#[doc(hidden)]
impl Hub {
    /// Opens a session and returns its cookie, if `token` is the owner's. At most `most` are kept.
    pub async fn open_session(
        &self,
        token: &str,
        lifetime: Duration,
        most: usize,
    ) -> Result<Option<String>> {
        if !self.authenticate(token)?.is_some_and(|token| token.owner) {
            return Ok(None);
        }
        self.core().shared.store.open_session(hash_token(token), lifetime, most).await.map(Some)
    }

    /// The session of this cookie, or why there is none. This counts as a use of its token.
    pub fn session(&self, cookie: &str, lifetime: Duration) -> Result<Result<Session, SessionEnd>> {
        let store = &self.core().shared.store;
        let (found, snapshot) = (store.session_token(cookie, lifetime)?, self.core().snapshot()?);
        Ok(found.and_then(|hash| {
            let token = snapshot.use_token(&hash, store).filter(|token| token.about.owner);
            let token = token.ok_or(SessionEnd::TokenRevoked)?.about.clone();
            Ok(Session { token, form_token: store.keys().hash(&["console form", cookie]) })
        }))
    }

    /// Ends the session of this cookie, if there is one.
    pub async fn close_session(&self, cookie: &str) -> Result<()> {
        self.core().shared.store.close_session(cookie).await
    }
}
