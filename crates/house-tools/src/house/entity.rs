// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! One listed entity.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{HouseSettings, list_at, private, text};
use crate::row::domain_of;

/// Where groups and scenes name the entities that they act on.
const MEMBER_KEYS: [&str; 2] = ["entity_id", "group_entities"];
const HIDDEN_STATE: &str = "(hidden)";
/// The classes of the sensors that tell of someone coming in, or of danger.
const GUARD_CLASSES: &[&str] = &[
    "carbon_monoxide",
    "door",
    "garage_door",
    "gas",
    "lock",
    "moisture",
    "opening",
    "safety",
    "smoke",
    "tamper",
    "window",
];

/// An entity's state, without its secrets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entity {
    id: String,
    state: String,
    pub(super) attributes: Value,
    pub(super) has_members: bool,
    /// Shows a change of a state that is hidden.
    last_updated: Option<String>,
    last_changed: Option<String>,
}

impl Entity {
    /// `None` unless `json` is the state of a listed entity.
    pub(super) fn new(json: &Value, settings: &HouseSettings) -> Option<Self> {
        let id = text(json, "entity_id").filter(|id| is_entity_id(id) && settings.lists(id))?;
        let mut attributes = json.get("attributes").cloned().unwrap_or_default();
        let has_members = MEMBER_KEYS.iter().any(|key| !list_at(&attributes, key).is_empty());
        private::strip(&mut attributes, settings);
        let mut entity = Self {
            id: id.to_owned(),
            state: text(json, "state")?.to_owned(),
            attributes,
            has_members,
            last_updated: text(json, "last_updated").map(str::to_owned),
            last_changed: text(json, "last_changed").map(str::to_owned),
        };
        if entity.is_available() && (entity.is_password() || private::is_signed(&entity.state)) {
            HIDDEN_STATE.clone_into(&mut entity.state);
        }
        Some(entity)
    }

    /// Its id, such as `lock.front_door`.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The name that its owner knows it by, or else its id.
    pub fn name(&self) -> &str {
        text(&self.attributes, "friendly_name").unwrap_or(&self.id)
    }

    /// Its state, such as `locked`.
    pub fn state(&self) -> &str {
        &self.state
    }

    pub(super) fn domain(&self) -> &str {
        domain_of(&self.id)
    }

    pub(super) fn is_available(&self) -> bool {
        self.state != "unavailable"
    }

    pub(super) fn is_password(&self) -> bool {
        text(&self.attributes, "mode") == Some("password")
    }

    pub(super) fn is_hidden(&self) -> bool {
        self.state == HIDDEN_STATE
    }

    /// What may be shown of a state that it once had. The recorder does not say whether a text was a
    /// password at the time, so only the text that is shown now is shown.
    pub(super) fn past_state<'a>(&self, state: &'a str) -> &'a str {
        let is_text = self.is_password() || matches!(self.domain(), "text" | "input_text");
        let is_known = state == self.state || state == "unavailable";
        if (is_text && !is_known) || private::is_signed(state) { HIDDEN_STATE } else { state }
    }

    pub(super) fn last_changed(&self) -> Option<Timestamp> {
        self.last_changed.as_ref()?.parse().ok()
    }

    /// Whether its state is a measurement, which may change all the time.
    pub(super) fn is_meter(&self) -> bool {
        let has = |key| text(&self.attributes, key).is_some();
        matches!(self.domain(), "sensor" | "geo_location")
            && (has("unit_of_measurement") || has("state_class"))
    }

    /// Whether it is a way in, or warns of danger.
    pub(super) fn guards_the_house(&self) -> bool {
        match self.domain() {
            "alarm_control_panel" | "cover" | "lock" | "person" | "siren" => true,
            "binary_sensor" => self.device_class().is_some_and(|it| GUARD_CLASSES.contains(&it)),
            _ => false,
        }
    }

    pub(super) fn device_class(&self) -> Option<&str> {
        text(&self.attributes, "device_class")
    }

    /// Whether it meets every condition of one of a target's or a selector's entity filters.
    pub(super) fn passes(&self, filter: &Value) -> bool {
        let allows = |key, found: Option<&str>| {
            let wanted = list_at(filter, key);
            wanted.is_empty() || wanted.iter().any(|wanted| wanted.as_str() == found)
        };
        let masks = list_at(filter, "supported_features");
        allows("domain", Some(self.domain()))
            && allows("device_class", self.device_class())
            && (masks.is_empty() || self.has_any_feature(masks))
    }

    /// Whether it has every bit of some mask.
    pub(super) fn has_any_feature(&self, masks: &[Value]) -> bool {
        let features = self.attributes.get("supported_features").and_then(Value::as_u64);
        masks
            .iter()
            .filter_map(Value::as_u64)
            .any(|mask| features.unwrap_or_default() & mask == mask)
    }

    /// Compares what tools are made from, and leaves out readings, which change all the time.
    pub(super) fn has_same_abilities(&self, other: &Self) -> bool {
        self.has_members == other.has_members && self.abilities().eq(other.abilities())
    }

    /// Keeps only what tools are made from.
    pub(super) fn forget_readings(&mut self) {
        self.attributes =
            self.abilities().map(|(key, value)| (key.clone(), value.clone())).collect();
        "unknown".clone_into(&mut self.state);
        (self.last_updated, self.last_changed) = (None, None);
    }

    /// The listed entities that it passes calls on to.
    pub(super) fn members(&self) -> impl Iterator<Item = &str> {
        MEMBER_KEYS.iter().flat_map(|key| list_at(&self.attributes, key)).filter_map(Value::as_str)
    }

    fn abilities(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.attributes.as_object().into_iter().flatten().filter(|(key, value)| {
            matches!(key.as_str(), "friendly_name" | "device_class" | "supported_features" | "mode")
                || key.starts_with("min")
                || key.starts_with("max")
                || value.get(0).is_some_and(Value::is_string)
        })
    }
}

/// This also rules out `all` and comma lists, which Home Assistant takes in place of an id.
pub(super) fn is_entity_id(id: &str) -> bool {
    let is_slug = |part: &str| {
        !part.is_empty()
            && part.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit() || b == b'_')
    };
    id.split_once('.').is_some_and(|(domain, name)| is_slug(domain) && is_slug(name))
}
