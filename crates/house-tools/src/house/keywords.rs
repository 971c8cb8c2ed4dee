// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The words by which a household would look for a tool.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Entity, House, HouseTool, words};

/// Each domain's everyday names, and the services that someone who says only that most likely wants.
const DOMAINS: &[(&str, &str, &str)] = &[
    ("alarm_control_panel", "alarm security secure burglar", "alarm_arm_away alarm_disarm"),
    ("automation", "routine rule", "trigger"),
    ("calendar", "appointment agenda schedule", "get_events create_event"),
    ("camera", "cctv webcam", "snapshot"),
    (
        "climate",
        "thermostat heating heat heater radiator cooling ac aircon air conditioning conditioner",
        "set_temperature",
    ),
    (
        "cover",
        "blind blinds curtain curtains shade shades shutter shutters awning garage gate",
        "open_cover close_cover",
    ),
    ("fan", "ventilation ventilator", "set_percentage"),
    ("humidifier", "dehumidifier humidity", "set_humidity"),
    ("lawn_mower", "grass", "start_mowing"),
    ("light", "lights lamp lamps bulb bulbs lighting", ""),
    ("lock", "door doors deadbolt", "lock unlock"),
    (
        "media_player",
        "tv television speaker music radio song stereo movie",
        "media_play media_pause volume_set",
    ),
    ("notify", "notification text tell", "send_message"),
    ("scene", "mood", ""),
    ("script", "routine", ""),
    ("switch", "plug outlet socket", ""),
    ("todo", "shopping grocery groceries list task chore", "add_item get_items"),
    ("vacuum", "hoover robot cleaner", "start return_to_base"),
    ("valve", "tap sprinkler sprinklers irrigation water", "open_valve close_valve"),
    ("water_heater", "boiler hot", "set_temperature"),
    ("weather", "forecast rain snow umbrella tomorrow", "get_forecasts"),
];

/// Other words for what a tool does. An entry that starts with `_` is for that service of any domain.
const TOOLS: &[(&str, &str)] = &[
    (
        House::STATES,
        "what which who where how is are any anyone status state check current sensor reading battery",
    ),
    (
        House::HISTORY,
        "happened when did was were overnight night yesterday earlier ago past last log",
    ),
    ("_turn_off", "shut disable"),
    ("_turn_on", "enable activate run"),
    ("alarm_control_panel_alarm_disarm", "turn off"),
    ("calendar_create_event", "add book"),
    ("camera_snapshot", "picture photo"),
    (
        "climate_set_temperature",
        "warm warmer cool cooler cold colder chilly freezing hot hotter degrees up down",
    ),
    ("climate_set_preset_mode", "eco boost comfort"),
    ("cover_close_cover", "shut lower down"),
    ("cover_open_cover", "raise up"),
    ("cover_set_cover_position", "halfway percent"),
    ("fan_set_percentage", "speed"),
    ("lawn_mower_start_mowing", "mow"),
    ("light_turn_on", "dim brighten brighter brightness color colour red green blue white"),
    ("media_player_media_next_track", "skip"),
    ("media_player_media_play", "resume"),
    ("media_player_play_media", "put album playlist"),
    ("media_player_select_source", "input channel"),
    ("media_player_volume_down", "quieter softer"),
    ("media_player_volume_mute", "silence"),
    ("media_player_volume_up", "louder"),
    ("tts_speak", "announce say"),
    ("vacuum_locate", "find"),
    ("vacuum_return_to_base", "dock charge"),
    ("vacuum_start", "clean"),
    ("valve_close_valve", "turn off shut"),
    ("valve_open_valve", "turn on irrigate"),
];

/// What a search should find a tool by, beside its name. For Housekey's own crates only.
#[doc(hidden)]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolWords {
    /// Other names for the tool.
    pub synonyms: BTreeSet<String>,
    /// What it acts on: the words of its entities' names and places.
    pub topics: BTreeSet<String>,
}

impl HouseTool {
    /// What a search should find it by. For Housekey's own crates only.
    #[doc(hidden)]
    pub fn words(&self) -> &ToolWords {
        &self.words
    }
}

impl House {
    /// `domain` is empty for a tool that reads, and `service` is then its name.
    pub(super) fn tool_words(&self, domain: &str, service: &str, targets: &[&Entity]) -> ToolWords {
        let mut found = ToolWords::default();
        let any_domain = format!("_{service}");
        let name =
            if domain.is_empty() { service.to_owned() } else { format!("{domain}_{service}") };
        for (_, synonyms) in TOOLS.iter().filter(|(tool, _)| *tool == name || *tool == any_domain) {
            found.synonyms.extend(words::split(synonyms));
        }
        if let Some((_, names, usual)) = DOMAINS.iter().find(|(known, ..)| *known == domain) {
            let is_usual = usual.split(' ').chain(["turn_on", "turn_off"]).any(|it| it == service);
            let tier = if is_usual { &mut found.synonyms } else { &mut found.topics };
            tier.extend(words::split(names));
        }
        // An entity's name alone asks for its present, not its past.
        for entity in targets.iter().filter(|_| name != Self::HISTORY) {
            let own = [entity.id(), entity.name(), entity.device_class().unwrap_or_default()];
            let names = own.into_iter().chain(self.place_names(entity));
            found.topics.extend(names.flat_map(words::split));
        }
        found
    }
}
