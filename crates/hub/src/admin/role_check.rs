// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Checking `except` and `when` against the tools that a server has, which the planner cannot know.

use std::sync::Arc;

use authority::{DeclaredRole, Problem, check_roles_against};
use house_model::{Kind, Service};
use hub_api::request::CheckRoles;
use hub_api::{Result, RoleWarning, RoleWarningFields};

use super::catalog::{AdminState, AdminTool};
use super::state::suppose_applied;
use crate::backend::Tool;
use crate::state::{Snapshot, preview_tools};

pub(super) fn tools() -> Vec<AdminTool> {
    vec![AdminTool::new("What in the roles would not fit the services' tools.", check).read_only()]
}

/// The warnings about a service with these tools. Paths start at the role's name.
pub(super) fn against(service: &Service, tools: &[Tool]) -> Vec<Problem> {
    let tools = tools.iter().map(|tool| (tool.spec.name(), Some(tool.spec.input_schema().json())));
    check_roles_against(&service.roles, &Vec::from_iter(tools))
}

async fn check(admin: Arc<AdminState>, request: CheckRoles) -> Result<Vec<RoleWarning>> {
    let mut state = admin.core.shared.store.state().await?.state;
    suppose_applied(&mut state, request.steps);
    let known = admin.core.snapshot()?;
    let masking = admin.core.masking(&known);
    let mut warnings = Vec::new();
    for service in state.services.values() {
        for problem in of_planned(service, &known).await {
            let problem = problem.under(["services", &service.slug, "roles"]);
            warnings.push(RoleWarning::from(RoleWarningFields {
                path: problem.path,
                message: masking.text(&problem.message),
                help: problem.help.map(|help| masking.text(&help)),
            }));
        }
    }
    Ok(warnings)
}

async fn of_planned(service: &Service, known: &Snapshot) -> Vec<Problem> {
    let is_narrowed = |role| matches!(role, &DeclaredRole::Narrowed(_));
    // The planner has checked a service whose tools are known from the file.
    if matches!(service.kind, Kind::Process(_) | Kind::Native(_))
        || !service.roles.values().any(is_narrowed)
    {
        return Vec::new();
    }
    let stored = known.services.get(&service.slug).map(AsRef::as_ref);
    let unchanged = stored.filter(|stored| stored.declared.kind == service.kind);
    if let Some(tools) = unchanged.and_then(|stored| stored.backend().tools()) {
        return against(service, &tools);
    }
    let Some(outlines) = preview_tools(service, stored).await else { return Vec::new() };
    let names = outlines.iter().map(|tool| (tool.name.as_str(), None));
    check_roles_against(&service.roles, &Vec::from_iter(names))
}
