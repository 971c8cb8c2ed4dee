// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Whether each service is up, and where approvals are announced.

use askama::Template;
use hub_api::request::{GetStatus, ListWebhooks};
use hub_api::{ServiceStatus, WebhookInfo};

use crate::page::{Frame, filters, html};
use crate::session::Owner;
use crate::{Result, State};

#[derive(Template)]
#[template(path = "status.html")]
struct Status {
    frame: Frame,
    services: Vec<ServiceStatus>,
    /// A webhook that cannot be read must not hide the services.
    webhooks: hub::Result<Vec<WebhookInfo>>,
}

pub(crate) async fn services(console: State, owner: Owner) -> Result {
    Ok(html(&Status {
        frame: console.frame(&owner, "status").await?,
        services: console.admin(GetStatus {}).await?,
        webhooks: console.hub.admin().send(ListWebhooks {}).await,
    }))
}
