// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Reading and changing services, accounts and grants.

use std::collections::BTreeSet;
use std::sync::Arc;

use authority::{MASKED, Mask};
use house_model::{Change, State};
use house_tools::env;
use hub_api::request::{
    Accounts, Apply, GetState, ListAccounts, ListServices, PreviewAccess, Services, Step,
};
use hub_api::{Applied, AppliedFields, StoredState, StoredStateFields};
use mcp_catalog::Object;
use serde_json::{Value, json};

use super::catalog::AdminTool;
use super::change_record;
use crate::hub::Core;
use crate::store::Db;
use crate::{AccessChange, Error, Result, access, proposals, secrets};

pub(super) fn tools() -> Vec<AdminTool> {
    let step = |tool: &'static str, keys: &'static [&str], description| {
        let run = move |core, args| run(core, vec![Step { tool: tool.to_owned(), args }], None);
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

async fn state(core: Arc<Core>, _: GetState) -> Result<StoredState> {
    let read = |db: &Db<'_>| {
        Ok(StoredState::from(StoredStateFields { state: db.state()?, revision: db.revision()? }))
    };
    core.shared.store.scan(read).await
}

async fn services(core: Arc<Core>, _: ListServices) -> Result<Services> {
    Ok(Services { services: list_in_state(core, "services").await? })
}

async fn accounts(core: Arc<Core>, _: ListAccounts) -> Result<Accounts> {
    Ok(Accounts { accounts: list_in_state(core, "accounts").await? })
}

async fn list_in_state(core: Arc<Core>, key: &str) -> Result<Vec<Value>> {
    let mut whole = Value::from(state(core, GetState {}).await?);
    Ok(whole.get_mut(key).and_then(Value::as_array_mut).map(std::mem::take).unwrap_or_default())
}

async fn apply(core: Arc<Core>, Apply { steps, revision }: Apply) -> Result<Applied> {
    run(core, steps, Some(revision)).await
}

async fn preview(
    core: Arc<Core>,
    PreviewAccess { steps }: PreviewAccess,
) -> Result<Vec<AccessChange>> {
    let steps: Vec<_> = steps.into_iter().filter_map(|step| parse_step(step).ok()).collect();
    let before = core.shared.store.scan(|db| db.state()).await?;
    let known = core.snapshot()?;
    Ok(access::compare(&before, &steps, &known).await)
}

async fn run(core: Arc<Core>, steps: Vec<Step>, revision: Option<i64>) -> Result<Applied> {
    let count = steps.len();
    let refuse = move |index: usize, problem: String| {
        Error::Refused(if count > 1 { format!("step {}: {problem}", index + 1) } else { problem })
    };
    let parse =
        |(index, step): (usize, Step)| parse_step(step).map_err(|problem| refuse(index, problem));
    let changes: Vec<Change> = steps.into_iter().enumerate().map(parse).collect::<Result<_>>()?;
    let mut masking = core.masking(&*core.snapshot()?);

    let work = move |db: &Db<'_>| {
        let current = db.revision()?;
        if revision.is_some_and(|planned| planned != current) {
            return Err(Error::Stale);
        }
        let mut state = db.state()?;
        // Written last, since a plan may set thousands of one account's grants.
        let mut accounts = BTreeSet::new();
        for (index, change) in changes.iter().enumerate() {
            let touched = write(db, &mut state, change)?;
            accounts.extend(touched.map_err(|problem| refuse(index, problem))?);
            let shown = masking.arguments(&without_literals(change.args()), &Mask::default());
            db.insert_record(&change_record(change.tool(), masking.bounded(&shown)))?;
        }
        for account in accounts.iter().filter_map(|slug| state.accounts.get(slug)) {
            db.put_account(account)?;
        }
        let revision = if count == 0 { current } else { db.advance_revision()? };
        Ok(Applied::from(AppliedFields { steps: count, revision }))
    };
    let store = &core.shared.store;
    if count == 0 { store.scan(work).await } else { store.change(work).await }
}

/// Makes one change, and returns the accounts that are left to write, or why it is refused.
fn write(db: &Db<'_>, state: &mut State, change: &Change) -> Result<Result<Vec<String>, String>> {
    let effect = match state.apply(change) {
        Ok(effect) => effect,
        Err(problems) => {
            let problems: Vec<_> = problems.iter().map(ToString::to_string).collect();
            return Ok(Err(format!("`{}`: {}", change.tool(), problems.join("; "))));
        }
    };
    if let Some(slug) = &effect.service {
        match state.services.get(slug) {
            Some(service) => {
                db.put_service(service)?;
                proposals::drop_met(db, service)?;
            }
            None => db.delete_service(slug)?,
        }
        db.void_approvals(slug)?;
        if effect.wipes_credentials {
            db.delete_secrets(slug)?;
        }
    }
    match change {
        Change::ServiceCreate(service) => secrets::adopt_early(db, service)?,
        Change::AccountDelete { slug } => db.delete_account(slug)?,
        _ => {}
    }
    Ok(Ok(effect.accounts))
}

/// Hides the places where people write credentials though they should not. The audit trail
/// outlives the settings, and is shown more widely.
fn without_literals(mut args: Object) -> Object {
    let variables = args.get_mut("env").and_then(Value::as_object_mut);
    for value in variables.into_iter().flat_map(Object::values_mut) {
        if !value.as_str().is_some_and(env::is_reference) {
            *value = MASKED.into();
        }
    }
    for key in ["endpoint", "url"] {
        if let Some(Value::String(url)) = args.get_mut(key)
            && let Some((place, _)) = url.split_once('?')
        {
            *url = format!("{place}?{MASKED}");
        }
    }
    args
}

fn parse_step(step: Step) -> Result<Change, String> {
    Change::from_call(&step.tool, &step.args.into()).map_err(|problem| problem.to_string())
}
