// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Where new approvals are announced.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::catalog::{AdminTool, Nothing};
use super::change_record;
use crate::hub::Core;
use crate::store::Db;
use crate::webhook::Webhook;
use crate::{Error, Result, WebhookFormat, WebhookInfo};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Set {
    /// Where notices are posted. It cannot be read back.
    #[schemars(extend("writeOnly" = true))]
    url: String,
    /// By default `ntfy` if the host has that in its name, and else `json`.
    format: Option<WebhookFormat>,
    /// The address of the console, for notices to link to.
    console: Option<String>,
}

pub(super) fn tools() -> Vec<AdminTool> {
    vec![
        AdminTool::new("webhook_set", "Sets where new approvals are announced.", set),
        AdminTool::new("webhook_list", "The webhook, if there is one.", list).read_only(),
        AdminTool::new("webhook_test", "Sends the webhook a test notice.", test),
        AdminTool::new("webhook_delete", "Stops announcing approvals.", delete),
    ]
}

async fn set(core: Arc<Core>, Set { url, format, console }: Set) -> Result<WebhookInfo> {
    let webhook = Webhook::new(&url, format, console.as_deref())?;
    let shared = core.shared.clone();
    let set = move |db: &Db<'_>| {
        webhook.store(db, &shared.keys)?;
        db.insert_record(&change_record("webhook_set", json!(webhook.info()).to_string()))?;
        Ok(webhook.info())
    };
    core.shared.store.write(set).await
}

async fn list(core: Arc<Core>, _: Nothing) -> Result<Vec<WebhookInfo>> {
    Ok(stored(&core)?.iter().map(Webhook::info).collect())
}

async fn test(core: Arc<Core>, _: Nothing) -> Result<WebhookInfo> {
    let webhook = stored(&core)?.ok_or_else(none_is_set)?;
    webhook.send_test(core.shared.config.webhook_wait).await?;
    Ok(webhook.info())
}

async fn delete(core: Arc<Core>, _: Nothing) -> Result<()> {
    let delete = |db: &Db<'_>| {
        if !Webhook::delete(db)? {
            return Err(none_is_set());
        }
        db.insert_record(&change_record("webhook_delete", "{}".to_owned())).map(drop)
    };
    core.shared.store.write(delete).await
}

fn stored(core: &Core) -> Result<Option<Webhook>> {
    core.shared.store.read(|db| Webhook::load(db, &core.shared.keys))
}

fn none_is_set() -> Error {
    Error::Refused("no webhook is set".into())
}
