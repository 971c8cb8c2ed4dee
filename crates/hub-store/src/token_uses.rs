// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! When each token was last used. No request waits for that to be written, and the epoch stays.

use std::collections::HashMap;
use std::sync::Arc;

use hub_api::Time;
use rusqlite::params;
use tokio::runtime::Handle;

use crate::{Store, lock};

/// By the token's id.
pub(crate) type TokenUses = HashMap<Arc<str>, Time>;

impl Store {
    /// Has a use written in the background. Each costs a commit, so do not call it for every request.
    pub fn note_token_use(self: &Arc<Self>, id: Arc<str>, time: Time) {
        lock(&self.token_uses).insert(id, time);
        if let Ok(runtime) = Handle::try_current() {
            let store = Arc::clone(self);
            runtime.spawn_blocking(move || store.write_token_uses());
        }
    }

    /// Writes the uses that are still in memory, before the process ends.
    pub async fn flush_token_uses(self: &Arc<Self>) {
        if !lock(&self.token_uses).is_empty() {
            let store = Arc::clone(self);
            let _ = tokio::task::spawn_blocking(move || store.write_token_uses()).await;
        }
    }

    pub(crate) fn unwritten_token_uses(&self) -> TokenUses {
        lock(&self.token_uses).clone()
    }

    /// What cannot be written now goes with the next use of any token.
    fn write_token_uses(&self) {
        let written = self.write_without_sync(|db| {
            // Read under the store's lock, so that an older time never replaces a newer one.
            let uses = self.unwritten_token_uses();
            let sql = "INSERT INTO token_details (id, last_used_at) VALUES ($1, $2)
                       ON CONFLICT (id) DO UPDATE SET last_used_at = excluded.last_used_at";
            for (id, time) in &uses {
                db.execute(sql, params![&**id, time.unix_millis()])?;
            }
            Ok(uses)
        });
        match written {
            Ok(uses) => lock(&self.token_uses).retain(|id, time| uses.get(id) != Some(time)),
            Err(error) => tracing::info!(%error, "cannot store when a token was used"),
        }
    }
}
