// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What a list of steps would let each account do that it could not before, and the reverse.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use authority::{Grant, Mode, Risk, Roles, Terms};
use futures_util::future::join_all;
use house_model::{Change, Kind, RuleLoss, Service, State, Widening};
use hub_api::{AccessChange, AccessChangeFields, LearnedRule, Shift};
use hub_store::Listing;
use mcp_catalog::BoxFuture;

use super::listings::listed_tools;
use crate::backend::{Asks, OnEntity, Outline, first_few};
use crate::call::Item;
use crate::state::{Snapshot, narrowed_outlines, preview_tools};

/// The change in access that `steps` would make to `state`, by account and service. It opens no
/// store, so it knows no tools that were learned by connecting. Steps that would fail are skipped.
pub async fn access_change(state: &State, steps: &[Change]) -> Vec<AccessChange> {
    compare_without_store(state, steps).await
}

/// Boxed, so that it is not compiled again in the crate that awaits it.
fn compare_without_store<'a>(
    state: &'a State,
    steps: &'a [Change],
) -> BoxFuture<'a, Vec<AccessChange>> {
    Box::pin(async { compare(state, steps, &Snapshot::default(), &[], &[]).await })
}

pub(crate) async fn compare(
    before: &State,
    steps: &[Change],
    known: &Snapshot,
    rules: &[LearnedRule],
    listings: &[Listing],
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
        let side = async |state: &State| Side::of(state.services.get(slug), known, listings).await;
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
        let (old, new) = (old.seen_under(old_grants), new.seen_under(new_grants));
        let held = old.held(old_grants).zip(new.held(new_grants));
        match &held {
            Some((old, new)) => changes.extend(pair.compare(old, new)),
            None if old_grants == new_grants && is_alike(before, &after, slug) => {}
            None => {
                changes.push(pair.unknown(new.held(new_grants).is_some_and(|new| new.is_empty())));
                changes.extend(new_grants.iter().filter_map(|it| pair.narrowed(it, &new.roles)));
            }
        }
        if let Some((old, new)) = before.services.get(slug).zip(after.services.get(slug))
            && !(old_grants.is_empty() || new_grants.is_empty())
        {
            changes.extend(pair.compare_sandboxes(
                &old.kind,
                &new.kind,
                &kept_tools(held.as_ref()),
            ));
        }
    }
    for rule in rules {
        let LearnedRule { account, service, .. } = rule;
        if let Some(loss) = after.ends_rule(before, account, service, rule.tool()) {
            changes.push(Pair { account, service }.lost_rule(rule, loss));
        }
    }
    changes
}

fn grants<'a>(state: &'a State, account: &str, service: &str) -> &'a [Grant] {
    state.accounts.get(account).map_or(&[], |account| account.grants_on(service))
}

/// The tools that are held before and after. Where they are not known, one name stands for all.
fn kept_tools<'a>(held: Option<&(Held<'a>, Held<'a>)>) -> Vec<&'a str> {
    let Some((old, new)) = held else { return vec![""] };
    let was_held: BTreeSet<_> = old.keys().map(|(_, name)| *name).collect();
    new.keys().map(|(_, name)| *name).filter(|name| was_held.contains(name)).collect()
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
type Held<'a> = BTreeMap<(String, &'a str), Holding<'a>>;

/// How an account holds one tool.
struct Holding<'a> {
    tool: &'a Outline,
    mode: Mode,
    terms: Option<Terms>,
}

impl Holding<'_> {
    /// When a call on one of a house's entities asks. `None` if the tool does not work on it.
    fn asks_on(&self, id: &str) -> Option<&Asks> {
        let on = self.tool.entity(id)?;
        Some(if self.mode == Mode::Approval { &Asks::Always } else { &on.asks })
    }

    /// Whether no call is treated better under `other`. Two conditions are never compared.
    fn includes(&self, other: &Self) -> bool {
        match (self.mode, &self.terms, &other.terms) {
            (Mode::Allow, None, _) => true,
            (_, Some(terms), None) => other.mode == Mode::Approval && terms.other_calls_ask(),
            (Mode::Approval, None, _) => other.mode == Mode::Approval,
            (_, Some(_), Some(_)) => false,
        }
    }
}

