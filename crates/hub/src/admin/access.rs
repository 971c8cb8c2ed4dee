// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What a list of steps would let each account do that it could not before, and the reverse.

use std::collections::{BTreeMap, BTreeSet};

use authority::{Grant, Mode, Roles};
use futures_util::future::join_all;
use house_model::{Change, Service, State};
use hub_api::{AccessChange, AccessChangeFields, Shift};

use crate::backend::{Asks, Outline};
use crate::call::Item;
use crate::state::{Snapshot, preview_tools};

/// The change in access that `steps` would make to `state`, by account and service. It opens no
/// store, so it knows no tools that were learned by connecting. Steps that would fail are skipped.
pub async fn access_change(state: &State, steps: &[Change]) -> Vec<AccessChange> {
    compare(state, steps, &Snapshot::default()).await
}

pub(crate) async fn compare(
    before: &State,
    steps: &[Change],
    known: &Snapshot,
) -> Vec<AccessChange> {
    let mut after = before.clone();
    let mut changed_services = BTreeSet::new();
    for effect in steps.iter().filter_map(|step| after.apply(step).ok()) {
        changed_services.extend(effect.service);
    }
    let accounts = before.accounts.values().chain(after.accounts.values());
    let pairs =
        accounts.flat_map(|account| account.grants.keys().map(|slug| (&account.slug, slug)));
    let pairs: BTreeSet<_> = pairs
        .filter(|(account, slug)| {
            changed_services.contains(*slug)
                || grants(before, account, slug) != grants(&after, account, slug)
        })
        .collect();

    let slugs: BTreeSet<_> = pairs.iter().map(|(_, slug)| *slug).collect();
    let sides = join_all(slugs.into_iter().map(async |slug| {
        let side = async |state: &State| Side::of(state.services.get(slug), known).await;
        let old = side(before).await;
        let new = if changed_services.contains(slug) { side(&after).await } else { old.clone() };
        (slug, (old, new))
    }));
    let sides: BTreeMap<_, _> = sides.await.into_iter().collect();

    let mut changes = Vec::new();
    for (account, slug) in pairs {
        let Some((old, new)) = sides.get(slug) else { continue };
        let (old_grants, new_grants) =
            (grants(before, account, slug), grants(&after, account, slug));
        let pair = Pair { account, service: slug };
        match old.held(old_grants).zip(new.held(new_grants)) {
            Some((old, new)) => changes.extend(pair.compare(&old, &new)),
            None if old_grants == new_grants && is_alike(before, &after, slug) => {}
            None => {
                changes.push(pair.unknown(new.held(new_grants).is_some_and(|new| new.is_empty())))
            }
        }
    }
    changes
}

fn grants<'a>(state: &'a State, account: &str, service: &str) -> &'a [Grant] {
    state.accounts.get(account).map_or(&[], |account| account.grants_on(service))
}

/// Whether nothing that bears on access differs.
fn is_alike(before: &State, after: &State, slug: &str) -> bool {
    let both = before.services.get(slug).zip(after.services.get(slug));
    both.is_some_and(|(a, b)| (&a.kind, &a.roles, a.archived) == (&b.kind, &b.roles, b.archived))
}

/// A service before or after.
#[derive(Clone)]
struct Side {
    roles: Roles,
    tools: Option<Vec<Outline>>,
}

/// By name and capability, so that a tool that keeps its name but runs another program shows.
type Held<'a> = BTreeMap<(String, &'a str), (&'a Outline, Mode)>;

impl Side {
    async fn of(service: Option<&Service>, known: &Snapshot) -> Self {
        let Some(service) = service.filter(|service| !service.archived) else {
            return Self { roles: Roles::default(), tools: Some(Vec::new()) };
        };
        let stored = known.services.get(&service.slug).map(AsRef::as_ref);
        let tools = preview_tools(service, stored).await;
        Self { roles: Roles::new(&service.roles).unwrap_or_default(), tools }
    }

    fn held(&self, grants: &[Grant]) -> Option<Held<'_>> {
        if grants.is_empty() {
            return Some(Held::new());
        }
        let held = self.tools.as_ref()?.iter().filter_map(|tool| {
            let mode = Item::tool(grants, &self.roles, tool).mode()?;
            Some(((tool.capability.to_string(), tool.name.as_str()), (tool, mode)))
        });
        Some(held.collect())
    }
}

