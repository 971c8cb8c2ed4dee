// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Checking the lists of a house against its entities, and houses against each other.

use std::collections::{BTreeMap, BTreeSet};

use authority::{Grant, Mode, Problem, Risk, Roles, check_tool_names};
use house_model::{Kind, Service, State};
use house_tools::{HouseSettings, check_house_roles, picks_by_place};
use serde_json::Value;
use url::Url;

use crate::backend::{Asks, Outline, first_few};
use crate::backends::home_assistant::is_read;
use crate::call::Item;
use crate::state::narrowed_outlines;

/// Whether there is anything to check, which takes a connection to the house.
pub(super) fn is_worth_checking(service: &Service, state: &State) -> bool {
    let Kind::House(settings) = &service.kind else { return false };
    let has_twin = state.services.values().any(|other| is_twin(service, other));
    let has_lists = !settings.critical.is_empty() || picks_by_place(&settings.entities);
    !service.archived && (has_twin || has_lists || !service.roles.is_empty())
}

/// Adds a house's warnings to those of its narrowed roles. Paths start at the service's keys.
pub(super) fn add_warnings(
    problems: &mut Vec<Problem>,
    service: &Service,
    tools: &[(&Outline, Option<&Value>)],
) {
    let Kind::House(HouseSettings { entities, critical, .. }) = &service.kind else { return };
    let under = |found: Vec<Problem>, keys: &[&str]| {
        Vec::from_iter(found.into_iter().map(|it| it.under(keys)))
    };
    let names = Vec::from_iter(tools.iter().map(|(tool, _)| (tool.name.as_str(), None)));
    problems.extend(under(check_tool_names(&service.roles, &names), &["roles"]));
    // The file alone shows these, and they say it better.
    let plain = under(check_house_roles(&service.roles), &["roles"]);
    problems.retain(|problem| plain.iter().all(|it| it.path != problem.path));
    problems.extend(plain);
    for problem in under(check_conditions(service, tools), &["roles"]) {
        // A schema that requires `entity_id` has shown the same.
        if !problems.contains(&problem) {
            problems.push(problem);
        }
    }

    let blueprint = tools.first().and_then(|(tool, _)| tool.house.as_ref()?.blueprint.as_ref());
    let Some(house) = blueprint else { return };
    problems.extend(under(house.check_places(entities, false), &["entities"]));
    problems.extend(under(house.check_places(critical, true), &["critical"]));
    problems.extend(under(house.check_matches(critical), &["critical"]));
    for (name, role) in &service.roles {
        let list = role.entities().unwrap_or_default();
        for found in [house.check_places(list, false), house.check_matches(list)] {
            problems.extend(under(found, &["roles", name, "entities"]));
        }
    }
}

/// `when` sees an action as one call for each entity, with `entity_id` and without `area`, whatever its
/// schema allows. Paths start at the role's name.
fn check_conditions(service: &Service, tools: &[(&Outline, Option<&Value>)]) -> Vec<Problem> {
    let roles = Roles::new(&service.roles).unwrap_or_default();
    let mut problems = Vec::new();
    for (name, role) in &service.roles {
        let Some(when) = role.when() else { continue };
        let grants = [Grant { role: name.clone(), mode: Mode::Allow }];
        let mut actions = tools.iter().map(|(tool, _)| *tool).filter(|tool| {
            !is_read(&tool.name) && Item::tool(&grants, &roles, tool).mode().is_some()
        });
        if when.get("area").is_some_and(Value::is_object) && actions.next().is_some() {
            let problem =
                Problem::warning("`when` sees each entity of an action, and never its `area`");
            let help = "write `entities: [\"area:NAME\"]` beside the role's `tools`";
            problems.push(problem.help(help).at([name, "when", "area"]));
        } else if !when.contains_key("entity_id") && !when.contains_key("*") {
            for Outline { name: tool, .. } in actions {
                let message = format!(
                    "no call of `{tool}` is covered: it needs `entity_id`, which is not named"
                );
                let help = "add a test for it, or else `entity_id: any`";
                problems.push(Problem::warning(message).help(help).at([name, "when"]));
            }
        }
    }
    problems
}

/// Warns where one service lets an account do unasked what another, on the same house, makes it ask for.
/// `houses` has the tools of each, by slug. Paths start at the slug.
pub(super) fn bypasses(state: &State, houses: &BTreeMap<&str, Vec<Outline>>) -> Vec<Problem> {
    let houses =
        houses.iter().filter_map(|(slug, tools)| Some((state.services.get(*slug)?, tools)));
    let mut problems = Vec::new();
    for (loose, loose_tools) in houses.clone() {
        for (strict, strict_tools) in houses.clone().filter(|(other, _)| is_twin(loose, other)) {
            let listed = listed_as_critical(strict, strict_tools);
            let (mut accounts, mut entities) = (BTreeSet::new(), BTreeSet::new());
            for account in state.accounts.keys() {
                let asked = actions(state, account, strict, strict_tools);
                for (action, mode) in actions(state, account, loose, loose_tools) {
                    let asks =
                        listed.contains(&action.1) || asked.get(&action) == Some(&Mode::Approval);
                    if mode == Mode::Allow && asks {
                        accounts.insert(account);
                        entities.insert(action.1);
                    }
                }
            }
            if let Some(first) = entities.first() {
                let (accounts, ids) =
                    (first_few(&Vec::from_iter(accounts)), first_few(&Vec::from_iter(&entities)));
                let message = format!(
                    "`{}` lets {accounts} work {ids} unasked, which `{}` makes ask",
                    loose.slug, strict.slug
                );
                let help =
                    format!("add `critical: [{first}]` here, or `\"!{first}\"` to `entities`");
                problems.push(Problem::warning(message).help(help).at([&loose.slug, "entities"]));
            }
        }
    }
    problems
}

/// How an account holds each action, by tool and entity.
fn actions(
    state: &State,
    account: &str,
    service: &Service,
    tools: &[Outline],
) -> BTreeMap<(String, String), Mode> {
    let grants = state.accounts.get(account).map_or(&[][..], |it| it.grants_on(&service.slug));
    let roles = Roles::new(&service.roles).unwrap_or_default();
    let mut modes = BTreeMap::new();
    for tool in narrowed_outlines(tools, grants, &roles).iter().filter(|it| it.risk != Risk::Read) {
        let Some(mode) = Item::tool(grants, &roles, tool).mode() else { continue };
        for (id, on) in tool.house.iter().flat_map(|house| &house.entities) {
            let mode = if on.asks == Asks::Always { Mode::Approval } else { mode };
            modes.insert((tool.name.clone(), id.clone()), mode);
        }
    }
    modes
}

fn listed_as_critical(service: &Service, tools: &[Outline]) -> BTreeSet<String> {
    match (&service.kind, tools.first().and_then(|tool| tool.house.as_ref()?.blueprint.as_ref())) {
        (Kind::House(settings), Some(house)) => house.selected(&settings.critical),
        _ => BTreeSet::new(),
    }
}

/// Whether they are two services on one house, going by their addresses.
fn is_twin(a: &Service, b: &Service) -> bool {
    let origin = |service: &Service| match &service.kind {
        Kind::House(settings) if !service.archived => {
            Some(Url::parse(&settings.url).ok()?.origin())
        }
        _ => None,
    };
    a.slug != b.slug && origin(a).is_some() && origin(a) == origin(b)
}
