// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What the owner can choose when approving a call.

use std::time::Duration;

use hub_api::{Approval, LearnedRule};

use crate::{in_backticks, time};

/// The rules that a wide approval would learn, unless they are none or just the suggested ones.
pub fn wider_rules(approval: &Approval) -> Option<&[String]> {
    let Approval { suggest, collapsed, .. } = approval;
    if collapsed.is_empty() || collapsed == suggest { None } else { Some(collapsed) }
}

/// How long a learned rule lasts, in the whole seconds that the hub takes: at least one.
pub fn rule_seconds(lifetime: Duration) -> u64 {
    lifetime.as_secs().max(1)
}

/// Offered rules in one line. A shell prefix is in backticks, and a rule for a tool is a phrase.
pub fn offered_rules(approval: &Approval, rules: &[String]) -> String {
    if approval.tool_rule.is_some() { rules.join(", ") } else { in_backticks(rules) }
}

/// A rule with its end: "`mkdir`, for good", or "`ls`, until 2026-01-31 08:00:00".
pub fn rule_with_end(rule: &LearnedRule) -> String {
    let words =
        if rule.tool_rule.is_some() { rule.rule.clone() } else { format!("`{}`", rule.rule) };
    match rule.expires_at {
        Some(end) => format!("{words}, until {}", time::local(end)),
        None => format!("{words}, for good"),
    }
}
