// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `auth: oauth`: lets mcp-client keep a service's sign-in in the hub's store.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use house_model::Service;
use hub_store::{SaveReason, Store, lock};
use mcp_catalog::BoxFuture;
use mcp_client::oauth;
use mcp_client::oauth::{OAuth, Record};
use serde_json::json;
use tokio::task::JoinSet;

use crate::backend::Setup;

/// The pause before a store that was busy is tried again.
const RETRY_PAUSE: Duration = Duration::from_secs(1);

struct StoredSignIn {
    store: Arc<Store>,
    service: Arc<Service>,
    reason: SaveReason,
    /// At most one task, which ends with this value.
    settling: Mutex<JoinSet<()>>,
}

/// The OAuth client of a service. `reason` says why it will save a sign-in.
pub(crate) fn client(setup: &Setup, reason: SaveReason) -> OAuth {
    let hint = format!("the owner must log in with `housekey login {}`", setup.service.slug);
    let stored = StoredSignIn {
        store: setup.shared.store.clone(),
        service: setup.service.clone(),
        reason,
        settling: Mutex::default(),
    };
    OAuth::new("Housekey", stored).with_hint(&hint)
}

/// The values to mask, of a stored sign-in.
pub(crate) fn secrets_in(sign_in: &str) -> Vec<String> {
    let record = serde_json::from_str::<Record>(sign_in).ok();
    record.iter().flat_map(Record::secrets).map(str::to_owned).collect()
}

impl StoredSignIn {
    /// Moves tokens that wait beside the store into it, from where every process masks them.
    fn settle_in_background(&self) {
        let mut settling = lock(&self.settling);
        settling.try_join_next();
        if settling.is_empty() && self.store.has_waiting_sign_in(&self.service.slug) {
            let (store, service) = (self.store.clone(), self.service.clone());
            settling.spawn(async move {
                while store.settle_sign_in(service.clone()).await.is_err() {
                    tokio::time::sleep(RETRY_PAUSE).await;
                }
            });
        }
    }
}

impl oauth::Store for StoredSignIn {
    fn load(&self) -> BoxFuture<'_, io::Result<Option<Record>>> {
        Box::pin(async {
            self.settle_in_background();
            let text = self.store.sign_in(&self.service.slug).map_err(io::Error::other)?;
            Ok(text.and_then(|text| serde_json::from_str(&text).ok()))
        })
    }

    fn save(&self, record: Record) -> BoxFuture<'_, io::Result<()>> {
        let (issuer, text) = (record.issuer().to_owned(), json!(record).to_string());
        let saving = self.store.save_sign_in(self.service.clone(), issuer, text, self.reason);
        Box::pin(async {
            saving.await.map_err(io::Error::other)?;
            self.settle_in_background();
            Ok(())
        })
    }

    fn lock(&self) -> BoxFuture<'_, io::Result<Box<dyn Send>>> {
        Box::pin(async {
            let file = self.store.lock_sign_in(&self.service.slug).await?;
            Ok(Box::new(file) as Box<dyn Send>)
        })
    }
}
