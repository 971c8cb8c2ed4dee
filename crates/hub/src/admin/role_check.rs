// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Checking roles against the tools that a server has, which the planner cannot know.

use std::collections::BTreeMap;
use std::sync::Arc;

use authority::{DeclaredRole, Problem, check_roles_against};
use futures_util::future::join_all;
use house_model::{Kind, Service, State};
use hub_api::request::CheckRoles;
use hub_api::{Result, RoleWarning};
use serde_json::Value;

use super::catalog::{AdminState, AdminTool};
use super::house_check;
use super::state::suppose_applied;
use crate::backend::{Outline, Tool};
use crate::state::{Snapshot, preview_tools};

pub(super) fn tools() -> Vec<AdminTool> {
    vec![AdminTool::new("What in the roles would not fit the services' tools.", check).read_only()]
}

/// The warnings about a service with these tools. Paths start at the service's keys.
pub(super) fn against(service: &Service, tools: &[Tool]) -> Vec<Problem> {
    let tools = tools.iter().map(|tool| (&*tool.outline, Some(tool.spec.input_schema().json())));
    warnings(service, &Vec::from_iter(tools))
}

fn warnings(service: &Service, tools: &[(&Outline, Option<&Value>)]) -> Vec<Problem> {
    let named = Vec::from_iter(tools.iter().map(|(tool, schema)| (tool.name.as_str(), *schema)));
    let problems = check_roles_against(&service.roles, &named).into_iter();
    let mut problems = problems.map(|problem| problem.under(["roles"])).collect();
    house_check::add_warnings(&mut problems, service, tools);
    problems
}

async fn check(admin: Arc<AdminState>, request: CheckRoles) -> Result<Vec<RoleWarning>> {
    let mut state = admin.core.shared.store.state().await?.state;
    suppose_applied(&mut state, request.steps);
    let known = admin.core.snapshot()?;
    let masking = admin.core.masking(&known);
    let services = state.services.values().filter(|service| is_worth_checking(service, &state));
    let checked =
        join_all(services.map(async |service| (service, of_planned(service, &known).await)));
    let (mut problems, mut houses) = (Vec::new(), BTreeMap::new());
    for (service, checked) in checked.await {
        let Some((found, outlines)) = checked else { continue };
        // The planner has said what the file alone shows.
        let said = service.check();
        let found = found.into_iter().filter(|problem| !said.contains(problem));
        problems.extend(found.map(|problem| problem.under([&service.slug])));
        houses.insert(service.slug.as_str(), outlines);
    }
    problems.extend(house_check::bypasses(&state, &houses));
    let warning = |problem: Problem| {
        let Problem { path, message, help, .. } = problem.under(["services"]);
        let (message, help) = (masking.text(&message), help.map(|help| masking.text(&help)));
        RoleWarning { path, message, help }
    };
    Ok(problems.into_iter().map(warning).collect())
}

fn is_worth_checking(service: &Service, state: &State) -> bool {
    match service.kind {
        // The planner has checked a service whose tools are known from the file.
        Kind::Process(_) | Kind::Native(_) => false,
        Kind::House(_) => house_check::is_worth_checking(service, state),
        _ => service.roles.values().any(|role| matches!(role, DeclaredRole::Narrowed(_))),
    }
}

/// The warnings about a service, and its tools. `None` if those are not known.
async fn of_planned(service: &Service, known: &Snapshot) -> Option<(Vec<Problem>, Vec<Outline>)> {
    let stored = known.services.get(&service.slug).map(AsRef::as_ref);
    let unchanged = stored.filter(|stored| stored.declared.kind == service.kind);
    if let Some(tools) = unchanged.and_then(|stored| stored.backend().tools()) {
        let outlines = tools.iter().map(|tool| Outline::clone(&tool.outline)).collect();
        return Some((against(service, &tools), outlines));
    }
    let outlines = preview_tools(service, stored).await?;
    let tools = Vec::from_iter(outlines.iter().map(|tool| (tool, None)));
    Some((warnings(service, &tools), outlines))
}
