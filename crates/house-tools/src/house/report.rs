// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Telling the model what an action really did.
//!
//! Home Assistant reports success whenever nothing raised an error, so the result goes by the
//! entity's state afterwards.

use authority::{MASKED, Risk, Secrets};
use mcp_catalog::ToolResult;
use serde_json::Value;

use super::{Action, House, private};

const UNDER_WAY: &[&str] =
    &["opening", "closing", "locking", "unlocking", "arming", "disarming", "pending", "returning"];
const FAILED: &[&str] = &["jammed", "unavailable", "error"];
pub(super) const MAX_RESPONSE_CHARS: usize = 64 << 10;

impl Action {
    /// Whether there is nothing to wait for. Many devices report only after the call has returned.
    pub fn has_shown(&self, house: &House) -> bool {
        self.risk() == Risk::Read || house.entity(self.before.id()) != Some(&self.before)
    }

    /// Whether the entity has gone to the state that was asked for, or is on its way. Only that shows
    /// that a code was right. For Housekey's own crates only.
    #[doc(hidden)]
    pub fn is_confirmed(&self, house: &House) -> bool {
        let Some(is) = house.entity(self.before.id()).map(super::Entity::state) else {
            return false;
        };
        // An alarm is `pending` because of an intruder, whatever was asked of it.
        let is_under_way = UNDER_WAY.contains(&is) && is != "pending";
        let has_opened = self.service == "open" && matches!(is, "open" | "unlocked");
        is != self.before.state()
            && (is_under_way || has_opened || self.intended_state() == Some(is))
    }

    /// The result of an action that Home Assistant accepted with `reply`.
    pub fn report(&self, house: &House, mut reply: Value) -> ToolResult {
        let summary = self.summary();
        let Some(after) = house.entity(self.before.id()) else {
            return ToolResult::error(format!(
                "Sent: {summary}. The entity has since gone from the house."
            ));
        };
        let (was, is) = (self.before.state(), after.state());
        let has_failed = self.risk() != Risk::Read && FAILED.contains(&is);
        let verdict = if has_failed {
            format!("Failed: {summary}. It is {is}.")
        } else if self.risk() == Risk::Read {
            format!("Done: {summary}.")
        } else if UNDER_WAY.contains(&is) {
            format!("Started: {summary}. It is still {is}; read its state to see how that ends.")
        } else if self.intended_state().is_some_and(|intended| intended != is) {
            format!("Not confirmed: {summary}. Home Assistant accepted the call, but it is {is}.")
        } else if *after == self.before {
            format!(
                "No change: {summary}. Home Assistant accepted the call, and the entity is as it was."
            )
        } else if was == is {
            format!("Done: {summary}.")
        } else {
            format!("Done: {summary}. It was {was}.")
        };

        let mut lines = vec![verdict, house.line(after)];
        if let Some(response) = reply.get_mut("response").filter(|response| !response.is_null()) {
            private::strip(response, &house.settings);
            lines.push(super::states::shortened(&response.to_string(), MAX_RESPONSE_CHARS));
        }
        let text = self.without_code(&lines.join("\n"));
        if has_failed { ToolResult::error(text) } else { ToolResult::text(text) }
    }

    /// The result of an action that Home Assistant answered with this `error` object.
    pub fn report_error(&self, house: &House, error: &Value) -> ToolResult {
        let message = super::text(error, "message").filter(|message| !private::is_signed(message));
        let message = message.unwrap_or("it gave no reason that can be shown");
        // Here even a code that is too short to be masked elsewhere is taken out.
        let message = match &self.stored_code {
            Some(code) => message.replace(code, MASKED),
            None => message.to_owned(),
        };
        let summary = self.summary();
        let verdict = match super::text(error, "code") {
            Some("invalid_format" | "service_validation_error" | "not_found") => {
                format!("Home Assistant refused to {summary}: {message}")
            }
            _ if message == "Unauthorized" => {
                format!("Home Assistant does not let the token's user {summary}.")
            }
            _ => format!(
                "Home Assistant failed to {summary}, and may have done part of it: {message}"
            ),
        };
        let state = house.entity(self.before.id()).map(|after| house.line(after));
        let lines: Vec<_> = [Some(verdict), state].into_iter().flatten().collect();
        ToolResult::error(self.without_code(&lines.join("\n")))
    }

    /// The hub does not hide so short a secret from agents, since they could guess at it that way.
    /// This text is of a call that the owner has approved.
    fn without_code(&self, text: &str) -> String {
        Secrets::new(&self.stored_code).mask_text(text).into_owned()
    }

    /// The state that the service is meant to end in, where that is certain.
    fn intended_state(&self) -> Option<&'static str> {
        Some(match (self.before.domain(), self.service.as_str()) {
            ("lock", "lock") => "locked",
            ("lock", "unlock") => "unlocked",
            ("cover", "open_cover") | ("valve", "open_valve") => "open",
            ("cover", "close_cover") | ("valve", "close_valve") => "closed",
            ("alarm_control_panel", "alarm_disarm") => "disarmed",
            ("alarm_control_panel", "alarm_arm_away") => "armed_away",
            ("alarm_control_panel", "alarm_arm_home") => "armed_home",
            ("alarm_control_panel", "alarm_arm_night") => "armed_night",
            ("alarm_control_panel", "alarm_arm_vacation") => "armed_vacation",
            ("alarm_control_panel", "alarm_arm_custom_bypass") => "armed_custom_bypass",
            ("switch" | "input_boolean", "turn_on") => "on",
            // A brightness of zero turns a light off.
            ("light", "turn_on") if self.data.is_empty() => "on",
            ("light" | "switch" | "input_boolean" | "fan", "turn_off") => "off",
            _ => return None,
        })
    }
}
