// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Which of the roles that a tunnel announces are in force, and which wait for the owner.
//!
//! The first registration is taken as it is: issuing the token was the owner's consent. After it,
//! a role that any account holds cannot be changed, removed or brought in without `accept`.

use std::collections::{BTreeMap, BTreeSet};

use authority::{DeclaredRole, DeclaredRoles, Family, escape};
use hub_api::{RoleChange, RoleChangeFields};
use serde_json::json;
use tunnel::REGISTER;

use crate::audit::{Entry, Masking};
use crate::hub::Core;
use crate::store::{Db, ROLES};
use crate::{Outcome, Result};

/// The observation that holds the last announcement, while it differs from [`ROLES`].
const WAITING: &str = "waiting_roles";

/// The accounts that hold each role.
type Holders = BTreeMap<String, BTreeSet<String>>;

#[derive(Debug, Default, PartialEq)]
struct Standing {
    /// `None` until the first registration.
    in_force: Option<DeclaredRoles>,
    waiting: Option<DeclaredRoles>,
}

/// Takes in an announcement. Returns false, having changed nothing, if the token has been revoked.
pub(super) async fn register(
    core: &Core,
    slug: &str,
    token_hash: &str,
    announced: DeclaredRoles,
) -> Result<bool> {
    let store = &core.shared.store;
    // Most registrations bring nothing new, and need not make every process reload.
    let is_known = store.read(|db| {
        let standing = Standing::read(db, slug)?;
        Ok(standing.after(&announced, &holders(db, slug)?) == standing)
    })?;
    if is_known {
        return Ok(true);
    }
    let masking = core.masking(&*core.snapshot()?);
    let (slug, token_hash) = (slug.to_owned(), token_hash.to_owned());
    let work = move |db: &Db<'_>| {
        // The slug may by now name a new service, whose first registration this must not be.
        if !db.tokens()?.iter().any(|(hash, _)| *hash == token_hash) {
            return Ok(false);
        }
        let (old, holders) = (Standing::read(db, &slug)?, holders(db, &slug)?);
        let new = old.after(&announced, &holders);
        new.replace(&old, db, &slug)?;
        let applied = compare(old.in_force.as_ref(), new.in_force.as_ref(), &holders);
        db.insert_record(&record(&slug, &applied, &new.held(&holders), &masking))?;
        Ok(true)
    };
    store.change(work).await
}

/// The changes that wait for the owner.
pub(crate) fn held(db: &Db<'_>, slug: &str) -> Result<Vec<RoleChange>> {
    let standing = Standing::read(db, slug)?;
    if standing.waiting.is_none() {
        return Ok(Vec::new());
    }
    Ok(standing.held(&holders(db, slug)?))
}

/// Puts the last announcement in force. It needs `Store::change`.
pub(crate) fn accept(db: &Db<'_>, slug: &str) -> Result<()> {
    let old = Standing::read(db, slug)?;
    let Some(announced) = old.waiting.clone() else { return Ok(()) };
    Standing { in_force: Some(announced), waiting: None }.replace(&old, db, slug)
}

impl Standing {
    fn read(db: &Db<'_>, slug: &str) -> Result<Self> {
        let waiting = db.observation::<Option<DeclaredRoles>>(slug, WAITING)?.flatten();
        Ok(Self { in_force: db.observation(slug, ROLES)?, waiting })
    }

    fn replace(&self, old: &Self, db: &Db<'_>, slug: &str) -> Result<()> {
        if self.in_force != old.in_force {
            db.put_observation(slug, ROLES, &self.in_force)?;
            // A plan that grants a role was shown with what that role meant at the time.
            db.advance_revision()?;
        }
        db.put_observation(slug, WAITING, &self.waiting)
    }

    fn after(&self, announced: &DeclaredRoles, holders: &Holders) -> Self {
        let Some(old) = &self.in_force else {
            return Self { in_force: Some(announced.clone()), waiting: None };
        };
        let kept = old.iter().filter(|(name, _)| holders.contains_key(*name));
        let free = announced.iter().filter(|(name, _)| !holders.contains_key(*name));
        let in_force: DeclaredRoles =
            kept.chain(free).map(|(name, role)| (name.clone(), role.clone())).collect();
        let differs = !compare(Some(&in_force), Some(announced), holders).is_empty();
        Self { in_force: Some(in_force), waiting: differs.then(|| announced.clone()) }
    }

