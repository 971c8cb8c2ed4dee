// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What the owner can choose when approving a call.

use std::time::Duration;

use hub_api::{Approval, LearnedRule};

use crate::{in_backticks, time};

const IN_ROOT: &str = "for paths in the root";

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
pub(crate) fn offered_rules(approval: &Approval, rules: &[String]) -> String {
    match approval.tool_rule {
        Some(_) => rules.join(", "),
        None => format!("{} {IN_ROOT}", in_backticks(rules)),
    }
}

/// Which paths a shell rule covers. A rule for a tool says that itself.
pub fn rule_reach(rule: &LearnedRule) -> Option<&'static str> {
    rule.tool_rule.is_none().then_some(if rule.stays_in_root { IN_ROOT } else { "for any path" })
}

/// A rule with its reach and its end: "`mkdir` for paths in the root, for good".
pub fn rule_with_end(rule: &LearnedRule) -> String {
    let words = match rule_reach(rule) {
        Some(reach) => format!("`{}` {reach}", rule.rule),
        None => rule.rule.clone(),
    };
    match rule.expires_at {
        Some(end) => format!("{words}, until {}", time::local(end)),
        None => format!("{words}, for good"),
    }
}
