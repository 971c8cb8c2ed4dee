// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Whether each service is up, and where approvals are announced.

use askama::Template;
use hub::{ServiceStatus, WebhookInfo};
use serde_json::json;

use super::page::{Frame, filters, html};
use super::session::Owner;
use super::{Result, State};
use crate::output::count;

#[derive(Template)]
#[template(path = "status.html")]
struct Status {
    frame: Frame,
    services: Vec<ServiceStatus>,
    /// A webhook that cannot be read must not hide the services.
    webhooks: hub::Result<Vec<WebhookInfo>>,
}

pub(super) async fn services(console: State, owner: Owner) -> Result {
    Ok(html(&Status {
        frame: console.frame(&owner, "status").await?,
        services: console.admin("status", json!({})).await?,
        webhooks: console.hub.admin().call("webhook_list", json!({})).await,
    }))
}
