// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Where new approvals are announced.

use std::sync::Arc;

use hub_api::request::{DeleteWebhook, Done, ListWebhooks, SetWebhook, TestWebhook};
use serde_json::json;

use super::catalog::AdminTool;
use super::change_record;
use crate::hub::Core;
use crate::store::Db;
use crate::webhook::Webhook;
use crate::{Error, Result, WebhookInfo};

pub(super) fn tools() -> Vec<AdminTool> {
    vec![
        AdminTool::new("Sets where new approvals are announced.", set),
        AdminTool::new("The webhook, if there is one.", list).read_only(),
        AdminTool::new("Sends the webhook a test notice.", test),
        AdminTool::new("Stops announcing approvals.", delete),
    ]
}

async fn set(
    core: Arc<Core>,
    SetWebhook { url, format, console }: SetWebhook,
) -> Result<WebhookInfo> {
    let webhook = Webhook::new(&url.0, format, console.as_deref())?;
    let shared = core.shared.clone();
    let set = move |db: &Db<'_>| {
        webhook.store(db, &shared.keys)?;
        db.insert_record(&change_record("webhook_set", json!(webhook.info()).to_string()))?;
        Ok(webhook.info())
    };
    core.shared.store.write(set).await
}

async fn list(core: Arc<Core>, _: ListWebhooks) -> Result<Vec<WebhookInfo>> {
    Ok(stored(&core)?.iter().map(Webhook::info).collect())
}

async fn test(core: Arc<Core>, _: TestWebhook) -> Result<WebhookInfo> {
    let webhook = stored(&core)?.ok_or_else(none_is_set)?;
    webhook.send_test(core.shared.config.webhook_wait).await?;
    Ok(webhook.info())
}

async fn delete(core: Arc<Core>, _: DeleteWebhook) -> Result<Done> {
    let delete = |db: &Db<'_>| {
        if !Webhook::delete(db)? {
            return Err(none_is_set());
        }
        db.insert_record(&change_record("webhook_delete", "{}".to_owned())).map(drop)
    };
    core.shared.store.write(delete).await?;
    Ok(Done {})
}

fn stored(core: &Core) -> Result<Option<Webhook>> {
    core.shared.store.read(|db| Webhook::load(db, &core.shared.keys))
}

fn none_is_set() -> Error {
    Error::Refused("no webhook is set".into())
}
