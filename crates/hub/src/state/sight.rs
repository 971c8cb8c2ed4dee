// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A house's tools as one account sees them, when its roles pick entities.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use authority::{Facts, Grant, Mode, Roles, Selection, Verdict, decide};
use house_tools::{House, HouseTool, Sight};

use crate::backend::{Asks, OfHouse, Outline, Tool};
use crate::backends::home_assistant::compile;

/// Whether an account with these grants may see less of a tool than there is.
pub(super) fn is_narrowed(tool: &Outline, grants: &[Grant], roles: &Roles) -> bool {
    let picks_entities = grants.iter().any(|grant| roles.entities(&grant.role).is_some());
    tool.house.is_some() && (picks_entities || tool.name == House::HISTORY)
}

/// The outlines of a service's tools for an account with these grants.
pub(crate) fn narrowed_outlines(
    tools: &[Outline],
    grants: &[Grant],
    roles: &Roles,
) -> Vec<Outline> {
    let mut narrowing = Narrowing::new(grants, roles);
    tools.iter().map(|tool| narrowing.narrow(tool).0).collect()
}

/// The same with schemas. A tool that is left with no entity stays, and no grant covers it.
pub(super) fn narrowed_tools(tools: &[Tool], grants: &[Grant], roles: &Roles) -> Arc<[Tool]> {
    let mut narrowing = Narrowing::new(grants, roles);
    let narrow = |tool: &Tool| match narrowing.narrow(&tool.outline) {
        (outline, None) => Some(Tool::new(tool.spec.clone(), outline)),
        (outline, Some((seen, sight))) => {
            let Tool { spec, outline } = compile(&seen, outline)?;
            Some(Tool {
                spec: Arc::new(Arc::unwrap_or_clone(spec).with_attachment(sight)),
                outline,
            })
        }
    };
    tools.iter().filter_map(narrow).collect()
}

struct Narrowing<'a> {
    grants: &'a [Grant],
    roles: &'a Roles,
    selection: Option<Arc<Selection>>,
    /// The tools of the house with only these entities. Most tools are seen through the same roles.
    views: BTreeMap<BTreeSet<String>, (Vec<HouseTool>, Sight)>,
}

impl<'a> Narrowing<'a> {
    fn new(grants: &'a [Grant], roles: &'a Roles) -> Self {
        Self { grants, roles, selection: None, views: BTreeMap::new() }
    }

    /// Also returns the tool as it is made from the entities in sight, unless those are all or none.
    fn narrow(&mut self, tool: &Outline) -> (Outline, Option<(HouseTool, Sight)>) {
        let Some(whole) =
            tool.house.as_ref().filter(|_| is_narrowed(tool, self.grants, self.roles))
        else {
            return (tool.clone(), None);
        };
        let blueprint = whole.blueprint.as_deref();
        let mut selection = self.selection(blueprint);
        if tool.name == House::HISTORY {
            selection = Arc::new(self.of_history(&selection, &tool.targets));
        }
        let mut entities = whole.entities.clone();
        let in_sight = Self::reach(&selection, self.covering(&tool.name));
        let seen = in_sight.and_then(|ids| {
            let seen = blueprint.and_then(|house| self.seen(house, &tool.name, ids));
            let targets = seen.iter().flat_map(|(tool, _)| tool.targets());
            let kept: BTreeSet<_> = targets.map(|target| &target.entity_id).collect();
            entities.retain(|id, _| kept.contains(id));
            seen
        });

        let allowing = self.covering(&tool.name).filter(|grant| grant.mode == Mode::Allow);
        // With no allowed entity, the tool's mode says it all.
        if let Some(allowed) = Self::reach(&selection, allowing)
            && entities.keys().any(|id| allowed.contains(id))
        {
            for (_, on) in entities.iter_mut().filter(|(id, _)| !allowed.contains(*id)) {
                on.asks = Asks::Always;
            }
        }
        let house =
            OfHouse { blueprint: whole.blueprint.clone(), entities, selection: Some(selection) };
        (tool.clone().on(house), seen)
    }

    /// Without a blueprint, no role picks anything.
    fn selection(&mut self, house: Option<&House>) -> Arc<Selection> {
        let select = || {
            let mut selection = Selection::default();
            for Grant { role, .. } in self.grants {
                if let Some(list) = self.roles.entities(role) {
                    selection
                        .insert(role, house.map(|house| house.selected(list)).unwrap_or_default());
                }
            }
            Arc::new(selection)
        };
        self.selection.get_or_insert_with(select).clone()
    }

    /// A past state is no easier to read than the present one. So a grant covers `history` only on
    /// the entities for which `states` is granted as freely, and with no `when`.
    fn of_history(&self, selection: &Selection, all: &[String]) -> Selection {
        let mut narrowed = selection.clone();
        for grant in self.covering(House::HISTORY) {
            let of_states = self.covering(House::STATES).filter(|other| {
                (other.mode == Mode::Allow || grant.mode == Mode::Approval)
                    && (other.role == grant.role || !self.roles.has_conditions(&other.role))
            });
            if let Some(readable) = Self::reach(selection, of_states) {
                let own = selection.get(&grant.role);
                let is_kept = |id: &&String| {
                    readable.contains(*id) && own.is_none_or(|own| own.contains(*id))
                };
                narrowed.insert(&grant.role, all.iter().filter(is_kept).cloned().collect());
            }
        }
        narrowed
    }

    /// The grants whose roles match the tool's name.
    fn covering<'s>(&'s self, tool: &'s str) -> impl Iterator<Item = &'a Grant> {
        self.grants.iter().filter(move |grant| {
            let facts = Facts::tool(self.roles, tool).any_call();
            decide(std::slice::from_ref(grant), &facts).verdict != Verdict::Deny
        })
    }

    /// The entities that any of `grants` stands for. `None` is every entity.
    fn reach(
        selection: &Selection,
        grants: impl Iterator<Item = &'a Grant>,
    ) -> Option<BTreeSet<String>> {
        let mut ids = BTreeSet::new();
        for grant in grants {
            ids.extend(selection.get(&grant.role)?.iter().cloned());
        }
        Some(ids)
    }

    fn seen(
        &mut self,
        house: &House,
        tool: &str,
        ids: BTreeSet<String>,
    ) -> Option<(HouseTool, Sight)> {
        let (tools, sight) = self.views.entry(ids).or_insert_with_key(|ids| {
            let sight = Sight::only(ids.clone());
            (house.seen_through(&sight).tools(), sight)
        });
        let seen = tools.iter().find(|seen| seen.name() == tool && !seen.targets().is_empty())?;
        Some((seen.clone(), sight.clone()))
    }
}
