// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Who may do what now. It asks the judge, as the lists of agents do, and waits for no service.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use authority::{ALL, Family, Grant, Mode};
use hub_api::request::ListAccess;
use hub_api::{AccessOverview, Gap, GrantInfo, Health, Holdings, ItemInfo, Result, ToolInfo};
use mcp_catalog::Object;

use super::catalog::{AdminState, AdminTool};
use super::inspect::{by_capability, row};
use crate::base::Caller;
use crate::call::{granted_prompts, granted_resources, granted_templates};
use crate::state::{Service, ServiceHealth, Snapshot};

pub(super) fn tools() -> Vec<AdminTool> {
    vec![AdminTool::new("All that an account holds, or each account.", list).read_only()]
}

async fn list(
    admin: Arc<AdminState>,
    ListAccess { account }: ListAccess,
) -> Result<AccessOverview> {
    let before = admin.core.snapshot()?;
    if let Some(account) = &account {
        before.require_account(account)?;
    }
    // The gaps come first, so that a service which starts meanwhile is not shown as up and empty.
    let only = account.as_deref();
    let wanted = BTreeSet::from_iter(services_of(&before, only).map(Service::slug));
    let mut gaps = BTreeMap::new();
    for health in admin.core.state.health(&before, Duration::ZERO).await {
        let slug = health.service.slug();
        gaps.extend(
            gap(&health).filter(|_| wanted.contains(slug)).map(|it| (slug.to_string(), it)),
        );
    }
    // A server's first tools become trusted as it starts.
    let snapshot = admin.core.snapshot()?;

    let mut accounts = Vec::from_iter(snapshot.account_slugs());
    accounts.retain(|account| only.is_none_or(|only| only == *account));
    let (mut tools, mut entity_names) = (Vec::new(), BTreeMap::new());
    for service in services_of(&snapshot, only).filter(|service| !service.declared.archived) {
        if only.is_none() {
            tools.extend(tools_of(&snapshot, service, None));
        }
        let names = names_of_entities(&snapshot, service);
        if !names.is_empty() {
            entity_names.insert(service.slug().to_string(), names);
        }
    }
    Ok(AccessOverview {
        tools: by_capability(tools),
        accounts: accounts.into_iter().map(|account| holdings(&snapshot, account)).collect(),
        gaps,
        entity_names,
    })
}

/// The services on which `account` has a grant, or else all.
fn services_of<'a>(
    snapshot: &'a Snapshot,
    account: Option<&str>,
) -> impl Iterator<Item = &'a Service> + use<'a> {
    let caller = account.map(Caller::new);
    snapshot.services.values().map(AsRef::as_ref).filter(move |service: &&Service| {
        caller.as_ref().is_none_or(|caller| !snapshot.grants(caller, service.slug()).is_empty())
    })
}

fn gap(health: &ServiceHealth) -> Option<Gap> {
    let backend = health.service.backend();
    match health.status {
        Health::Archived => Some(Gap::Archived),
        _ if health.is_starting => Some(Gap::Starting),
        Health::Up => backend.elsewhere().map(|_| Gap::Elsewhere),
        _ if backend.tools().is_none() => Some(Gap::NeverUp),
        _ => Some(Gap::Down),
    }
}

fn holdings(snapshot: &Snapshot, account: &str) -> Holdings {
    let shown = |text: &str| snapshot.secrets.in_lists().mask_text(text).into_owned();
    let (mut grants, mut tools) = (Vec::new(), Vec::new());
    let (mut prompts, mut resources) = (Vec::new(), Vec::new());
    for service in services_of(snapshot, Some(account)) {
        let slug = service.slug();
        // At the service's own address, no other service's resource hides one with the same URI.
        let caller = Caller { service: Some(slug.clone()), ..Caller::new(account) };
        let held = snapshot.grants(&caller, slug);
        grants.extend(held.iter().map(|grant| GrantInfo {
            service: slug.to_string(),
            grant: grant.to_string(),
            covers: shown(&covers(service, grant)),
        }));
        if service.declared.archived {
            continue;
        }
        tools.extend(tools_of(snapshot, service, Some((account, held))));

        let item = |name: &str, fields: &Object| {
            let mut texts = ["description", "title", "name"].into_iter().filter_map(|key| {
                fields.get(key)?.as_str().filter(|text| !text.is_empty() && *text != name)
            });
            let (service, description) = (slug.to_string(), texts.next().map(shown));
            ItemInfo { service, name: shown(name), description }
        };
        for prompt in granted_prompts(snapshot, &caller) {
            prompts.push(item(prompt.name(), prompt.fields()));
        }
        for resource in granted_resources(snapshot, &caller) {
            resources.push(item(resource.uri(), resource.fields()));
        }
        for template in granted_templates(snapshot, &caller) {
            resources.push(item(template.uri_template(), template.fields()));
        }
    }
    let (account, tools) = (account.to_owned(), by_capability(tools));
    Holdings { account, grants, tools, prompts, resources }
}

/// The tools that `holder`, an account and its grants, holds on a service, or else all of them.
fn tools_of(
    snapshot: &Snapshot,
    service: &Service,
    holder: Option<(&str, &[Grant])>,
) -> Vec<ToolInfo> {
    let offer = holder.map_or_else(|| service.offer(), |(_, grants)| service.offer_under(grants));
    let tools = offer.iter().flat_map(|offer| offer.tools());
    tools.filter_map(|tool| row(snapshot, service, tool, &tool.tool.outline, holder)).collect()
}

/// Empty for any service but a house.
fn names_of_entities(snapshot: &Snapshot, service: &Service) -> BTreeMap<String, String> {
    let mut names = BTreeMap::new();
    for tool in service.offer().iter().flat_map(|offer| offer.tools()) {
        let outline = &tool.tool.outline;
        let Some(house) = outline.house.as_ref().and_then(|it| it.blueprint.as_ref()) else {
            continue;
        };
        for entity in outline.targets.iter().filter_map(|id| house.entity(id)) {
            let name = || snapshot.secrets.in_lists().mask_text(entity.name()).into_owned();
            names.entry(entity.id().to_owned()).or_insert_with(name);
        }
    }
    names
}

/// What a grant's role says: "tools `read_*`; prompts `review`".
fn covers(service: &Service, grant: &Grant) -> String {
    let kind = &service.declared.kind;
    let can_reach = |family: &Family| match family {
        Family::Tools => kind.capabilities().is_none_or(|listed| listed.contains("tools")),
        // Only a call of a tool can wait for the owner.
        _ if grant.mode == Mode::Approval => false,
        _ => service.backend().features().is_some_and(|server| server.has(family.as_str())),
    };
    let role = service.declared.roles.get(&grant.role);
    let mut parts = Vec::new();
    for family in Family::ALL.into_iter().filter(can_reach) {
        let patterns = role.map(|role| role.patterns(family)).unwrap_or_default();
        if grant.role == ALL {
            parts.push(format!("all {}", family.as_str()));
        } else if !patterns.is_empty() {
            let narrowed =
                service.roles().describe(&grant.role).filter(|_| family == Family::Tools);
            let listed = || format!("`{}`", patterns.join("`, `"));
            parts.push(format!("{} {}", family.as_str(), narrowed.unwrap_or_else(listed)));
        }
    }
    match (parts.join("; "), grant.mode) {
        _ if role.is_none() && grant.role != ALL => {
            "nothing until the service announces this role".to_owned()
        }
        (words, _) if words.is_empty() => "nothing".to_owned(),
        (words, Mode::Allow) => words,
        (words, Mode::Approval) => format!("{words}, with your approval"),
    }
}