    fn held(&self, holders: &Holders) -> Vec<RoleChange> {
        let against = |waiting| compare(self.in_force.as_ref(), Some(waiting), holders);
        self.waiting.as_ref().map(against).unwrap_or_default()
    }
}

fn holders(db: &Db<'_>, slug: &str) -> Result<Holders> {
    let mut holders = Holders::new();
    for (name, account) in db.accounts()? {
        for grant in account.grants_on(slug) {
            holders.entry(grant.role.clone()).or_default().insert(name.clone());
        }
    }
    Ok(holders)
}

fn compare(
    before: Option<&DeclaredRoles>,
    after: Option<&DeclaredRoles>,
    holders: &Holders,
) -> Vec<RoleChange> {
    let names: BTreeSet<_> = before.into_iter().chain(after).flat_map(BTreeMap::keys).collect();
    let change = |name: &String| {
        let [before, after] = [before, after].map(|roles| roles?.get(name));
        let (old, new) = (meaning(before), meaning(after));
        let words = [("gains", new.difference(&old)), ("loses", old.difference(&new))];
        let words: Vec<_> = words
            .into_iter()
            .flat_map(|(verb, patterns)| {
                patterns.map(move |(family, pattern)| {
                    format!("{verb} {} `{}`", family.as_str(), escape(pattern))
                })
            })
            .collect();
        if words.is_empty() {
            return None;
        }
        let accounts: Vec<_> = holders.get(name).into_iter().flatten().cloned().collect();
        let held_by = if accounts.is_empty() { "nobody".to_owned() } else { accounts.join(", ") };
        Some(RoleChange::from(RoleChangeFields {
            summary: format!("the role `{name}` (held by {held_by}) {}", words.join(", ")),
            role: name.clone(),
            before: before.cloned(),
            after: after.cloned(),
            accounts,
        }))
    };
    names.into_iter().filter_map(change).collect()
}

/// What a role covers, whatever the order and form that it was written in.
fn meaning(role: Option<&DeclaredRole>) -> BTreeSet<(Family, &str)> {
    let of = |family| {
        let patterns = role.map_or(&[][..], |role| role.patterns(family));
        patterns.iter().map(move |pattern| (family, pattern.as_str()))
    };
    Family::ALL.into_iter().flat_map(of).collect()
}

fn record(slug: &str, applied: &[RoleChange], held: &[RoleChange], masking: &Masking) -> Entry {
    let names: Vec<_> = held.iter().map(|change| change.role.as_str()).collect();
    let detail = format!("changed roles wait for `housekey accept {slug}`: {}", names.join(", "));
    Entry {
        service: Some(slug.into()),
        arguments: Some(masking.bounded(&json!({"applied": applied, "held": held}))),
        detail: (!held.is_empty()).then_some(detail),
        ..Entry::new(REGISTER, if held.is_empty() { Outcome::Ok } else { Outcome::Pending })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random_roles(random: &mut fastrand::Rng) -> DeclaredRoles {
        let mut roles = DeclaredRoles::new();
        for name in ["a", "b", "c"] {
            let mut list =
                || (0..random.usize(..3)).map(|_| random.char('x'..='z')).collect::<Vec<_>>();
            let forms = [json!(list()), json!({"tools": list(), "prompts": list()}), json!(null)];
            let role = serde_json::from_value(forms[random.usize(..3)].clone()).ok();
            roles.extend(role.map(|role| (name.to_owned(), role)));
        }
        roles
    }

    #[test]
    fn no_announcement_after_the_first_changes_a_held_role() {
        let mut random = fastrand::Rng::with_seed(1);
        let holders = Holders::from([("a".to_owned(), BTreeSet::from(["claude".to_owned()]))]);
        for _ in 0..200 {
            let first = random_roles(&mut random);
            let mut standing = Standing::default().after(&first, &holders);
            assert_eq!(standing, Standing { in_force: Some(first.clone()), waiting: None });
            for _ in 0..10 {
                let announced = random_roles(&mut random);
                standing = standing.after(&announced, &holders);
                let in_force = standing.in_force.as_ref().unwrap();
                assert_eq!(in_force.get("a"), first.get("a"));
                assert_eq!(in_force.get("b"), announced.get("b"));
                let is_changed = meaning(announced.get("a")) != meaning(first.get("a"));
                assert_eq!(standing.held(&holders).len(), usize::from(is_changed));
                assert_eq!(standing.after(&announced, &holders), standing);
            }
        }
    }
}
