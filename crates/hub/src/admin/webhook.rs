// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Where new approvals are announced.

use std::sync::Arc;

use hub_api::request::{DeleteWebhook, Done, ListWebhooks, SetWebhook, TestWebhook};

use super::catalog::AdminTool;
use crate::hub::Core;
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
    core.shared.store.set_webhook(&webhook, webhook.info()).await?;
    Ok(webhook.info())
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
    if !core.shared.store.delete_webhook().await? {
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
