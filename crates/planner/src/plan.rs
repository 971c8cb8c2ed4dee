// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! From what is stored to what the file declares.

use std::collections::{BTreeMap, BTreeSet};

use authority::Problem;
use house_model::{Account, Change, Service, State};
use serde::Serialize;

use crate::diagnostic::Finding;
use crate::locate::locate;
use crate::review::Review;
use crate::{Config, Diagnostic, Step};

/// The steps that make a state match a file, and what is wrong with that file.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Plan {
    /// In the order in which they must run.
    pub steps: Vec<Step>,
    /// What works, though probably not as meant, in the order of the file.
    pub warnings: Vec<Diagnostic>,
    /// In the order of the file. A plan with any must not be applied: what they refuse has no step.
    pub errors: Vec<Diagnostic>,
}

/// Plans the way from `current` to `config`.
///
/// Deletions come first, then creations, then updates, then grants, each in the order of the slugs.
/// When the plan has no errors, [`State::apply`] accepts every step, and the next plan has none.
pub fn plan(config: &Config, current: &State) -> Plan {
    let desired = &config.desired;
    let review = Review::new(desired, current);
    let services = || {
        let accepted = desired.services.values().filter(|s| review.accepts_service(&s.slug));
        accepted.map(|service| (service, current.services.get(&service.slug)))
    };
    let accounts = || {
        let accepted = desired.accounts.values().filter(|a| review.accepts_account(&a.slug));
        accepted.map(|account| (account, current.accounts.get(&account.slug)))
    };

    let changes = (omitted(&current.services, &desired.services).map(delete_service))
        .chain(omitted(&current.accounts, &desired.accounts).map(delete_account))
        .chain(services().filter(|(_, stored)| stored.is_none()).map(|(s, _)| create_service(s)))
        .chain(accounts().filter(|(_, stored)| stored.is_none()).map(|(a, _)| create_account(a)));
    let mut steps: Vec<_> = changes.map(Step::new).collect();
    for (service, stored) in services() {
        steps.extend(stored.and_then(|stored| update_service(service, stored)));
        steps.extend(archive(service, stored).map(Step::new));
    }
    steps.extend(accounts().filter_map(|(a, stored)| update_account(a, stored?)).map(Step::new));
    for (account, stored) in accounts() {
        steps.extend(set_grants(account, stored, &review).map(Step::new));
    }

    let (errors, warnings) =
        review.problems.into_iter().chain(empty_shells(config)).partition(Problem::is_error);
    Plan {
        steps,
        warnings: placed(warnings, config).map(|f| f.into_warning(&config.source)).collect(),
        errors: placed(errors, config).map(|f| f.into_error(&config.source)).collect(),
    }
}

fn omitted<'a, T>(
    stored: &'a BTreeMap<String, T>,
    declared: &'a BTreeMap<String, T>,
) -> impl Iterator<Item = String> {
    stored.keys().filter(|slug| !declared.contains_key(*slug)).cloned()
}

fn delete_service(slug: String) -> Change {
    Change::ServiceDelete { slug }
}

fn delete_account(slug: String) -> Change {
    Change::AccountDelete { slug }
}

fn create_service(service: &Service) -> Change {
    let mut service = Box::new(service.clone());
    service.archived = false;
    Change::ServiceCreate(service)
}

fn create_account(account: &Account) -> Change {
    Change::AccountCreate {
        slug: account.slug.clone(),
        name: account.name.clone(),
        description: account.description.clone(),
    }
}

fn update_service(service: &Service, stored: &Service) -> Option<Step> {
    let fields = Some(service.update_args(stored)).filter(|fields| !fields.is_empty())?;
    let step = Step::new(Change::ServiceUpdate { slug: service.slug.clone(), fields });
    Some(if service.wipes_credentials_of(stored) { step.wiping_credentials() } else { step })
}

fn archive(service: &Service, stored: Option<&Service>) -> Option<Change> {
    match (stored.is_some_and(|stored| stored.archived), service.archived) {
        (false, true) => Some(Change::ServiceArchive { slug: service.slug.clone() }),
        (true, false) => Some(Change::ServiceUnarchive { slug: service.slug.clone() }),
        _ => None,
    }
}

fn update_account(account: &Account, stored: &Account) -> Option<Change> {
    let name = (account.name != stored.name).then(|| account.name.clone());
    let description =
        (account.description != stored.description).then(|| account.description.clone());
    (name.is_some() || description.is_some()).then(|| Change::AccountUpdate {
        slug: account.slug.clone(),
        name,
        description,
    })
}

fn set_grants<'a>(
    account: &'a Account,
    stored: Option<&'a Account>,
    review: &'a Review<'_>,
) -> impl Iterator<Item = Change> {
    let held = stored.into_iter().flat_map(|stored| stored.grants.keys());
    let dropped = held.filter(|service| !account.grants.contains_key(*service));
    let services = account.grants.keys().chain(dropped);
    services.filter(|service| review.accepts_grants(&account.slug, service)).filter_map(
        move |service| {
            let mut wanted = BTreeSet::new();
            let roles: Vec<_> =
                account.grants_on(service).iter().filter(|grant| wanted.insert(*grant)).collect();
            let held = stored.into_iter().flat_map(|stored| stored.grants_on(service)).collect();
            (wanted != held).then(|| Change::GrantSet {
                account: account.slug.clone(),
                service: service.clone(),
                roles: roles.into_iter().cloned().collect(),
            })
        },
    )
}

/// An empty `shell:` is the default, no shell, but reads as if it asked for one.
fn empty_shells(config: &Config) -> impl Iterator<Item = Problem> {
    let is_empty = |slug: &&String| {
        let shell = || config.root.entry("services")?.node.entry(slug)?.node.entry("shell");
        shell().is_some_and(|shell| shell.node.is_null())
    };
    config.desired.services.keys().filter(is_empty).map(|slug| {
        Problem::warning("`shell` has nothing under it, so it adds no tool")
            .help("write `shell: {}` for a `run` tool that asks about every line")
            .at(["services", slug, "shell"])
    })
}

fn placed(problems: Vec<Problem>, config: &Config) -> impl Iterator<Item = Finding> {
    let mut findings: Vec<_> = problems.iter().map(|p| locate(p, &config.root)).collect();
    findings.sort_by_key(|finding| finding.span);
    findings.into_iter()
}
