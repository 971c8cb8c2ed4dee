// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What the command line tells the hub beside a plan: the tools that `init` saw, and where a file is.

use std::sync::Arc;

use house_model::{Kind, Service};
use house_tools::Row;
use hub_api::request::{Done, ProtectFile, SetListing};
use hub_api::{Error, Result};
use hub_store::Listing;

use super::catalog::{AdminState, AdminTool};
use crate::backend::Outline;

pub(super) fn tools() -> Vec<AdminTool> {
    vec![
        AdminTool::new("Notes a server's tools, for the preview of its first plan.", set),
        AdminTool::new("Makes a client's own tools ask before they touch a file.", protect_file),
    ]
}

async fn protect_file(admin: Arc<AdminState>, ProtectFile { path }: ProtectFile) -> Result<Done> {
    admin.core.shared.store.note_applied_file(path).await?;
    Ok(Done {})
}

/// Lets the first plan say who gains what. No call is judged by these tools.
async fn set(admin: Arc<AdminState>, request: SetListing) -> Result<Done> {
    let SetListing { service, mut tools } = request;
    let service = Service::from_args(service).map_err(|it| Error::Refused(it.to_string()))?;
    let snapshot = admin.core.snapshot()?;
    let secrets = snapshot.secrets.hidden_from_agents("");
    // The hub will not offer a tool that is named after a secret, and the store must not hold one.
    tools.retain(|tool| secrets.mask_text(&tool.name) == tool.name);
    admin.core.shared.store.set_listing(Listing { service, tools }).await?;
    Ok(Done {})
}

/// The tools of `service`, if the same server has listed them.
pub(super) fn listed_tools(service: &Service, listings: &[Listing]) -> Option<Vec<Outline>> {
    let listing = listings.iter().find(|listing| listing.service.slug == service.slug)?;
    let is_same = match (&service.kind, &listing.service.kind) {
        (Kind::Stdio(a), Kind::Stdio(b)) => {
            (&a.command, &a.cwd, &a.env) == (&b.command, &b.cwd, &b.env)
        }
        (Kind::Proxy(a), Kind::Proxy(b)) => (&a.endpoint, &a.headers) == (&b.endpoint, &b.headers),
        _ => false,
    };
    if !is_same || !service.kind.capabilities()?.contains("tools") {
        return None;
    }
    let rows = listing
        .tools
        .iter()
        .map(|tool| Row::mcp(&service.slug, &tool.name).declared(tool.read_only, tool.destructive));
    Some(rows.map(|row| Outline::from(&row)).collect())
}
