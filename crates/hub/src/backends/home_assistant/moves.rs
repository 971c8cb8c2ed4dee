// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Records of what accounts gain and lose when entities move, which no `apply` has shown the owner.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use authority::{Facts, Grant, Roles, Selection, Verdict, decide, escape};
use house_model::{Account, Kind, Service};
use house_tools::{House, HouseSettings, HouseTool, picks_by_place};
use hub_api::{ACCESS_CHANGED, Outcome, Time};
use hub_store::Entry;
use serde_json::json;

use super::known::Known;
use super::reads::is_read;
use crate::backend::first_few;

/// One record for each account whose access differs between two views of a house, under the same roles.
pub(super) fn records(
    service: &Service,
    accounts: &HashMap<String, Account>,
    [old, new]: [&Known; 2],
    now: Time,
) -> Vec<Entry> {
    let (Kind::House(settings), Some(before), Some(after)) =
        (&service.kind, &old.blueprint, &new.blueprint)
    else {
        return Vec::new();
    };
    let roles = Roles::new(&service.roles).unwrap_or_default();
    let of_roles = service.roles.values().filter_map(|role| role.entities());
    let lists = of_roles.chain([&settings.entities[..], &settings.critical[..]]);
    let lists: Vec<_> = lists.filter(|list| picks_by_place(list)).collect();
    // The registry, unlike the states, stays as it is while Home Assistant restarts.
    let ids =
        [before, after].into_iter().flat_map(|house| house.registered_ids().chain(house.ids()));
    let mut moved: BTreeSet<_> = ids.collect();
    moved.retain(|id| lists.iter().any(|list| before.picks(list, id) != after.picks(list, id)));

    let mut records = Vec::new();
    for (slug, account) in BTreeMap::from_iter(accounts) {
        let holder = Holder { settings, roles: &roles, grants: account.grants_on(&service.slug) };
        let mut changes = BTreeMap::<_, Vec<_>>::new();
        for &id in &moved {
            let tools =
                old.tools.iter().chain(new.tools.iter()).filter(|tool| may_work_on(tool, id));
            let verdicts = |tool| [before, after].map(|house| holder.verdict(house, tool, id));
            let shifts: BTreeSet<_> = tools.map(verdicts).filter_map(shift).collect();
            for shift in shifts {
                changes.entry(shift).or_default().push(id);
            }
        }
        let words = changes.iter().map(|(shift, ids)| {
            let place = |id: &&String| {
                format!("{id} (now in {})", after.area_name(id).unwrap_or("no area"))
            };
            format!(
                "{slug} {} {}",
                shift.replace("must_ask", "must now ask for"),
                first_few(&Vec::from_iter(ids.iter().map(place)))
            )
        });
        if !changes.is_empty() {
            records.push(Entry {
                service: Some(service.slug.as_str().into()),
                arguments: Some(json!({"account": slug, "entities": changes}).to_string()),
                detail: Some(escape(&Vec::from_iter(words).join("; ")).into_owned()),
                ..Entry::new(ACCESS_CHANGED, Outcome::Ok, now)
            });
        }
    }
    records
}

/// What one account holds on the house.
struct Holder<'a> {
    settings: &'a HouseSettings,
    roles: &'a Roles,
    grants: &'a [Grant],
}

impl Holder<'_> {
    fn verdict(&self, house: &House, tool: &HouseTool, id: &String) -> Verdict {
        let picks = |list| house.picks(list, id) == Some(true);
        if !picks(&self.settings.entities) {
            return Verdict::Deny;
        }
        let mut selection = Selection::default();
        for grant in
            self.grants.iter().filter(|it| self.roles.entities(&it.role).is_some_and(picks))
        {
            selection.insert(&grant.role, BTreeSet::from([id.clone()]));
        }
        let facts = Facts::tool(self.roles, tool.name()).any_call();
        let verdict =
            decide(self.grants, &facts.on_entities(&selection, std::slice::from_ref(id))).verdict;
        let is_critical =
            !is_read(tool.name()) && house.picks(&self.settings.critical, id) != Some(false);
        if is_critical { verdict.min(Verdict::Ask) } else { verdict }
    }
}

/// It goes by the domain, since an entity may be registered before it has reported what it supports.
fn may_work_on(tool: &HouseTool, id: &str) -> bool {
    is_read(tool.name()) || id.split('.').next() == Some(tool.capability().domain())
}

fn shift([before, after]: [Verdict; 2]) -> Option<&'static str> {
    match after {
        _ if after == before => None,
        _ if after > before => Some("gains"),
        Verdict::Ask => Some("must_ask"),
        _ => Some("loses"),
    }
}