struct Pair<'a> {
    account: &'a str,
    service: &'a str,
}

impl Pair<'_> {
    fn compare(&self, old: &Held<'_>, new: &Held<'_>) -> Vec<AccessChange> {
        let only_in = |a: &Outline, b: &Outline| -> Vec<String> {
            let others: BTreeSet<_> = b.targets.iter().collect();
            a.targets.iter().filter(|target| !others.contains(target)).cloned().collect()
        };
        let mut changes = Vec::new();
        for (key, &(tool, mode)) in new {
            let Some(&(was, old_mode)) = old.get(key) else {
                changes.push(self.line(Shift::Gains, tool, mode, tool.targets.clone(), None));
                continue;
            };
            let asks_less =
                mode == Mode::Allow && tool.asks == Asks::Never && was.asks != Asks::Never;
            if (old_mode, mode) == (Mode::Allow, Mode::Approval) {
                changes.push(self.line(Shift::MustAsk, tool, mode, Vec::new(), None));
            } else if old_mode != mode || asks_less {
                changes.push(self.line(
                    Shift::Gains,
                    tool,
                    mode,
                    Vec::new(),
                    Some("no longer asks"),
                ));
            }
            for (shift, targets) in
                [(Shift::Gains, only_in(tool, was)), (Shift::Loses, only_in(was, tool))]
            {
                if !targets.is_empty() {
                    changes.push(self.line(shift, tool, mode, targets, None));
                }
            }
        }
        for (_, &(tool, mode)) in old.iter().filter(|(key, _)| !new.contains_key(key)) {
            changes.push(self.line(Shift::Loses, tool, mode, tool.targets.clone(), None));
        }
        changes
    }

    fn line(
        &self,
        change: Shift,
        tool: &Outline,
        mode: Mode,
        targets: Vec<String>,
        note: Option<&str>,
    ) -> AccessChange {
        const SHOWN: usize = 5;
        let verb = if change == Shift::MustAsk { "must now ask for" } else { change.as_str() };
        let mut summary = format!("{} {verb} {}", self.account, tool.capability);
        match (note, mode, &tool.asks) {
            _ if change != Shift::Gains => {}
            (Some(note), ..) => summary += &format!(" ({note})"),
            (_, Mode::Approval, _) => summary += " (asks)",
            (_, Mode::Allow, Asks::When(when)) => summary += &format!(" (asks when {when})"),
            (_, Mode::Allow, _) => {}
        }
        if !targets.is_empty() {
            let shown: Vec<_> = targets.iter().take(SHOWN).map(String::as_str).collect();
            summary += &format!(": {}", shown.join(", "));
        }
        if targets.len() > SHOWN {
            summary += &format!(" and {} more", targets.len() - SHOWN);
        }
        let mut line = self.saying(&summary);
        line.change = change;
        line.tool = Some(tool.name.clone());
        line.capability = Some(tool.capability.to_string());
        line.risk = Some(tool.risk);
        line.mode = Some(mode);
        line.targets = targets;
        line
    }

    fn unknown(&self, loses_all: bool) -> AccessChange {
        let Self { account, service } = self;
        self.saying(&if loses_all {
            format!("{account} loses all that it held on {service}, whose tools are not known")
        } else {
            format!("{account}'s access to {service} changes, but its tools are not known yet")
        })
    }

    fn saying(&self, summary: &str) -> AccessChange {
        AccessChange::from(AccessChangeFields {
            account: self.account.to_owned(),
            service: self.service.to_owned(),
            change: Shift::Unknown,
            tool: None,
            capability: None,
            risk: None,
            mode: None,
            targets: Vec::new(),
            summary: authority::escape(summary).into_owned(),
        })
    }
}
