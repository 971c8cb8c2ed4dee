// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The tool `states`.

use std::fmt::Write;

use authority::{Risk, escape};
use jiff::tz::TimeZone;
use jiff::{Timestamp, Zoned};
use mcp_catalog::{Object, ToolResult};
use serde_json::{Value, json};

use super::filter::Filter;
use super::{Entity, House, HouseTool, Target, text};
use crate::CapabilityId;
use crate::capability::HOUSE_SCOPE;

pub(super) const NO_MATCH: &str = "No listed entity matches.";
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
    /// Answers a call to `states` with one line an entity. Times are in UTC.
    pub fn states(&self, arguments: &Object) -> ToolResult {
        self.states_at(arguments, &Timestamp::now().to_zoned(TimeZone::UTC))
    }

    /// The same with times in the zone of `now`. For Housekey's own crates only.
    #[doc(hidden)]
    pub fn states_at(&self, arguments: &Object, now: &Zoned) -> ToolResult {
        let filter = match Filter::new(self, arguments) {
            Ok(filter) => filter,
            Err(error) => return ToolResult::error(error),
        };
        let is_wanted = |entity: &&Entity| filter.passes(entity, entity.state());
        let found: Vec<_> = filter.entities.iter().copied().filter(is_wanted).collect();
        let limit =
            arguments.get("limit").and_then(Value::as_u64).and_then(|limit| limit.try_into().ok());
        let mut lines: Vec<_> = found
            .iter()
            .take(limit.unwrap_or(DEFAULT_LIMIT))
            .map(|entity| self.line(entity) + &last_change(entity, now).unwrap_or_default())
            .collect();
        match found.len() - lines.len() {
            0 if lines.is_empty() => lines.push(NO_MATCH.to_owned()),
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
        let mut properties = Filter::properties("The whole state, such as `on` or `unlocked`");
        let limit = json!({"type": "integer", "minimum": 1, "default": DEFAULT_LIMIT});
        properties.insert("limit".to_owned(), limit);
        let description = "Read the house's entities, one a line: id, name, [area], state, attributes \
            and when the state last changed. Without a filter, all that you may see.";
        self.reading_tool(Self::STATES, description, properties)
    }

    /// A tool of Housekey's own that reads any listed entity.
    pub(super) fn reading_tool(
        &self,
        name: &str,
        description: &str,
        properties: Object,
    ) -> HouseTool {
        let target = |id: &String| Target::new(id, Risk::Read);
        HouseTool {
            name: name.to_owned(),
            capability: CapabilityId::new(HOUSE_SCOPE, name, "read"),
            description: description.to_owned(),
            input_schema: json!({
                "type": "object",
                "properties": properties,
                "additionalProperties": false,
            }),
            targets: self.entities.keys().map(target).collect(),
            words: self.tool_words("", name, &Vec::from_iter(self.entities.values())),
        }
    }
}

/// `, changed 2026-12-24 02:14:07 CET (5h 3m ago)`
fn last_change(entity: &Entity, now: &Zoned) -> Option<String> {
    let at = entity.last_changed()?.to_zoned(now.time_zone().clone());
    let age = match at.duration_until(now).as_secs().max(0) {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m", seconds / 60),
        seconds @ ..86_400 => format!("{}h {}m", seconds / 3600, seconds % 3600 / 60),
        seconds => format!("{}d {}h", seconds / 86_400, seconds % 86_400 / 3600),
    };
    Some(format!(", changed {} ({age} ago)", at.strftime("%F %T %Z")))
}

pub(super) fn shortened(text: &str, max_chars: usize) -> String {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{}... (cut)", text.split_at(end).0),
        None => text.to_owned(),
    }
}
