// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The house actions that let someone in, or whose reach cannot be seen.

use crate::CapabilityId;

/// Their entities run whatever their author put in them.
const INDIRECT_DOMAINS: &[&str] = &["automation", "group", "scene", "script"];
/// Every other class, and no class, may be a way in.
const HARMLESS_COVERS: &[&str] =
    &["awning", "blind", "curtain", "damper", "shade", "shutter", "window"];

/// What risk depends on, besides an entity's domain. The default knows nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct EntityTraits {
    /// Home Assistant's `device_class`.
    pub device_class: Option<String>,
    /// Whether it passes calls on to other entities, as a light group does.
    pub has_members: bool,
}

/// Lists what is safe rather than what is not, so that a service added later is critical.
pub(super) fn is_critical(id: &CapabilityId, traits: &EntityTraits) -> bool {
    let action = id.action();
    traits.has_members
        || match id.domain() {
            "lock" => action != "lock",
            "alarm_control_panel" => !action.starts_with("alarm_arm_") && action != "alarm_trigger",
            "cover" => {
                let class = traits.device_class.as_deref().unwrap_or_default();
                !HARMLESS_COVERS.contains(&class)
                    && !action.starts_with("close_")
                    && !action.starts_with("stop_")
            }
            domain => INDIRECT_DOMAINS.contains(&domain),
        }
}
