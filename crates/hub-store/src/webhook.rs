// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The webhook's settings, kept sealed: whoever knows a topic's or a webhook's URL can use it.

use std::sync::Arc;

use hub_api::{Error, OWNER_SERVICE, Result, WebhookInfo};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::Store;

/// Its service, purpose and name among the secrets.
const PLACE: [&str; 3] = [OWNER_SERVICE, "webhook", "approvals"];

impl Store {
    /// The webhook's settings, if there are any.
    pub fn webhook<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        let rows = self.read(|db| db.secrets())?;
        let Some(row) = rows.iter().find(|row| [&row.service, &row.purpose, &row.name] == PLACE)
        else {
            return Ok(None);
        };
        match row.open(&self.keys).and_then(|text| serde_json::from_str(&text).ok()) {
            Some(settings) => Ok(Some(settings)),
            None => {
                Err(Error::Refused("the webhook was stored under another key; set it again".into()))
            }
        }
    }

    /// The owner sets the webhook. The audit record has only `shown`.
    pub async fn set_webhook(
        self: &Arc<Self>,
        settings: &impl Serialize,
        shown: WebhookInfo,
    ) -> Result<()> {
        let (keys, settings) = (self.keys.clone(), json!(settings).to_string());
        self.write(move |db| {
            db.put_secret(&keys, PLACE, &settings)?;
            db.record_change("webhook_set", &shown)
        })
        .await
    }

    /// The owner removes the webhook. Returns whether there was one.
    pub async fn delete_webhook(self: &Arc<Self>) -> Result<bool> {
        self.write(|db| {
            let [service, purpose, name] = PLACE;
            let was_there = db.delete_secret(service, purpose, name)?;
            if was_there {
                db.record_change("webhook_delete", &json!({}))?;
            }
            Ok(was_there)
        })
        .await
    }
}
