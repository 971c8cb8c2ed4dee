// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Reading and accepting what a server has changed in its tools or instructions.

use std::sync::Arc;

use authority::{Family, Mode, escape};
use hub_api::request::{AcceptToolChanges, Done, ListToolChanges};
use hub_api::{Error, Result, ToolChange, ToolChangeFields};
use hub_store::{INSTRUCTIONS, Untrusted};

use super::catalog::{AdminState, AdminTool};
use crate::call::{Core, Item};
use crate::state::{Service, Snapshot};

/// How many changes of one service `status` lists.
const MAX_NOTES: usize = 10;

pub(super) fn tools() -> Vec<AdminTool> {
    vec![
        AdminTool::new("A server's tools that are not as they were trusted.", list).read_only(),
        AdminTool::new("Trusts a server's changed tools as they are now.", accept),
    ]
}

/// The lines that `status` has for a service's changes.
pub(super) async fn notes(
    core: &Core,
    snapshot: &Snapshot,
    service: &Service,
) -> Result<Vec<String>> {
    if service.backend().features().is_none() {
        return Ok(Vec::new());
    }
    let changes = changes_of(core, snapshot, service).await?;
    let accept = format!("`housekey accept {}`", service.slug());
    let note = |change: &ToolChange| {
        if change.is_held_back {
            format!("waits for {accept}: {}", change.summary)
        } else {
            format!("{}; {accept} shows it, and clears this note", change.summary)
        }
    };
    let mut notes: Vec<_> = changes.iter().take(MAX_NOTES).map(note).collect();
    if changes.len() > MAX_NOTES {
        notes.push(format!("{accept} shows {} more changes", changes.len() - MAX_NOTES));
    }
    Ok(notes)
}

async fn list(admin: Arc<AdminState>, request: ListToolChanges) -> Result<Vec<ToolChange>> {
    let (core, snapshot) = (&admin.core, admin.core.snapshot()?);
    let service = snapshot.services.get(&request.service);
    let service = service.ok_or_else(|| Error::missing("service", &request.service))?;
    if service.backend().features().is_none() {
        let slug = service.slug();
        return Err(Error::Refused(format!(
            "`{slug}` is not an MCP server: the file sets its tools"
        )));
    }
    service.wait_until_started(admin.start_wait).await;
    changes_of(core, &snapshot, service).await
}

async fn accept(admin: Arc<AdminState>, request: AcceptToolChanges) -> Result<Done> {
    let AcceptToolChanges { service, mut fingerprints } = request;
    if !admin.core.snapshot()?.services.contains_key(&service) {
        return Err(Error::missing("service", &service));
    }
    fingerprints.sort();
    fingerprints.dedup();
    if !admin.core.shared.store.trust(service.clone(), fingerprints).await? {
        return Err(Error::Refused(format!(
            "the tools of `{service}` have changed again; look once more"
        )));
    }
    Ok(Done {})
}

async fn changes_of(
    core: &Core,
    snapshot: &Snapshot,
    service: &Service,
) -> Result<Vec<ToolChange>> {
    let untrusted = core.shared.store.untrusted(service.slug().to_string()).await?;
    Ok(untrusted.into_iter().map(|one| describe(one, snapshot, service)).collect())
}

fn describe(untrusted: Untrusted, snapshot: &Snapshot, service: &Service) -> ToolChange {
    let Untrusted { name, fingerprint, before, after } = untrusted;
    let tool = Some(name).filter(|name| name != INSTRUCTIONS);
    let mut holders = Vec::new();
    for (account, grants) in snapshot.holders(service.slug()) {
        let mode = match &tool {
            Some(tool) => Item::named(grants, service.roles(), Family::Tools, tool).mode(),
            None => Some(Mode::Allow),
        };
        holders.extend(mode.map(|mode| (account, mode)));
    }
    holders.sort();

    let what = match (&tool, &before) {
        (Some(tool), None) => format!("the tool `{tool:.128}` is new"),
        (Some(tool), Some(_)) => format!("the tool `{tool:.128}` has changed"),
        (None, None) => "its instructions are new".to_owned(),
        (None, Some(_)) => "its instructions have changed".to_owned(),
    };
    let names = holders.iter().map(|(account, mode)| match mode {
        Mode::Allow => (*account).to_owned(),
        Mode::Approval => format!("{account} (asks)"),
    });
    let names =
        if holders.is_empty() { "nobody".to_owned() } else { Vec::from_iter(names).join(", ") };
    let is_held_back = service.declared.pin;
    let who = match (is_held_back, &tool) {
        (true, _) => "would go to",
        (false, Some(_)) => "goes to",
        (false, None) => "go to",
    };
    ToolChange::from(ToolChangeFields {
        summary: escape(&format!("{what}, and {who} {names}")).into_owned(),
        accounts: holders.iter().map(|(account, _)| (*account).to_owned()).collect(),
        tool,
        fingerprint,
        before,
        after,
        is_held_back,
    })
}
