// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Reading and changing services, accounts and grants.

use std::sync::Arc;

use authority::{MASKED, Mask};
use house_model::{Change, State, hide_secrets};
use hub_api::request::{
    Accounts, Apply, GetState, ListAccounts, ListServices, PreviewAccess, Services, Step,
};
use hub_api::{AccessChange, Applied, Error, Result, StoredState};
use hub_store::RecordedChange;
use mcp_catalog::Object;
use serde_json::{Value, json};

use super::access;
use super::catalog::{AdminState, AdminTool};

pub(super) fn tools() -> Vec<AdminTool> {
    let step = |tool: &'static str, keys: &'static [&str], description| {
        let run = move |admin, args| run(admin, vec![Step { tool: tool.to_owned(), args }], None);
        AdminTool::untyped(tool, description, move || step_schema(keys), run)
    };
    vec![
        AdminTool::new("Services, accounts and their revision.", state).read_only(),
        AdminTool::new("Every service.", services).read_only(),
        AdminTool::new("Every account, with its grants.", accounts).read_only(),
        AdminTool::new("Runs the steps of a plan: all of them, or none.", apply),
        AdminTool::new("What the steps would let each account do.", preview).read_only(),
        step("service_create", &["slug"], "Adds a service. Takes the keys of the config file."),
        step("service_update", &["slug"], "Changes a service's keys; null restores a default."),
        step("service_archive", &["slug"], "Refuses a service's calls, keeping its grants."),
        step("service_unarchive", &["slug"], "Takes a service's calls again."),
        step("service_delete", &["slug"], "Removes a service, its grants and its credentials."),
        step("account_create", &["slug"], "Adds an account, with a `name` and a `description`."),
        step("account_update", &["slug"], "Changes an account's `name` or `description`."),
        step("account_delete", &["slug"], "Removes an account and its tokens."),
        step("grant_set", &["account", "service", "roles"], "Replaces what an account holds."),
    ]
}

/// Names the required keys alone. `Change::from_call` checks the rest, as it does for the planner.
fn step_schema(required: &[&str]) -> Value {
    let property = |&key: &&str| match key {
        "roles" => (key.to_owned(), json!({"type": "array", "items": {"type": "string"}})),
        _ => (key.to_owned(), json!({"type": "string"})),
    };
    let properties: Object = required.iter().map(property).collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": true})
}

async fn state(admin: Arc<AdminState>, _: GetState) -> Result<StoredState> {
    admin.core.shared.store.state().await
}

async fn services(admin: Arc<AdminState>, _: ListServices) -> Result<Services> {
    Ok(Services { services: list_in_state(admin, "services").await? })
}

async fn accounts(admin: Arc<AdminState>, _: ListAccounts) -> Result<Accounts> {
    Ok(Accounts { accounts: list_in_state(admin, "accounts").await? })
}

async fn list_in_state(admin: Arc<AdminState>, key: &str) -> Result<Vec<Value>> {
    let mut whole = Value::from(state(admin, GetState {}).await?);
    Ok(whole.get_mut(key).and_then(Value::as_array_mut).map(std::mem::take).unwrap_or_default())
}

async fn apply(admin: Arc<AdminState>, Apply { steps, revision }: Apply) -> Result<Applied> {
    run(admin, steps, Some(revision)).await
}

async fn preview(
    admin: Arc<AdminState>,
    PreviewAccess { steps }: PreviewAccess,
) -> Result<Vec<AccessChange>> {
    let steps: Vec<_> = steps.into_iter().filter_map(|step| parse_step(step).ok()).collect();
    let before = admin.core.shared.store.state().await?.state;
    let known = admin.core.snapshot()?;
    let rules = admin.core.shared.store.rules().await?;
    let listings = admin.core.shared.store.listings()?;
    Ok(access::compare(&before, &steps, &known, &rules, &listings).await)
}

async fn run(admin: Arc<AdminState>, steps: Vec<Step>, revision: Option<i64>) -> Result<Applied> {
    let count = steps.len();
    let mut masking = admin.core.masking(&*admin.core.snapshot()?);
    let mut changes = Vec::new();
    for (index, step) in steps.into_iter().enumerate() {
        let change = parse_step(step).map_err(|problem| Error::in_step(index, count, problem))?;
        let shown = masking.arguments(&hide_secrets(&change.args(), MASKED), &Mask::default());
        changes.push(RecordedChange { change, shown: masking.bounded(&shown.arguments) });
    }
    admin.core.shared.store.apply(changes, revision).await
}

/// Changes `state` as the steps would. One that would fail is an error of the plan already, and is
/// skipped.
pub(super) fn suppose_applied(state: &mut State, steps: Vec<Step>) {
    for change in steps.into_iter().filter_map(|step| parse_step(step).ok()) {
        let _ = state.apply(&change);
    }
}

fn parse_step(step: Step) -> Result<Change, String> {
    Change::from_call(&step.tool, &step.args.into()).map_err(|problem| problem.to_string())
}
