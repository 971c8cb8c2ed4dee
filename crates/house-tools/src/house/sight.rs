// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Parts of a house: what a list picks, and copies that hold no more than that.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use authority::Problem;
use serde_json::Value;

use super::selector::{Entry, Selector};
use super::{Entity, House, HouseSettings, private};

/// Which of a house's listed entities one caller may see through one tool. The default is all of them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sight(Option<Arc<BTreeSet<String>>>);

impl Sight {
    /// These entities, and no others.
    pub fn only(entities: BTreeSet<String>) -> Self {
        Self(Some(Arc::new(entities)))
    }
}

/// For Housekey's own crates only.
#[doc(hidden)]
impl House {
    /// The ids of the listed entities.
    pub fn ids(&self) -> impl Iterator<Item = &String> {
        self.entities.keys()
    }

    /// A copy in which nothing tells of an entity that is out of `sight`.
    #[must_use]
    pub fn seen_through(&self, sight: &Sight) -> Self {
        let mut seen = Self { entities: BTreeMap::new(), candidates: None, ..self.clone() };
        match &sight.0 {
            Some(ids) => seen.list_only(&self.entities, |id| ids.contains(id)),
            None => seen.entities.clone_from(&self.entities),
        }
        seen
    }

    /// A copy with only what tools are made from and where entities are. It has no state or reading,
    /// so it changes seldom and may be stored.
    #[must_use]
    pub fn blueprint(&self) -> Self {
        let domains: BTreeSet<_> = self.entities.values().map(Entity::domain).collect();
        let of_domains = |all: &Value, domain_of: fn(&str) -> Option<&str>| {
            let all = all.as_object().into_iter().flatten();
            let kept = all.filter(|(key, _)| domain_of(key).is_some_and(|it| domains.contains(it)));
            Arc::new(kept.map(|(key, value)| (key.clone(), value.clone())).collect())
        };
        let widest = self.candidates.as_ref().map_or(&self.settings, |it| &it.settings);
        let mut blueprint = self.seen_through(&Sight::default());
        blueprint.entities.values_mut().for_each(Entity::forget_readings);
        blueprint.services = of_domains(&self.services, |key| Some(key));
        blueprint.texts = of_domains(&self.texts, |key| key.split('.').nth(1));
        blueprint.registered.retain(|id, _| self.entities.contains_key(id));
        blueprint.places.retain(|id| widest.lists(id));
        blueprint
    }

    /// The listed entities that `list` is sure to pick.
    pub fn selected(&self, list: &[String]) -> BTreeSet<String> {
        let selector = Selector::new(list, &self.places);
        self.ids().filter(|id| selector.selects(id) == Some(true)).cloned().collect()
    }

    /// The listed entities that `list` may pick, and the groups and scenes that pass calls on to them.
    pub fn leading_to(&self, list: &[String]) -> BTreeSet<String> {
        let selector = Selector::new(list, &self.places);
        let mut found: BTreeSet<_> =
            self.ids().filter(|id| selector.selects(id) != Some(false)).cloned().collect();
        while let Some(group) = self.entities.values().find(|entity| {
            !found.contains(entity.id()) && entity.members().any(|id| found.contains(id))
        }) {
            found.insert(group.id().to_owned());
        }
        found
    }

    /// Whether `list` picks an entity, listed or not. `None` if that depends on an unknown place.
    pub fn picks(&self, list: &[String], id: &str) -> Option<bool> {
        Selector::new(list, &self.places).selects(id)
    }

    /// The entities that have a place in the registry, also those that report no state just now.
    pub fn registered_ids(&self) -> impl Iterator<Item = &String> {
        self.places.entity_ids()
    }

    /// The name of an entity's area.
    pub fn area_name(&self, id: &str) -> Option<&str> {
        self.places.area_of(id).map(|area| area.name.as_str())
    }

