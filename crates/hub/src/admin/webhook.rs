// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Where new approvals are announced.

use std::sync::Arc;

use hub_api::request::{DeleteWebhook, Done, ListWebhooks, SetWebhook, TestWebhook};
use hub_api::{Error, Result, WebhookInfo};

use super::catalog::{AdminState, AdminTool};
use crate::call::{Core, Webhook};

pub(super) fn tools() -> Vec<AdminTool> {
    vec![
        AdminTool::new("Sets where new approvals are announced.", set),
        AdminTool::new("The webhook, if there is one.", list).read_only(),
        AdminTool::new("Sends the webhook a test notice.", test),
        AdminTool::new("Stops announcing approvals.", delete),
    ]
}

async fn set(
    admin: Arc<AdminState>,
    SetWebhook { url, format, console }: SetWebhook,
) -> Result<WebhookInfo> {
    let webhook = Webhook::new(&url.0, format, console.as_deref())?;
    admin.core.shared.store.set_webhook(&webhook, webhook.info()).await?;
    Ok(webhook.info())
}

async fn list(admin: Arc<AdminState>, _: ListWebhooks) -> Result<Vec<WebhookInfo>> {
    Ok(stored(&admin.core)?.iter().map(Webhook::info).collect())
}

async fn test(admin: Arc<AdminState>, _: TestWebhook) -> Result<WebhookInfo> {
    let webhook = stored(&admin.core)?.ok_or_else(none_is_set)?;
    webhook.send_test(admin.core.shared.config.webhook_wait).await?;
    Ok(webhook.info())
}

async fn delete(admin: Arc<AdminState>, _: DeleteWebhook) -> Result<Done> {
    if !admin.core.shared.store.delete_webhook().await? {
        return Err(none_is_set());
    }
    Ok(Done {})
}

fn stored(core: &Core) -> Result<Option<Webhook>> {
    core.shared.store.webhook()
}

fn none_is_set() -> Error {
    Error::Refused("no webhook is set".into())
}
