// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! How the services are doing.

use std::sync::Arc;

use futures_util::future::join_all;
use hub_api::request::GetStatus;
use hub_api::{Result, ServiceStatus, ServiceStatusFields};

use super::catalog::{AdminState, AdminTool};
use super::{role_check, tool_changes};
use crate::call::Core;
use crate::state::{Service, ServiceHealth, Snapshot};

pub(super) fn tools() -> Vec<AdminTool> {
    vec![AdminTool::new("Each service: up or down, why, and its tools.", status).read_only()]
}

async fn status(admin: Arc<AdminState>, _: GetStatus) -> Result<Vec<ServiceStatus>> {
    let (core, snapshot) = (&admin.core, admin.core.snapshot()?);
    let services = snapshot.services.values();
    join_all(services.map(|service| service.wait_until_started(admin.start_wait))).await;
    let mut statuses = Vec::new();
    for health in core.state.health(&snapshot).await {
        statuses.push(describe(core, &snapshot, health).await?);
    }
    Ok(statuses)
}

async fn describe(
    core: &Core,
    snapshot: &Snapshot,
    health: ServiceHealth,
) -> Result<ServiceStatus> {
    let (service, masking) = (&health.service, core.masking(snapshot));
    let backend = service.backend();
    let mut notes = Vec::from_iter(backend.elsewhere().filter(|_| !service.declared.archived));
    notes.extend(tool_changes::notes(core, snapshot, service).await?);
    notes.extend(backend.notes());
    notes.extend(notes_on_settings(service));
    Ok(ServiceStatus::from(ServiceStatusFields {
        service: service.slug().to_string(),
        kind: service.declared.kind.name().to_owned(),
        status: health.status,
        reason: health.reason.map(|reason| masking.text(&reason)),
        starting: health.is_starting,
        tools: backend.tools().map(|tools| tools.len()),
        notes: notes.iter().map(|note| masking.text(note)).collect(),
    }))
}

/// Roles that do not fit its tools, and settings that a stored secret overrides.
fn notes_on_settings(service: &Service) -> Vec<String> {
    let tools = service.backend().tools();
    let of_roles = tools.iter().flat_map(|tools| role_check::against(&service.declared, tools));
    let stored = Vec::from_iter(service.credentials().unwrap_or_default().0.into_keys());
    let problems = of_roles.chain(service.declared.overridden_by(&stored));
    problems
        .map(|problem| match &problem.help {
            Some(help) => format!("{problem}; {help}"),
            None => problem.to_string(),
        })
        .collect()
}
