// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Which of the roles that a tunnel announces are in force, and which wait for the owner.
//!
//! The first registration is taken as it is: issuing the token was the owner's consent. After it,
//! a role that any account holds cannot be changed, removed or brought in without `accept`.

use std::collections::{BTreeMap, BTreeSet};

use authority::{DeclaredRole, DeclaredRoles, Family, escape};
use hub_api::{Outcome, Result, RoleChange, RoleChangeFields, Time};
use hub_store::{Entry, RoleHolders, TunnelRoles};
use serde_json::json;
use tunnel::REGISTER;

use crate::backend::Masking;
use crate::base::Shared;

/// Takes in an announcement. Returns false, having changed nothing, if the token has been revoked.
pub(crate) async fn register(
    shared: &Shared,
    slug: &str,
    token_hash: &str,
    announced: DeclaredRoles,
    masking: Masking,
) -> Result<bool> {
    // Most registrations bring nothing new, and need not make every process reload.
    let current = shared.store.tunnel_roles(slug)?;
    if after_announcement(&current, &announced) == current {
        return Ok(true);
    }

    let (service, now) = (slug.to_owned(), shared.now());
    let update = move |old: &TunnelRoles| {
        let new = after_announcement(old, &announced);
        let applied = compare(old.in_force.as_ref(), new.in_force.as_ref(), &old.holders);
        let entry = record(&service, &applied, &waiting_changes(&new), &masking, now);
        (new, entry)
    };
    shared.store.register_tunnel(slug.to_owned(), token_hash.to_owned(), update).await
}

/// The changes that wait for the owner.
pub(crate) fn waiting_changes(roles: &TunnelRoles) -> Vec<RoleChange> {
    match &roles.waiting {
        Some(waiting) => compare(roles.in_force.as_ref(), Some(waiting), &roles.holders),
        None => Vec::new(),
    }
}

/// A role that somebody holds stays as it is, and any other follows the announcement.
fn after_announcement(roles: &TunnelRoles, announced: &DeclaredRoles) -> TunnelRoles {
    let holders = roles.holders.clone();
    let Some(old) = &roles.in_force else {
        return TunnelRoles { in_force: Some(announced.clone()), waiting: None, holders };
    };
    let kept = old.iter().filter(|(name, _)| holders.contains_key(*name));
    let free = announced.iter().filter(|(name, _)| !holders.contains_key(*name));
    let in_force: DeclaredRoles =
        kept.chain(free).map(|(name, role)| (name.clone(), role.clone())).collect();
    let differs = !compare(Some(&in_force), Some(announced), &holders).is_empty();
    TunnelRoles { in_force: Some(in_force), waiting: differs.then(|| announced.clone()), holders }
}

fn compare(
    before: Option<&DeclaredRoles>,
    after: Option<&DeclaredRoles>,
    holders: &RoleHolders,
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

fn record(
    slug: &str,
    applied: &[RoleChange],
    waiting: &[RoleChange],
    masking: &Masking,
    now: Time,
) -> Entry {
    let names: Vec<_> = waiting.iter().map(|change| change.role.as_str()).collect();
    let detail = format!("changed roles wait for `housekey accept {slug}`: {}", names.join(", "));
    Entry {
        service: Some(slug.into()),
        arguments: Some(masking.bounded(&json!({"applied": applied, "held": waiting}))),
        detail: (!waiting.is_empty()).then_some(detail),
        ..Entry::new(REGISTER, if waiting.is_empty() { Outcome::Ok } else { Outcome::Pending }, now)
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
        let holders = RoleHolders::from([("a".to_owned(), BTreeSet::from(["claude".to_owned()]))]);
        let unregistered = TunnelRoles { holders, ..TunnelRoles::default() };
        for _ in 0..200 {
            let first = random_roles(&mut random);
            let mut standing = after_announcement(&unregistered, &first);
            assert_eq!(
                standing,
                TunnelRoles { in_force: Some(first.clone()), ..unregistered.clone() }
            );
            for _ in 0..10 {
                let announced = random_roles(&mut random);
                standing = after_announcement(&standing, &announced);
                let in_force = standing.in_force.as_ref().unwrap();
                assert_eq!(in_force.get("a"), first.get("a"));
                assert_eq!(in_force.get("b"), announced.get("b"));
                let is_changed = meaning(announced.get("a")) != meaning(first.get("a"));
                assert_eq!(waiting_changes(&standing).len(), usize::from(is_changed));
                assert_eq!(after_announcement(&standing, &announced), standing);
            }
        }
    }
}
