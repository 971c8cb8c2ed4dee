// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The tool `states`.

use std::fmt::Write;

use authority::{Risk, escape};
use mcp_catalog::{Object, ToolResult};
use serde_json::{Value, json};

use super::{Entity, House, HouseTool, Target, text};
use crate::CapabilityId;
use crate::capability::HOUSE_SCOPE;

const DEFAULT_LIMIT: usize = 200;
const MAX_VALUE_CHARS: usize = 300;
/// Shown elsewhere on the line, or of use only to a dashboard.
const QUIET_ATTRIBUTES: &[&str] = &[
    "friendly_name",
    "unit_of_measurement",
    "icon",
    "editable",
    "attribution",
    "state_class",
    "supported_features",
    "supported_color_modes",
    "xy_color",
    "hs_color",
    "order",
];

impl House {
    /// Answers a call to `states` with one line an entity.
    pub fn states(&self, arguments: &Object) -> ToolResult {
        let filter = |key| {
            arguments.get(key).and_then(Value::as_str).unwrap_or_default().trim().to_lowercase()
        };
        let (domain, area, words) = (filter("domain"), filter("area"), filter("text"));
        let (areas, floors) = (self.places.find_areas(&area), self.places.find_floors(&area));
        let is_there = |id: &str| {
            self.places.area_of(id).is_some_and(|area| areas.contains(&area))
                || self.places.floor_of(id).is_some_and(|floor| floors.contains(&floor))
        };
        let is_wanted = |entity: &&Entity| {
            let area_name = self.area_of(entity).map_or("", |(_, name)| name);
            let searched =
                [entity.id(), entity.name(), area_name, entity.state()].join(" ").to_lowercase();
            (domain.is_empty() || domain == entity.domain())
                && (area.is_empty() || is_there(entity.id()))
                && words.split_whitespace().all(|word| searched.contains(word))
        };
        let found: Vec<_> = self.entities.values().filter(is_wanted).collect();
        let limit =
            arguments.get("limit").and_then(Value::as_u64).and_then(|limit| limit.try_into().ok());
        let mut lines: Vec<_> = found
            .iter()
            .take(limit.unwrap_or(DEFAULT_LIMIT))
            .map(|entity| self.line(entity))
            .collect();
        match found.len() - lines.len() {
            0 if lines.is_empty() => lines.push("No listed entity matches.".to_owned()),
            0 => {}
            more => lines.push(format!("... and {more} more. Add a filter, or raise `limit`.")),
        }
        ToolResult::text(lines.join("\n"))
    }

    /// `light.bed "Bed Light" [Bedroom]: on, brightness=128`
    pub(super) fn line(&self, entity: &Entity) -> String {
        let mut line = format!("{} \"{}\"", entity.id(), entity.name());
        if let Some((_, area)) = self.area_of(entity) {
            let _ = write!(line, " [{area}]");
        }
        let _ = write!(line, ": {}", entity.state());
        if let Some(unit) = text(&entity.attributes, "unit_of_measurement") {
            let _ = write!(line, " {unit}");
        }
        for (key, value) in entity.attributes.as_object().into_iter().flatten() {
            let is_empty = value.is_null() || value.as_array().is_some_and(Vec::is_empty);
            if !is_empty && !QUIET_ATTRIBUTES.contains(&key.as_str()) {
                let _ = write!(line, ", {key}={}", shortened(&value.to_string(), MAX_VALUE_CHARS));
            }
        }
        // A name with a line break in it must not pass for another entity.
        escape(&line).into_owned()
    }

    pub(super) fn states_tool(&self) -> HouseTool {
        let described = |description| json!({"type": "string", "description": description});
        let target = |id: &String| Target { entity_id: id.clone(), risk: Risk::Read };
        HouseTool {
            name: Self::STATES.to_owned(),
            capability: CapabilityId::new(HOUSE_SCOPE, Self::STATES, "read"),
            description: "Read the house's entities, one a line: id, name, [area], state and \
                attributes. Without a filter, all that you may see."
                .to_owned(),
            input_schema: json!({
                "type": "object",
                "properties": {
                    "domain": described("The first part of an entity id, such as `light`"),
                    "area": described("An area's name or id"),
                    "text": described("Words to find in the id, name, area or state"),
                    "limit": {"type": "integer", "minimum": 1, "default": DEFAULT_LIMIT},
                },
                "additionalProperties": false,
            }),
            targets: self.entities.keys().map(target).collect(),
        }
    }
}

pub(super) fn shortened(text: &str, max_chars: usize) -> String {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{}... (cut)", text.split_at(end).0),
        None => text.to_owned(),
    }
}
