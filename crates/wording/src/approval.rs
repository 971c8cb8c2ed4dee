// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What the owner can choose when approving a call.

use std::time::Duration;

use hub_api::Approval;

/// The rules that a wide approval would learn, unless they are none or just the suggested ones.
pub fn wider_rules(approval: &Approval) -> Option<&[String]> {
    let Approval { suggest, collapsed, .. } = approval;
    if collapsed.is_empty() || collapsed == suggest { None } else { Some(collapsed) }
}

/// How long a learned rule lasts, in the whole seconds that the hub takes: at least one.
pub fn rule_seconds(lifetime: Duration) -> u64 {
    lifetime.as_secs().max(1)
}
