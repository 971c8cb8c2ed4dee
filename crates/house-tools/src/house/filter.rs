// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The arguments by which `states` and `history` pick entities.

use std::collections::BTreeSet;

use authority::escape;
use mcp_catalog::Object;
use serde_json::{Value, json};

use super::places::{self, Place};
use super::states::shortened;
use super::{Entity, House, list, words};

const MAX_NAME_CHARS: usize = 80;
const MAX_NAMES_IN_ERROR: usize = 60;

/// Every argument that is given must match.
pub(super) struct Filter<'a> {
    house: &'a House,
    /// Those that `domain`, `area` and `entity_id` leave.
    pub(super) entities: Vec<&'a Entity>,
    pub(super) has_ids: bool,
    pub(super) state: Option<String>,
    words: Vec<String>,
}

impl House {
    /// The entities that a read with these arguments could show, whatever their states are. For
    /// Housekey's own crates only.
    #[doc(hidden)]
    pub fn could_read(&self, arguments: &Object) -> Vec<&Entity> {
        Filter::new(self, arguments).map(|filter| filter.entities).unwrap_or_default()
    }
}

impl<'a> Filter<'a> {
    /// An error tells nothing of what is not in `house`, not even that it exists.
    pub(super) fn new(house: &'a House, arguments: &Object) -> Result<Self, String> {
        let given = |key| {
            let value = arguments.get(key)?.as_str()?.trim();
            (!value.is_empty()).then_some(value)
        };
        let mut entities = match given("area") {
            Some(name) => entities_at(house, name)?,
            None => house.entities.values().collect(),
        };
        if let Some(domain) = given("domain") {
            entities.retain(|entity| entity.domain().eq_ignore_ascii_case(domain));
        }
        let ids = known_ids(house, arguments.get("entity_id").map_or(&[], list))?;
        if !ids.is_empty() {
            entities.retain(|entity| ids.contains(entity.id()));
        }
        Ok(Self {
            house,
            entities,
            has_ids: !ids.is_empty(),
            state: given("state").map(normalized_state),
            words: words::split(given("text").unwrap_or_default()),
        })
    }

    /// Whether `state` and `text` match an entity that is, or was, in `state`.
    pub(super) fn passes(&self, entity: &Entity, state: &str) -> bool {
        self.state.as_ref().is_none_or(|wanted| *wanted == normalized_state(state))
            && self.has_words(entity, state)
    }

    pub(super) fn has_words(&self, entity: &Entity, state: &str) -> bool {
        if self.words.is_empty() {
            return true;
        }
        let own = [entity.id(), entity.name(), entity.device_class().unwrap_or_default(), state];
        let texts = own.into_iter().chain(self.house.place_names(entity));
        let known: Vec<_> = texts.flat_map(words::split).collect();
        self.words.iter().all(|wanted| known.iter().any(|word| words::matches(wanted, word)))
    }

    /// The filter's part of a tool's schema.
    pub(super) fn properties(state: &str) -> Object {
        let described = |description| json!({"type": "string", "description": description});
        let ids = json!({
            "anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}],
            "description": "An entity id, or a list of them",
        });
        let properties = [
            ("domain", described("The first part of an entity id, such as `light`")),
            ("area", described("The name, alias or id of an area or a floor")),
            ("entity_id", ids),
            ("state", described(state)),
            ("text", described("Whole words to find in the id, name, area or state")),
        ];
        properties.into_iter().map(|(name, schema)| (name.to_owned(), schema)).collect()
    }
}

fn normalized_state(state: &str) -> String {
    state.to_lowercase().replace(' ', "_")
}

fn known_ids<'a>(house: &'a House, ids: &[Value]) -> Result<BTreeSet<&'a str>, String> {
    let mut known = BTreeSet::new();
    for id in ids {
        let id = id.as_str().ok_or("`entity_id` takes an id or a list of ids")?.trim();
        match house.entity(&id.to_lowercase()) {
            Some(entity) => drop(known.insert(entity.id())),
            None if id.is_empty() => {}
            None => return Err(format!("no listed entity has the id `{}`; try `text`", shown(id))),
        }
    }
    Ok(known)
}

/// The entities in the area that `name` means, or else on the floor.
pub(super) fn entities_at<'a>(house: &'a House, name: &str) -> Result<Vec<&'a Entity>, String> {
    let areas = placed(house, |id| house.places.area_of(id));
    let floors = placed(house, |id| house.places.floor_of(id));
    for placed in [&areas, &floors] {
        let found = places::find(placed.iter().map(|(_, place)| *place), name);
        let ids: BTreeSet<_> = found.iter().map(|place| &place.id).collect();
        if !ids.is_empty() {
            let there = placed.iter().filter(|(_, place)| ids.contains(&place.id));
            return Ok(there.map(|(entity, _)| *entity).collect());
        }
    }
    let known = match (names(&areas), names(&floors)) {
        (areas, _) if areas.is_empty() => "No listed entity has an area; try `text`".to_owned(),
        (areas, floors) if floors.is_empty() => format!("Areas: {areas}"),
        (areas, floors) => format!("Areas: {areas}. Floors: {floors}"),
    };
    Err(format!("no listed entity is in an area or on a floor called `{}`. {known}.", shown(name)))
}

fn placed<'a>(
    house: &'a House,
    place_of: impl Fn(&str) -> Option<&'a Place>,
) -> Vec<(&'a Entity, &'a Place)> {
    house.entities.values().filter_map(|entity| Some((entity, place_of(entity.id())?))).collect()
}

fn names(placed: &[(&Entity, &Place)]) -> String {
    let all: BTreeSet<_> = placed.iter().map(|(_, place)| place.name.as_str()).collect();
    let mut names: Vec<_> = all.iter().take(MAX_NAMES_IN_ERROR).map(|name| shown(name)).collect();
    if all.len() > names.len() {
        names.push(format!("and {} more", all.len() - names.len()));
    }
    names.join(", ")
}

/// `text` as a short part of one line.
pub(super) fn shown(text: &str) -> String {
    escape(&shortened(text, MAX_NAME_CHARS)).into_owned()
}
