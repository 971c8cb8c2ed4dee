// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Each step as a heading, with the fields that it sets beneath.

use authority::Grant;
use house_model::{Change, Kind, Service, State};
use planner::Step;
use serde_json::{Map, Value, json};

use super::fields;
use crate::output::style::{self, Styled};

/// What a line of a plan does to the thing that it names.
#[derive(Clone, Copy)]
pub(super) enum Sign {
    Add,
    Change,
    Remove,
}

impl Sign {
    pub(super) fn of(change: &Change, state: &State) -> Self {
        match change {
            Change::ServiceCreate(_) | Change::AccountCreate { .. } => Self::Add,
            Change::ServiceDelete { .. } | Change::AccountDelete { .. } => Self::Remove,
            Change::GrantSet { roles, .. } if roles.is_empty() => Self::Remove,
            Change::GrantSet { account, service, .. }
                if held(state, account, service).is_empty() =>
            {
                Self::Add
            }
            _ => Self::Change,
        }
    }

    pub(super) fn mark(self) -> Styled {
        match self {
            Self::Add => style::good('+'),
            Self::Change => style::caution('~'),
            Self::Remove => style::bad('-'),
        }
    }
}

pub(super) fn render(steps: &[Step], state: &State) -> Vec<String> {
    let mut lines = Vec::new();
    for Step { change, destructive, .. } in steps {
        let sign = Sign::of(change, state);
        let mut line = format!("  {} {}", sign.mark(), style::bold(heading(change, state)));
        if *destructive {
            line += &format!("  {}", style::bad(format!("(destructive: {})", loss(change))));
        }
        lines.push(line);
        if let Some((old, new)) = before_and_after(change, state) {
            lines.extend(fields::compare(&old, &new).iter().map(|line| format!("      {line}")));
        }
    }
    lines
}

fn heading(change: &Change, state: &State) -> String {
    match change {
        Change::ServiceCreate(service) => {
            format!("service {} ({})", service.slug, service.kind.name())
        }
        Change::ServiceUpdate { slug, .. } | Change::ServiceDelete { slug } => {
            format!("service {slug}")
        }
        Change::ServiceArchive { slug } => format!("service {slug}: archive"),
        Change::ServiceUnarchive { slug } => format!("service {slug}: unarchive"),
        Change::AccountCreate { slug, .. }
        | Change::AccountUpdate { slug, .. }
        | Change::AccountDelete { slug } => format!("account {slug}"),
        Change::GrantSet { account, service, roles } => {
            let lists = [held(state, account, service), roles].into_iter();
            let shown = lists.filter(|list| !list.is_empty()).map(|list| {
                format!("[{}]", Vec::from_iter(list.iter().map(Grant::to_string)).join(", "))
            });
            format!("grant {account} on {service}: {}", Vec::from_iter(shown).join(" -> "))
        }
        other => other.tool().to_owned(),
    }
}

/// What a destructive step loses that the file cannot bring back.
fn loss(change: &Change) -> &'static str {
    match change {
        Change::ServiceDelete { .. } => "its secrets, tokens and learned rules go with it",
        Change::AccountDelete { .. } => "its tokens and learned rules go with it",
        _ => "wipes its stored credentials",
    }
}

type Fields = Map<String, Value>;

/// The fields of what a step creates or updates. A creation shows only what is not a default.
fn before_and_after(change: &Change, state: &State) -> Option<(Fields, Fields)> {
    let created = |mut new: Fields, defaults: Fields| {
        new.retain(|key, value| defaults.get(key) != Some(value));
        (Fields::new(), new)
    };
    let account = |slug: &str, name: &str, description: &str| {
        let fields = [("slug", slug), ("name", name), ("description", description)];
        Fields::from_iter(fields.map(|(key, value)| (key.to_owned(), json!(value))))
    };
    match change {
        Change::ServiceCreate(service) => {
            let blank = Service::new(&service.slug, Kind::named(service.kind.name()).ok()?);
            Some(created(service.create_args(), blank.create_args()))
        }
        Change::ServiceUpdate { slug, fields } => {
            let old = state.services.get(slug)?;
            Some((old.create_args(), old.updated(fields).ok()?.create_args()))
        }
        Change::AccountCreate { slug, .. } => Some(created(change.args(), account(slug, slug, ""))),
        Change::AccountUpdate { slug, .. } => {
            let old = state.accounts.get(slug)?;
            let old = account(slug, &old.name, &old.description);
            Some((old.clone(), old.into_iter().chain(change.args()).collect()))
        }
        _ => None,
    }
}

fn held<'a>(state: &'a State, account: &str, service: &str) -> &'a [Grant] {
    state.accounts.get(account).map_or(&[], |account| account.grants_on(service))
}
