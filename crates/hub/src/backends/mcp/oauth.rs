// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `auth: oauth`: lets mcp-client keep a service's sign-in in the hub's store.

use std::io;
use std::sync::Arc;

use house_model::Service;
use hub_store::{SaveReason, Store};
use mcp_catalog::BoxFuture;
use mcp_client::oauth;
use mcp_client::oauth::{OAuth, Record};
use serde_json::json;

use crate::backend::Setup;

struct StoredSignIn {
    store: Arc<Store>,
    service: Arc<Service>,
    reason: SaveReason,
}

/// The OAuth client of a service. `reason` says why it will save a sign-in.
pub(crate) fn client(setup: &Setup, reason: SaveReason) -> OAuth {
    let hint = format!("the owner must log in with `housekey login {}`", setup.service.slug);
    let stored =
        StoredSignIn { store: setup.shared.store.clone(), service: setup.service.clone(), reason };
    OAuth::new("Housekey", stored).with_hint(&hint)
}

/// The values to mask, of a stored sign-in.
pub(crate) fn secrets_in(sign_in: &str) -> Vec<String> {
    let record = serde_json::from_str::<Record>(sign_in).ok();
    record.iter().flat_map(Record::secrets).map(str::to_owned).collect()
}

impl oauth::Store for StoredSignIn {
    fn load(&self) -> BoxFuture<'_, io::Result<Option<Record>>> {
        Box::pin(async {
            let text = self.store.sign_in(&self.service.slug).map_err(io::Error::other)?;
            Ok(text.and_then(|text| serde_json::from_str(&text).ok()))
        })
    }

    fn save(&self, record: Record) -> BoxFuture<'_, io::Result<()>> {
        let (issuer, text) = (record.issuer().to_owned(), json!(record).to_string());
        let saving = self.store.save_sign_in(self.service.clone(), issuer, text, self.reason);
        Box::pin(async { saving.await.map_err(io::Error::other) })
    }

    fn lock(&self) -> BoxFuture<'_, io::Result<Box<dyn Send>>> {
        Box::pin(async {
            let file = self.store.lock_sign_in(&self.service.slug).await?;
            Ok(Box::new(file) as Box<dyn Send>)
        })
    }
}
