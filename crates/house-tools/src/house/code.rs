// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The code of a lock or an alarm.

use serde_json::Value;

use super::{Action, ActionError, Entity, House};

impl Action {
    /// Whether the caller gave a code, which may be a guess.
    pub(super) fn has_callers_code(&self) -> bool {
        has_keypad(&self.before) && self.data.contains_key(House::CODE)
    }

    /// Takes the owner's code for this entity, if the action has a use for one.
    pub(super) fn supply_code(&mut self, stored: Option<&str>) -> Result<(), ActionError> {
        let id = || self.before.id().to_owned();
        // Some integrations want a code to let someone in, and do not say so.
        let lets_in = matches!(self.service.as_str(), "unlock" | "open" | "alarm_disarm");
        match stored.filter(|_| has_keypad(&self.before)) {
            // Wrong guesses could make the device itself lock the owner out.
            Some(_) if self.has_callers_code() => return Err(ActionError::CodeIsStored(id())),
            Some(code) if self.needs_code || lets_in => self.stored_code = Some(code.to_owned()),
            None if self.needs_code && self.data.get(House::CODE).is_none_or(|code| code == "") => {
                return Err(ActionError::NeedsCode(id()));
            }
            _ => {}
        }
        Ok(())
    }
}

impl House {
    /// Whether `service` fails without a code. Home Assistant may have a default one of its own.
    pub(super) fn needs_code(&self, entity: &Entity, service: &str) -> bool {
        let is_set = |key| entity.attributes.get(key).is_some_and(|value| !value.is_null());
        let is_wanted = match (entity.domain(), service) {
            ("lock", _) | ("alarm_control_panel", "alarm_disarm") => is_set("code_format"),
            ("alarm_control_panel", _) if service.starts_with("alarm_arm_") => {
                entity.attributes.get("code_arm_required") == Some(&Value::Bool(true))
            }
            _ => false,
        };
        is_wanted && !self.registered.get(entity.id()).is_some_and(|entry| entry.has_default_code)
    }

    /// Whether a secret of this name would be an entity's code. For Housekey's own crates only.
    #[doc(hidden)]
    pub fn can_have_code(entity_id: &str) -> bool {
        super::entity::is_entity_id(entity_id)
            && matches!(crate::row::domain_of(entity_id), "lock" | "alarm_control_panel")
    }
}

fn has_keypad(entity: &Entity) -> bool {
    House::can_have_code(entity.id())
}
