// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Whether each service is up, restarting one, and where approvals are announced.

use askama::Template;
use axum::response::{IntoResponse, Redirect};
use hub_api::request::{GetStatus, ListWebhooks, Restart};
use hub_api::{Health, ServiceStatus, WebhookInfo};
use wording::status::{health, last_hook};

use crate::page::{Frame, filters, html};
use crate::session::{Action, Owner};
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

pub(crate) async fn restart(console: State, Action { fields, .. }: Action) -> Result {
    console.admin(Restart { service: fields.text("service").to_owned() }).await?;
    Ok(Redirect::to("/status").into_response())
}

impl Status {
    /// "1 starting · 3 up", with no line break inside a part.
    fn tally(&self) -> String {
        let counted = |word| {
            let count = self.services.iter().filter(|service| health(service) == word).count();
            (count > 0).then(|| format!("{count} {word}").replace(' ', "\u{a0}"))
        };
        let words = ["down", "starting", "partly up", "up", "archived"];
        Vec::from_iter(words.into_iter().filter_map(counted)).join(" · ")
    }
}

/// Nothing runs of a service that is archived, nor of a client's own tools.
fn can_restart(service: &ServiceStatus) -> bool {
    service.status != Health::Archived && service.kind != "native"
}
