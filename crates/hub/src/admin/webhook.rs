// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Where new approvals are announced.

use std::sync::Arc;

use hub_api::request::{DeleteWebhook, Done, ListWebhooks, SetWebhook, TestWebhook};
use hub_api::{Error, Result, WebhookFormat, WebhookInfo, WebhookTest};

use super::catalog::{AdminState, AdminTool};
use crate::call::{Core, Webhook};

const AFTER_NTFY: &str = "ntfy accepts a notice for a topic that nobody subscribes to.";
const AFTER_JSON: &str = "Home Assistant answers 200 even if no webhook has this id, or if \
    `local_only` turns the hub away.";

pub(super) fn tools() -> Vec<AdminTool> {
    vec![
        AdminTool::new("Sets where new approvals are announced.", set),
        AdminTool::new("The webhook, if there is one.", list).read_only(),
        AdminTool::new("Sends the webhook a test notice, and says how it answered.", test),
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

async fn test(admin: Arc<AdminState>, _: TestWebhook) -> Result<WebhookTest> {
    let webhook = stored(&admin.core)?.ok_or_else(none_is_set)?;
    let status = webhook.send_test(admin.core.shared.config.webhook_wait).await?;
    let webhook = webhook.info();
    let note = if webhook.format == WebhookFormat::Ntfy { AFTER_NTFY } else { AFTER_JSON };
    let (status, note) = (Some(status.as_u16()), Some(note.to_owned()));
    Ok(WebhookTest { webhook, status, note })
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
