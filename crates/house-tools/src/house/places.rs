// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Where entities are: the house's areas and floors, from Home Assistant's registries.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Entity, House, list, list_at, text};

/// The places of all entities, listed or not, since a list may pick entities by their place.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Places {
    entities: BTreeMap<String, Placement>,
    devices: BTreeMap<String, Placement>,
    areas: BTreeMap<String, Place>,
    floors: BTreeMap<String, Place>,
    time_zone: Option<String>,
    has_entities: bool,
    has_devices: bool,
}

/// An area or a floor.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Place {
    pub(super) id: String,
    pub(super) name: String,
    pub(super) aliases: Vec<String>,
    /// The id of an area's floor.
    floor: Option<String>,
}

/// The area of an entity or a device, and the device whose area it takes if it has none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Placement {
    area: Option<String>,
    device: Option<String>,
}

impl House {
    /// Takes the result of `get_config`, and keeps only the time zone.
    pub fn set_config(&mut self, config: &Value) {
        self.places.time_zone = text(config, "time_zone").map(str::to_owned);
    }

    /// The name of its time zone, such as `Europe/Oslo`.
    #[doc(hidden)]
    pub fn time_zone(&self) -> Option<&str> {
        self.places.time_zone.as_deref()
    }

    /// The names and aliases of an entity's area and floor.
    pub(super) fn place_names(&self, entity: &Entity) -> impl Iterator<Item = &str> {
        let places = [self.places.area_of(entity.id()), self.places.floor_of(entity.id())];
        let names = places.into_iter().flatten();
        names.flat_map(|place| place.aliases.iter().chain([&place.name])).map(String::as_str)
    }
}

impl Places {
    pub(super) fn set_entities(&mut self, entries: &Value) {
        self.entities = placements(entries, "entity_id", "device_id");
        self.has_entities = entries.is_array();
    }

    pub(super) fn set_devices(&mut self, entries: &Value) {
        self.devices = placements(entries, "id", "parent_device_id");
        self.has_devices = entries.is_array();
    }

    pub(super) fn set_areas(&mut self, entries: &Value) {
        self.areas = places(entries, "area_id");
    }

    pub(super) fn set_floors(&mut self, entries: &Value) {
        self.floors = places(entries, "floor_id");
    }

    /// Without both registries, an entity that seems to be nowhere may be anywhere.
    pub(super) fn is_loaded(&self) -> bool {
        self.has_entities && self.has_devices
    }

    pub(super) fn entity_ids(&self) -> impl Iterator<Item = &String> {
        self.entities.keys()
    }

    pub(super) fn areas(&self) -> &BTreeMap<String, Place> {
        &self.areas
    }

    pub(super) fn floors(&self) -> &BTreeMap<String, Place> {
        &self.floors
    }

    /// Keeps the areas of some entities, and no device.
    pub(super) fn retain(&mut self, is_kept: impl Fn(&str) -> bool) {
        let placement = |id: &String| {
            let area = self.area_of(id).map(|area| area.id.clone());
            (id.clone(), Placement { area, device: None })
        };
        self.entities = self.entities.keys().filter(|id| is_kept(id)).map(placement).collect();
        self.devices.clear();
    }

    /// An entity's own area, or else its device's, or else that of the device's parent. Like Home
    /// Assistant it looks no further, so a cycle of parents does no harm.
    pub(super) fn area_of(&self, entity_id: &str) -> Option<&Place> {
        let owner = |placement: &&Placement| self.devices.get(placement.device.as_ref()?);
        let chain = std::iter::successors(self.entities.get(entity_id), owner);
        self.areas.get(chain.take(3).find_map(|placement| placement.area.as_ref())?)
    }

    pub(super) fn floor_of(&self, entity_id: &str) -> Option<&Place> {
        self.floors.get(self.area_of(entity_id)?.floor.as_ref()?)
    }

    /// The areas that `name` means. There can be several, since areas may share an alias.
    pub(super) fn find_areas(&self, name: &str) -> Vec<&Place> {
        find(self.areas.values(), name)
    }

    /// The floors that `name` means.
    pub(super) fn find_floors(&self, name: &str) -> Vec<&Place> {
        find(self.floors.values(), name)
    }
}

/// Names come before ids, and ids before aliases: a renamed area keeps its old name as its id.
pub(super) fn find<'a>(places: impl Iterator<Item = &'a Place>, name: &str) -> Vec<&'a Place> {
    let name = normalized(name);
    let ranked: Vec<_> = places.filter_map(|place| Some((rank(place, &name)?, place))).collect();
    let best = ranked.iter().map(|(rank, _)| *rank).min();
    ranked.into_iter().filter(|(rank, _)| Some(*rank) == best).map(|(_, place)| place).collect()
}

fn rank(place: &Place, wanted: &str) -> Option<usize> {
    let mut names = [&place.name, &place.id].into_iter().chain(&place.aliases);
    names.position(|name| normalized(name) == wanted).map(|position| position.min(2))
}

/// Home Assistant ignores case and spaces in names too.
fn normalized(name: &str) -> String {
    name.split_whitespace().collect::<String>().to_lowercase()
}

fn placements(entries: &Value, id_key: &str, device_key: &str) -> BTreeMap<String, Placement> {
    let read = |entry| {
        let [area, device] = ["area_id", device_key].map(|key| text(entry, key).map(str::to_owned));
        Some((text(entry, id_key)?.to_owned(), Placement { area, device }))
    };
    list(entries).iter().filter_map(read).collect()
}

fn places(entries: &Value, id_key: &str) -> BTreeMap<String, Place> {
    let read = |entry| {
        let aliases = list_at(entry, "aliases").iter().filter_map(Value::as_str);
        let place = Place {
            id: text(entry, id_key)?.to_owned(),
            name: text(entry, "name")?.to_owned(),
            aliases: aliases.map(str::to_owned).collect(),
            floor: text(entry, "floor_id").map(str::to_owned),
        };
        Some((place.id.clone(), place))
    };
    list(entries).iter().filter_map(read).collect()
}
