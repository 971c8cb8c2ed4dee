// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! How the services are doing, and restarting one.

use std::sync::Arc;

use hub_api::request::{GetStatus, Restart};
use hub_api::{Restarted, Result, ServiceStatus, ServiceStatusFields};

use super::catalog::{AdminState, AdminTool};
use super::{role_check, tool_changes};
use crate::call::Core;
use crate::state::{Service, ServiceHealth, Snapshot};

pub(super) fn tools() -> Vec<AdminTool> {
    vec![
        AdminTool::new("Each service: up or down, why, and its tools.", status).read_only(),
        AdminTool::new("Restarts one service, in every running process.", restart),
    ]
}

async fn status(admin: Arc<AdminState>, _: GetStatus) -> Result<Vec<ServiceStatus>> {
    let (core, snapshot) = (&admin.core, admin.core.snapshot()?);
    let mut statuses = Vec::new();
    for health in core.state.health(&snapshot, admin.start_wait).await {
        statuses.push(describe(core, &snapshot, health).await?);
    }
    Ok(statuses)
}

async fn restart(admin: Arc<AdminState>, request: Restart) -> Result<Restarted> {
    let (core, service) = (&admin.core, request.service.clone());
    core.snapshot()?.require_known_service(&service)?;
    core.shared.store.restart(request).await?;
    // This process follows at once, and the others when they next look at the epoch.
    core.snapshot()?;
    Ok(Restarted { service, processes: core.state.presence.count() })
}

async fn describe(
    core: &Core,
    snapshot: &Snapshot,
    health: ServiceHealth,
) -> Result<ServiceStatus> {
    let (service, masking) = (&health.service, core.masking(snapshot));
    let backend = service.backend();
    let mut notes = Vec::from_iter(backend.elsewhere().filter(|_| !service.declared.archived));
    notes.extend(health.notes);
    if service.is_native() && snapshot.holders(service.slug()).next().is_none() {
        notes.push("no account holds a grant on it, so no hook can use it".to_owned());
    }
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
        broken_tools: health.broken_tools,
        last_hook: backend.last_hook().await?,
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
