// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The problems of meaning in a file, and which of its declarations they refuse.

use std::collections::BTreeSet;

use authority::{
    DeclaredRoles, Grant, Problem, check_account_slug, check_grants, check_service_slug,
};
use house_model::State;

/// Each suggestion is a pass over all services, so a file with thousands of such errors gets few.
const MOST_SUGGESTIONS: usize = 20;

/// Paths start at the file's root.
pub(crate) struct Review<'a> {
    desired: &'a State,
    current: &'a State,
    pub(crate) problems: Vec<Problem>,
    refused_services: BTreeSet<&'a str>,
    refused_accounts: BTreeSet<&'a str>,
    refused_grants: BTreeSet<(&'a str, &'a str)>,
    suggestions: usize,
}

impl<'a> Review<'a> {
    pub(crate) fn new(desired: &'a State, current: &'a State) -> Self {
        let mut review = Self {
            desired,
            current,
            problems: Vec::new(),
            refused_services: BTreeSet::new(),
            refused_accounts: BTreeSet::new(),
            refused_grants: BTreeSet::new(),
            suggestions: 0,
        };
        for (slug, service) in &desired.services {
            let mut problems = service.check();
            let stored = current.services.get(slug);
            problems.extend(stored.and_then(|stored| service.check_replaces(stored).err()));
            if review.refuses(problems, &["services", slug]) {
                review.refused_services.insert(slug);
            }
        }
        for (slug, account) in &desired.accounts {
            if review.refuses(check_account_slug(slug).err(), &["service_accounts", slug]) {
                review.refused_accounts.insert(slug);
            }
            for (service, grants) in &account.grants {
                let problems = review.check_grants(service, grants);
                if review.refuses(problems, &["service_accounts", slug, "grants", service]) {
                    review.refused_grants.insert((slug, service));
                }
            }
        }
        review
    }

    /// Whether the file declares the service, and may.
    pub(crate) fn accepts_service(&self, slug: &str) -> bool {
        self.desired.services.contains_key(slug) && !self.refused_services.contains(slug)
    }

    pub(crate) fn accepts_account(&self, slug: &str) -> bool {
        !self.refused_accounts.contains(slug)
    }

    pub(crate) fn accepts_grants(&self, account: &str, service: &str) -> bool {
        self.accepts_service(service) && !self.refused_grants.contains(&(account, service))
    }

    fn check_grants(&mut self, slug: &str, grants: &[Grant]) -> Vec<Problem> {
        if self.refused_services.contains(slug) {
            return Vec::new();
        }
        if let Some(service) = self.desired.services.get(slug) {
            return check_grants(slug, grants, service.declared_roles());
        }
        if let Some(deleted) = self.current.services.get(slug) {
            let none = DeclaredRoles::new();
            let mut problems = check_grants(slug, grants, deleted.declared_roles().map(|_| &none));
            problems.retain(Problem::is_error);
            problems.push(
                Problem::warning(format!("this plan deletes `{slug}`, and every grant on it"))
                    .help("remove the grant, or put the service back under `services`"),
            );
            return problems;
        }
        let mut unknown = Problem::error(format!("no service is named `{slug}`"))
            .help("declare it under `services`");
        if self.suggestions < MOST_SUGGESTIONS {
            self.suggestions += 1;
            unknown = unknown.suggest(slug, self.desired.services.keys().map(String::as_str));
        }
        let reserved = check_service_slug(slug).err().filter(|_| authority::is_reserved(slug));
        vec![reserved.unwrap_or(unknown)]
    }

    /// Keeps `problems`, and says whether any is an error.
    fn refuses(&mut self, problems: impl IntoIterator<Item = Problem>, path: &[&str]) -> bool {
        let known = self.problems.len();
        self.problems.extend(problems.into_iter().map(|problem| problem.under(path)));
        self.problems.iter().skip(known).any(Problem::is_error)
    }
}
