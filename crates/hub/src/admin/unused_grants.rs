// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The grants that nothing in the audit trail has needed.
//!
//! A record does not say which grant let its call through, and may have no arguments to test a
//! condition on. So a call counts for each grant that could have covered it: one that is listed here
//! could have been taken away without stopping a call that ran, asked or met an outage.

use std::collections::HashMap;
use std::slice;

use authority::{Facts, Family, Grant, Mode, Terms, Verdict};
use hub_api::UnusedGrant;
use hub_store::Use;

use crate::base::names::may_be_shortened;
use crate::state::{Service, Snapshot};

pub(super) fn unused_grants(snapshot: &Snapshot, uses: &[Use]) -> Vec<UnusedGrant> {
    let mut by_holder: HashMap<_, Vec<_>> = HashMap::new();
    for used in uses {
        by_holder.entry((used.account.as_str(), used.service.as_str())).or_default().push(used);
    }
    let mut unused = Vec::new();
    for (slug, service) in &snapshot.services {
        for (account, held) in snapshot.holders(slug) {
            let uses = by_holder.get(&(account, slug.as_str())).map_or(&[][..], Vec::as_slice);
            let is_unused =
                |grant: &&Grant| !uses.iter().any(|it| serves(grant, held, service, it));
            unused.extend(held.iter().filter(is_unused).map(|grant| UnusedGrant {
                account: account.to_owned(),
                service: slug.clone(),
                grant: grant.clone(),
            }));
        }
    }
    unused.sort();
    unused
}

/// Whether `grant`, one of those that are `held`, may have let `used` through.
fn serves(grant: &Grant, held: &[Grant], service: &Service, used: &Use) -> bool {
    let roles = service.roles();
    let covers = |grant: &Grant, family, name: &str| {
        let facts = Facts::new(roles, family, name).any_call();
        authority::decide(slice::from_ref(grant), &facts).verdict != Verdict::Deny
    };
    let families: &[Family] = match used.tool.as_str() {
        "prompts/get" => &[Family::Prompts],
        "resources/read" => &[Family::Resources],
        "completion/complete" => &[Family::Prompts, Family::Resources],
        _ => {
            let Some(name) = own_name(service, &used.tool) else { return true };
            let allows_outright = |other: &Grant| {
                other.mode == Mode::Allow
                    && covers(other, Family::Tools, &name)
                    && roles.entities(&other.role).is_none()
                    && Terms::of(slice::from_ref(other), roles, &name).is_none()
            };
            // An approval grant has no part in a call that an allow grant covers.
            let is_outdone = grant.mode == Mode::Approval && held.iter().any(allows_outright);
            return covers(grant, Family::Tools, &name) && !is_outdone;
        }
    };
    let Some(target) = used.target.as_deref().filter(|it| !may_be_shortened(it)) else {
        return grant.mode == Mode::Allow;
    };
    // A prompt has its service's prefix, except at the service's own address.
    let names = [target, without_prefix(service, target).unwrap_or(target)];
    families.iter().any(|&family| names.iter().any(|name| covers(grant, family, name)))
}

/// The name that patterns match, unless it was shortened and the service's tools are not known.
fn own_name(service: &Service, exposed: &str) -> Option<String> {
    let plain = || without_prefix(service, exposed).unwrap_or(exposed).to_owned();
    if !may_be_shortened(exposed) {
        return Some(plain());
    }
    let offer = service.offer()?;
    let tool = offer.tools().iter().find(|tool| tool.exposed.name() == exposed);
    Some(tool.map_or_else(plain, |tool| tool.name().to_owned()))
}

fn without_prefix<'a>(service: &Service, exposed: &'a str) -> Option<&'a str> {
    exposed.strip_prefix(&**service.slug())?.strip_prefix('_')
}