impl Side {
    async fn of(service: Option<&Service>, known: &Snapshot, listings: &[Listing]) -> Self {
        let Some(service) = service.filter(|service| !service.archived) else {
            return Self { roles: Roles::default(), tools: Some(Vec::new()) };
        };
        let stored = known.services.get(&service.slug).map(AsRef::as_ref);
        let tools =
            preview_tools(service, stored).await.or_else(|| listed_tools(service, listings));
        Self { roles: Roles::new(&service.roles).unwrap_or_default(), tools }
    }

    /// Only a house looks different to each account.
    fn seen_under(&self, grants: &[Grant]) -> Cow<'_, Self> {
        match &self.tools {
            Some(tools) if tools.iter().any(|tool| tool.house.is_some()) => {
                let tools = Some(narrowed_outlines(tools, grants, &self.roles));
                Cow::Owned(Self { roles: self.roles.clone(), tools })
            }
            _ => Cow::Borrowed(self),
        }
    }

    fn held(&self, grants: &[Grant]) -> Option<Held<'_>> {
        if grants.is_empty() {
            return Some(Held::new());
        }
        let held = self.tools.as_ref()?.iter().filter_map(|tool| {
            let item = Item::tool(grants, &self.roles, tool);
            let holding = Holding { tool, mode: item.mode()?, terms: item.terms() };
            Some(((tool.capability.to_string(), tool.name.as_str()), holding))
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
        for (key, now) in new {
            let Some(was) = old.get(key) else {
                changes.push(self.line(Shift::Gains, now, now.tool.targets.clone(), None));
                continue;
            };
            changes.extend(self.compare_terms(was, now));
            for (shift, targets) in [
                (Shift::Gains, only_in(now.tool, was.tool)),
                (Shift::Loses, only_in(was.tool, now.tool)),
            ] {
                if !targets.is_empty() {
                    changes.push(self.line(shift, now, targets, None));
                }
            }
        }
        for (_, was) in old.iter().filter(|(key, _)| !new.contains_key(key)) {
            changes.push(self.line(Shift::Loses, was, was.tool.targets.clone(), None));
        }
        changes
    }

    /// A line for what any of `tools` can reach now and could not, and one for the reverse.
    fn compare_sandboxes(&self, old: &Kind, new: &Kind, tools: &[&str]) -> Vec<AccessChange> {
        let Self { account, service } = self;
        let mut changes = Vec::new();
        for (shift, wider, narrower) in [(Shift::Gains, new, old), (Shift::Loses, old, new)] {
            let (mut is_whole, mut parts) = (false, BTreeSet::new());
            for widening in tools.iter().filter_map(|tool| wider.widens_sandbox_of(narrower, tool))
            {
                match widening {
                    Widening::By(more) => parts.extend(more),
                    _ => is_whole = true,
                }
            }
            let parts = Vec::from_iter(parts);
            let summary = match (shift, is_whole) {
                (Shift::Gains, true) => {
                    format!(
                        "{account} gains all that the hub's user can reach: {service} loses its sandbox"
                    )
                }
                (_, true) => format!("{account} is now confined to a sandbox on {service}"),
                _ if parts.is_empty() => continue,
                _ => format!(
                    "{account} {}, in the sandbox of {service}: {}",
                    shift.as_str(),
                    parts.join(", ")
                ),
            };
            let mut line = self.saying(&summary);
            line.change = shift;
            line.targets = parts;
            changes.push(line);
        }
        changes
    }

    /// For a tool that is held before and after.
    fn compare_terms(&self, was: &Holding<'_>, now: &Holding<'_>) -> Vec<AccessChange> {
        let line = |shift, holding, note| self.line(shift, holding, Vec::new(), note);
        let asks_less = now.tool.asks == Asks::Never && was.tool.asks != Asks::Never;
        if was.terms != now.terms {
            return match (now.includes(was), was.includes(now) && !asks_less, &now.terms) {
                (true, _, None) => vec![line(Shift::Gains, now, Some("no conditions any more"))],
                (true, ..) => vec![line(Shift::Gains, now, None)],
                (_, true, None) => vec![line(Shift::MustAsk, now, None)],
                (_, true, Some(_)) => vec![line(Shift::Loses, now, Some("in part"))],
                _ => vec![line(Shift::Loses, was, None), line(Shift::Gains, now, None)],
            };
        }
        if now.tool.house.is_some() {
            return self.compare_entities(was, now);
        }
        match (was.mode, now.mode) {
            (Mode::Allow, Mode::Approval) => vec![line(Shift::MustAsk, now, None)],
            (Mode::Approval, Mode::Approval) => Vec::new(),
            (Mode::Allow, Mode::Allow) if !asks_less => Vec::new(),
            (_, Mode::Allow) => vec![line(Shift::Gains, now, Some("no longer asks"))],
        }
    }

    /// The entities that a house's tool keeps, and for which it asks more or less than it did.
    fn compare_entities(&self, was: &Holding<'_>, now: &Holding<'_>) -> Vec<AccessChange> {
        let (mut more, mut less) = (Vec::new(), Vec::new());
        for id in &now.tool.targets {
            match (was.asks_on(id), now.asks_on(id)) {
                (Some(Asks::Never), Some(Asks::When(_) | Asks::Always))
                | (Some(Asks::When(_)), Some(Asks::Always)) => more.push(id.clone()),
                (Some(Asks::Always), Some(Asks::When(_) | Asks::Never))
                | (Some(Asks::When(_)), Some(Asks::Never)) => less.push(id.clone()),
                _ => {}
            }
        }
        let lines = [(Shift::MustAsk, more, None), (Shift::Gains, less, Some("no longer asks"))];
        let lines = lines.into_iter().filter(|(_, ids, _)| !ids.is_empty());
        lines.map(|(shift, ids, note)| self.line(shift, now, ids, note)).collect()
    }

    fn line(
        &self,
        change: Shift,
        holding: &Holding<'_>,
        targets: Vec<String>,
        note: Option<&str>,
    ) -> AccessChange {
        let Holding { tool, mode, .. } = *holding;
        let conditions = holding.terms.as_ref().map(ToString::to_string);
        let verb = if change == Shift::MustAsk { "must now ask for" } else { change.as_str() };
        let mut summary = format!("{} {verb} {}", self.account, tool.capability);
        // What is said of the whole tool may not be true of the entities that this line is about.
        let part = tool.with_only(&targets);
        let note = match (note, mode, &part.as_ref().unwrap_or(tool).asks) {
            (Some(note), ..) => Some(note.to_owned()),
            _ if change != Shift::Gains => None,
            (_, Mode::Approval, _) if conditions.is_none() => Some("asks".to_owned()),
            (_, Mode::Allow, Asks::Always) => Some("asks".to_owned()),
            (_, Mode::Allow, Asks::When(when)) => Some(format!("asks when {when}")),
            _ => None,
        };
        summary.extend(note.as_ref().map(|note| format!(" ({note})")));
        if !targets.is_empty() {
            summary += &format!(": {}", first_few(&targets));
        }
        if let Some(conditions) = &conditions {
            summary += &format!(": {conditions}");
        }
        let mut line = self.saying(&summary);
        line.change = change;
        line.conditions = conditions;
        line.tool = Some(tool.name.clone());
        line.capability = Some(tool.capability.to_string());
        line.risk = Some(tool.risk);
        line.mode = Some(mode);
        let those = |is_wanted: fn(&OnEntity) -> bool| {
            targets.iter().filter(|id| tool.entity(id).is_some_and(is_wanted)).cloned().collect()
        };
        line.critical_targets = those(|on| on.risk == Risk::Critical);
        line.harmless_covers = those(|on| on.is_taken_for_harmless);
        line.note = note;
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

    /// What a grant's role says, for a service whose tools are not known.
    fn narrowed(&self, grant: &Grant, roles: &Roles) -> Option<AccessChange> {
        let (Self { account, service }, words) = (self, roles.describe(&grant.role)?);
        Some(self.saying(&format!("{account}'s grant `{grant}` on {service} covers {words}")))
    }

    fn lost_rule(&self, rule: &LearnedRule, loss: RuleLoss) -> AccessChange {
        let Self { account, service } = self;
        let mut line = self.saying(&format!(
            "{account} loses a learned rule on {service}, because {loss}: {}",
            rule.rule
        ));
        line.change = Shift::Loses;
        line.tool = Some(rule.tool().to_owned());
        line.targets = vec![rule.rule.clone()];
        line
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
            conditions: None,
            critical_targets: Vec::new(),
            harmless_covers: Vec::new(),
            note: None,
            summary: authority::escape(summary).into_owned(),
        })
    }
}
