// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Home Assistant: which tools a house offers, and what a call to one may send.

mod action;
mod code;
mod entity;
mod field;
mod filter;
mod history;
mod keywords;
mod offer;
mod places;
mod plan;
mod private;
mod report;
mod script;
mod selector;
mod settings;
mod sight;
mod span;
mod states;
mod timeline;
mod values;
mod wording;
mod words;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::action::{Action, ActionError};
pub use self::entity::Entity;
pub use self::history::History;
pub use self::keywords::ToolWords;
pub use self::offer::{HouseTool, Target};
use self::places::Places;
pub use self::plan::Plan;
use self::selector::{Entry, Selector};
pub use self::selector::{check_house_roles, picks_by_place};
pub use self::settings::{HouseSettings, check_ca_file};
use self::sight::Candidates;
pub use self::sight::Sight;

/// The listed part of a house, as Home Assistant last described it.
///
/// Its setters take the results of Home Assistant's commands as they come. It shows no entity that
/// the settings do not list, and keeps no token, signed URL, password or position of one that they do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct House {
    settings: HouseSettings,
    entities: BTreeMap<String, Entity>,
    /// Set if the owner's list names a place. `settings` then names the entities that it picks now.
    #[serde(skip)]
    candidates: Option<Box<Candidates>>,
    /// Descriptions by domain, then by service.
    services: Arc<Value>,
    texts: Arc<Value>,
    registered: BTreeMap<String, RegistryEntry>,
    places: Places,
}

/// An entity's entry in Home Assistant's registry. Not every entity has one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct RegistryEntry {
    is_group: bool,
    /// Whether it is hidden, or one of a device's settings or diagnostics.
    is_auxiliary: bool,
    /// Whether Home Assistant supplies a code when a call has none.
    has_default_code: bool,
    /// A script's key in Home Assistant's configuration.
    script_key: Option<String>,
}

impl House {
    /// The name of the tool that reads entities.
    pub const STATES: &str = "states";
    /// The parameter that holds the code of a lock or an alarm.
    const CODE: &str = "code";

    /// A house of which nothing is known yet.
    pub fn new(settings: HouseSettings) -> Self {
        let candidates =
            || Box::new(Candidates { settings: settings.clone(), entities: BTreeMap::new() });
        Self {
            candidates: picks_by_place(&settings.entities).then(candidates),
            settings,
            entities: BTreeMap::new(),
            services: Arc::default(),
            texts: Arc::default(),
            registered: BTreeMap::new(),
            places: Places::default(),
        }
    }

    /// Takes the result of `get_states`.
    pub fn set_states(&mut self, states: &Value) {
        let (settings, entities) = match &mut self.candidates {
            Some(candidates) => (&candidates.settings, &mut candidates.entities),
            None => (&self.settings, &mut self.entities),
        };
        let read = list(states).iter().filter_map(|state| Entity::new(state, settings));
        *entities = read.map(|entity| (entity.id().to_owned(), entity)).collect();
        self.relist();
    }

    /// Takes one entity's new state, or null if it has gone, and says whether the tools may differ.
    pub fn set_state(&mut self, entity_id: &str, state: &Value) -> bool {
        let Some(candidates) = &mut self.candidates else {
            return update(&mut self.entities, &self.settings, entity_id, state);
        };
        let may_differ = update(&mut candidates.entities, &candidates.settings, entity_id, state);
        if may_differ {
            self.relist();
        } else {
            self.refresh(entity_id);
        }
        may_differ
    }

    /// Takes the result of `get_services`.
    pub fn set_services(&mut self, services: Value) {
        self.services = Arc::new(services);
    }

    /// Takes the result of `frontend/get_translations` for the category `services`.
    pub fn set_texts(&mut self, mut translations: Value) {
        self.texts =
            Arc::new(translations.get_mut("resources").map(Value::take).unwrap_or_default());
    }

    /// Takes the result of `config/entity_registry/list`.
    pub fn set_entity_registry(&mut self, entries: &Value) {
        let read = |entry| {
            let id = text(entry, "entity_id")?;
            let is_group = text(entry, "platform") == Some("group");
            let domain = crate::row::domain_of(id);
            let is_set = |key: &&str| text(entry, key).is_some();
            let default_code = entry.pointer(&format!("/options/{domain}/default_code"));
            let facts = RegistryEntry {
                is_group,
                is_auxiliary: ["hidden_by", "entity_category"].iter().any(is_set),
                has_default_code: default_code
                    .and_then(Value::as_str)
                    .is_some_and(|it| !it.is_empty()),
                script_key: text(entry, "unique_id").filter(|_| domain == "script").map(Into::into),
            };
            Some((id.to_owned(), facts))
        };
        self.registered = list(entries).iter().filter_map(read).collect();
        self.places.set_entities(entries);
        self.relist();
    }

    /// Takes the result of `config/device_registry/list`.
    pub fn set_device_registry(&mut self, devices: &Value) {
        self.places.set_devices(devices);
        self.relist();
    }

    /// Takes the result of `config/area_registry/list`.
    pub fn set_area_registry(&mut self, areas: &Value) {
        self.places.set_areas(areas);
        self.relist();
    }

    /// Takes the result of `config/floor_registry/list`.
    pub fn set_floor_registry(&mut self, floors: &Value) {
        self.places.set_floors(floors);
        self.relist();
    }

    /// A listed entity.
    pub fn entity(&self, id: &str) -> Option<&Entity> {
        self.entities.get(id)
    }

    /// The globs of the settings that match no entity.
    pub fn unmatched_globs(&self) -> impl Iterator<Item = &str> {
        let (settings, entities) = match &self.candidates {
            Some(candidates) => (&candidates.settings, &candidates.entities),
            None => (&self.settings, &self.entities),
        };
        settings.entities.iter().map(String::as_str).filter(|written| {
            let glob = [written];
            let selector = Selector::new(&glob, &self.places);
            matches!(Entry::read(written), (Entry::Glob(_), false))
                && !entities.keys().any(|id| selector.selects(id) == Some(true))
        })
    }

    /// The id and the name of an entity's area.
    fn area_of(&self, entity: &Entity) -> Option<(&String, &String)> {
        self.places.area_of(entity.id()).map(|area| (&area.id, &area.name))
    }
}

/// Returns whether the entity has come, gone or changed in what tools are made from.
fn update(
    entities: &mut BTreeMap<String, Entity>,
    settings: &HouseSettings,
    entity_id: &str,
    state: &Value,
) -> bool {
    let Some(entity) = Entity::new(state, settings).filter(|new| new.id() == entity_id) else {
        return entities.remove(entity_id).is_some();
    };
    let is_alike = entities.get(entity_id).is_some_and(|old| old.has_same_abilities(&entity));
    entities.insert(entity_id.to_owned(), entity);
    !is_alike
}

fn text<'a>(object: &'a Value, key: &str) -> Option<&'a str> {
    object.get(key)?.as_str()
}

/// Home Assistant writes a list of one as the element alone in places, and an empty one as null.
fn list(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        one => std::slice::from_ref(one),
    }
}

fn list_at<'a>(object: &'a Value, key: &str) -> &'a [Value] {
    object.get(key).map_or(&[], list)
}
