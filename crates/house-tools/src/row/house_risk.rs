// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The house actions that let someone in, weaken a safeguard, or whose reach cannot be seen.

use super::door_names::names_a_door;
use crate::CapabilityId;

/// No action of these is critical in itself. A domain that is named nowhere in this file is
/// critical: scripts, scenes and automations run whatever their author put in them.
#[rustfmt::skip]
const ORDINARY_DOMAINS: &[&str] = &[
    "calendar", "climate", "counter", "date", "datetime", "fan", "humidifier", "image_processing",
    "input_boolean", "input_datetime", "input_number", "input_select", "light", "media_player",
    "notify", "number", "schedule", "select", "switch", "time", "timer", "timer_list", "todo",
    "utility_meter", "water_heater", "weather",
];
/// Every other class, and no class, may be a way in.
const HARMLESS_COVERS: &[&str] =
    &["awning", "blind", "curtain", "damper", "shade", "shutter", "window"];
const VACUUM_CHORES: &[&str] =
    &["start", "pause", "stop", "return_to_base", "locate", "clean_spot", "set_fan_speed"];

/// What risk depends on, besides an entity's domain. The default knows nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct EntityTraits {
    /// Home Assistant's `device_class`.
    pub device_class: Option<String>,
    /// Whether it passes calls on to other entities, as a light group does.
    pub has_members: bool,
    /// What it is called. A name can only raise the risk.
    pub names: Vec<String>,
    /// Whether it holds a password.
    pub is_password: bool,
    /// Its state. Without one, the risk is the least that any state gives.
    pub state: Option<String>,
}

/// When an action is critical.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Critical {
    Never,
    Always,
    /// In every state but this one.
    Unless(&'static str),
}

pub(super) fn is_critical(id: &CapabilityId, traits: &EntityTraits) -> bool {
    let state = traits.state.as_deref();
    match Critical::of(id.domain(), id.action(), traits) {
        Critical::Never => false,
        Critical::Always => true,
        Critical::Unless(safe) => state.is_some_and(|state| state != safe),
    }
}

impl Critical {
    /// Lists what is safe rather than what is not, so that a service added later is critical.
    pub(crate) fn of(domain: &str, action: &str, traits: &EntityTraits) -> Self {
        if traits.has_members {
            return Self::Always;
        }
        let class = traits.device_class.as_deref();
        let has_door_name = || traits.names.iter().any(|name| names_a_door(name));
        let is_harmless_cover =
            || class.is_some_and(|class| HARMLESS_COVERS.contains(&class)) && !has_door_name();
        let is_safe = match domain {
            // Arming ends an alarm, or leaves the mode that it was in. Triggering is critical too:
            // a panel may be set to disarm afterwards.
            "alarm_control_panel" if action.starts_with("alarm_arm_") => {
                return Self::Unless("disarmed");
            }
            // Even turning it on can silence it, with a volume or a duration.
            "siren" => return Self::Unless("off"),
            "cover" if is_harmless_cover() => true,
            // Many report `open` or `closed` while they close, and stopping then leaves them open.
            "cover" | "valve" if action.starts_with("stop_") => return Self::Unless("opening"),
            "cover" | "valve" => action.starts_with("close_"),
            "lock" => action == "lock",
            "alert" => action == "turn_on",
            "assist_satellite" => action == "announce",
            // Intercoms open their door with a button. The other classes restart or update a device.
            "button" | "input_button" => {
                class == Some("identify") || (class.is_none() && !has_door_name())
            }
            "camera" => matches!(action, "turn_on" | "enable_motion_detection"),
            "lawn_mower" => matches!(action, "dock" | "pause" | "stop"),
            // A raw radio code can be a garage door's.
            "remote" => matches!(action, "turn_on" | "turn_off" | "toggle"),
            "text" | "input_text" => !traits.is_password,
            "update" => matches!(action, "skip" | "clear_skipped"),
            "vacuum" => VACUUM_CHORES.contains(&action),
            _ => ORDINARY_DOMAINS.contains(&domain),
        };
        if is_safe { Self::Never } else { Self::Always }
    }

    /// Completes "it asks when ...", if that depends on the state.
    pub(crate) fn condition(self, domain: &str) -> Option<String> {
        let thing = domain.trim_end_matches("_control_panel");
        match self {
            Self::Never | Self::Always => None,
            Self::Unless(state) => Some(format!("the {thing} is not {state}")),
        }
    }
}
