// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Everything that is declared, and what a change does to it.

use std::collections::{BTreeMap, BTreeSet};

use authority::{Grant, Problem, check_account_slug, check_grants, check_service_slug};

use crate::{Account, Change, Service};

/// Every service and account, each under its slug.
///
/// With serde it is `{services, accounts}`, the two lists of the admin tools. No owner
/// declares a built-in service, so reading skips it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    /// The services.
    pub services: BTreeMap<String, Service>,
    /// The accounts.
    pub accounts: BTreeMap<String, Account>,
}

/// What a change touched, so that a store can write just that.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Effect {
    /// The service that was added, changed or removed.
    pub service: Option<String>,
    /// The accounts that were added, changed or removed, their grants included.
    pub accounts: Vec<String>,
    /// Whether the service's stored credentials must go.
    pub wipes_credentials: bool,
}

impl State {
    /// Whether nothing is declared.
    pub fn is_empty(&self) -> bool {
        self.services.is_empty() && self.accounts.is_empty()
    }

    /// Makes the change, or changes nothing and returns the errors that refuse it.
    ///
    /// An update may drop a role that is still granted, since a plan sets grants last. Such a grant
    /// covers nothing.
    pub fn apply(&mut self, change: &Change) -> Result<Effect, Vec<Problem>> {
        match change {
            Change::ServiceCreate(service) => {
                if self.services.contains_key(&service.slug) {
                    return Err(exists("service", &service.slug));
                }
                self.put_service(Service { archived: false, ..Service::clone(service) })
            }
            Change::ServiceUpdate { slug, fields } => {
                let current = find(&mut self.services, "service", slug)?;
                let updated = current.updated(fields).map_err(|problem| vec![problem])?;
                let wipes_credentials = updated.wipes_credentials_of(current);
                Ok(Effect { wipes_credentials, ..self.put_service(updated)? })
            }
            Change::ServiceArchive { slug } | Change::ServiceUnarchive { slug } => {
                let archived = matches!(change, Change::ServiceArchive { .. });
                find(&mut self.services, "service", slug)?.archived = archived;
                Ok(Effect::on_service(slug))
            }
            Change::ServiceDelete { slug } => {
                find(&mut self.services, "service", slug)?;
                self.services.remove(slug);
                let holders = self.accounts.values_mut().filter_map(|account| {
                    account.grants.remove(slug).map(|_| account.slug.clone())
                });
                let accounts = holders.collect();
                Ok(Effect { accounts, wipes_credentials: true, ..Effect::on_service(slug) })
            }
            Change::AccountCreate { slug, name, description } => {
                check_account_slug(slug).map_err(|problem| vec![problem])?;
                if self.accounts.contains_key(slug) {
                    return Err(exists("account", slug));
                }
                let (name, description) = (name.clone(), description.clone());
                self.accounts
                    .insert(slug.clone(), Account { name, description, ..Account::new(slug) });
                Ok(Effect::on_account(slug))
            }
            Change::AccountUpdate { slug, name, description } => {
                let account = find(&mut self.accounts, "account", slug)?;
                if let Some(name) = name {
                    account.name.clone_from(name);
                }
                if let Some(description) = description {
                    account.description.clone_from(description);
                }
                Ok(Effect::on_account(slug))
            }
            Change::AccountDelete { slug } => {
                find(&mut self.accounts, "account", slug)?;
                self.accounts.remove(slug);
                Ok(Effect::on_account(slug))
            }
            Change::GrantSet { account, service, roles } => {
                self.set_grants(account, service, roles)
            }
        }
    }

    fn put_service(&mut self, service: Service) -> Result<Effect, Vec<Problem>> {
        refuse_errors(service.check())?;
        let effect = Effect::on_service(&service.slug);
        self.services.insert(service.slug.clone(), service);
        Ok(effect)
    }

    fn set_grants(
        &mut self,
        account: &str,
        service: &str,
        roles: &[Grant],
    ) -> Result<Effect, Vec<Problem>> {
        check_service_slug(service).map_err(|problem| vec![problem])?;
        let declared = find(&mut self.services, "service", service)?.declared_roles();
        let problems = check_grants(service, roles, declared);
        refuse_errors(problems.into_iter().map(|problem| problem.under(["roles"])))?;

        let grants = &mut find(&mut self.accounts, "account", account)?.grants;
        if roles.is_empty() {
            grants.remove(service);
        } else {
            let mut seen = BTreeSet::new();
            let distinct = roles.iter().filter(|grant| seen.insert(*grant));
            grants.insert(service.to_owned(), distinct.cloned().collect());
        }
        Ok(Effect::on_account(account))
    }
}

impl Effect {
    fn on_service(slug: &str) -> Self {
        Self { service: Some(slug.to_owned()), ..Self::default() }
    }

    fn on_account(slug: &str) -> Self {
        Self { accounts: vec![slug.to_owned()], ..Self::default() }
    }
}

fn find<'a, T>(
    all: &'a mut BTreeMap<String, T>,
    noun: &str,
    slug: &str,
) -> Result<&'a mut T, Vec<Problem>> {
    all.get_mut(slug).ok_or_else(|| vec![Problem::error(format!("no {noun} named `{slug}`"))])
}

fn exists(noun: &str, slug: &str) -> Vec<Problem> {
    vec![Problem::error(format!("the {noun} `{slug}` exists already"))]
}

fn refuse_errors(problems: impl IntoIterator<Item = Problem>) -> Result<(), Vec<Problem>> {
    let errors: Vec<_> = problems.into_iter().filter(Problem::is_error).collect();
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}