    /// Warns of each area and floor in `list` that is not known. Paths are indexes.
    pub fn check_places(&self, list: &[String], is_critical: bool) -> Vec<Problem> {
        let mut problems = Vec::new();
        for (index, written) in list.iter().enumerate() {
            let (entry, excludes) = Entry::read(written);
            let (kind, name, found, all) = match entry {
                Entry::Glob(_) => continue,
                Entry::Area(name) => {
                    ("area", name, self.places.find_areas(name), self.places.areas())
                }
                Entry::Floor(name) => {
                    ("floor", name, self.places.find_floors(name), self.places.floors())
                }
            };
            let cause = if !self.places.is_loaded() {
                "the house has not told where its entities are".to_owned()
            } else if found.is_empty() {
                format!("the house has no {kind} `{name}`")
            } else {
                continue;
            };
            let effect = match (is_critical, excludes) {
                (true, true) => "excludes nothing",
                (true, false) => "makes every action ask",
                (false, true) => "excludes everything",
                (false, false) => "picks nothing",
            };
            let problem = Problem::warning(format!("{cause}, so `{written}` {effect}"));
            problems
                .push(problem.suggest(name, all.values().map(|it| it.name.as_str())).at([index]));
        }
        problems
    }

    /// Warns of each entry of `list` that stands for no listed entity. Paths are indexes.
    pub fn check_matches(&self, list: &[String]) -> Vec<Problem> {
        let mut problems = Vec::new();
        for (index, written) in list.iter().enumerate() {
            let entry = [written.strip_prefix('!').unwrap_or(written)];
            let selector = Selector::new(&entry, &self.places);
            if self.ids().all(|id| selector.selects(id) == Some(false)) {
                let problem =
                    Problem::warning(format!("`{written}` matches none of the service's entities"));
                problems
                    .push(problem.suggest(entry[0], self.ids().map(String::as_str)).at([index]));
            }
        }
        problems
    }
}

impl House {
    /// Works out again what a list with places picks, after the entities or their places have changed.
    pub(super) fn relist(&mut self) {
        let Some(candidates) = self.candidates.take() else { return };
        let selector = Selector::new(&candidates.settings.entities, &self.places);
        let ids = candidates.entities.keys().map(String::as_str);
        let listed: BTreeSet<_> = ids.filter(|id| selector.selects(id) == Some(true)).collect();
        self.list_only(&candidates.entities, |id| listed.contains(id));
        self.candidates = Some(candidates);
    }

    /// Makes some of `all` the listed entities. The settings then name just those.
    fn list_only(&mut self, all: &BTreeMap<String, Entity>, is_kept: impl Fn(&str) -> bool) {
        self.settings.entities = all.keys().filter(|id| is_kept(id)).cloned().collect();
        let kept = all.iter().filter(|(id, _)| is_kept(id));
        self.entities = kept.map(|(id, entity)| (id.clone(), self.shown(entity, all))).collect();
    }

    /// Takes the new readings of one candidate, if it is listed.
    pub(super) fn refresh(&mut self, id: &str) {
        let Some(all) = self.candidates.as_ref().map(|it| &it.entities) else { return };
        if let Some(entity) = all.get(id).filter(|_| self.entities.contains_key(id)) {
            let shown = self.shown(entity, all);
            self.entities.insert(id.to_owned(), shown);
        }
    }

    /// One of `all`, without the ids of those that are not listed.
    fn shown(&self, entity: &Entity, all: &BTreeMap<String, Entity>) -> Entity {
        let mut shown = entity.clone();
        private::strip(&mut shown.attributes, &self.settings);
        remove_ids(&mut shown.attributes, &|id| all.contains_key(id) && !self.settings.lists(id));
        shown
    }
}

/// What a list with places may pick, depending on where things are. Nothing is shown from here.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Candidates {
    /// As the owner wrote them.
    pub(super) settings: HouseSettings,
    pub(super) entities: BTreeMap<String, Entity>,
}

/// An attribute of any name may hold another entity's id, as a person's `source` does.
fn remove_ids(value: &mut Value, is_hidden: &dyn Fn(&str) -> bool) {
    let stays = |value: &mut Value| {
        remove_ids(value, is_hidden);
        !value.as_str().is_some_and(is_hidden)
    };
    match value {
        Value::Array(items) => items.retain_mut(stays),
        Value::Object(fields) => fields.retain(|key, value| !is_hidden(key) && stays(value)),
        _ => {}
    }
}
