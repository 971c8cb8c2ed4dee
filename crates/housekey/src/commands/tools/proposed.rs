// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey tools --proposed`

use wording::{Proposed, time};

use crate::output::{detail, style};

pub(super) fn render(proposals: &[Proposed]) -> String {
    if proposals.is_empty() {
        return "No tool has been proposed.".to_owned();
    }
    let block = |Proposed { proposal, yaml }: &Proposed| {
        let mut lines = vec![
            style::bold(&proposal.capability).to_string(),
            detail(
                "from",
                style::plain(format!(
                    "{}, {}",
                    proposal.account,
                    time::relative(proposal.created_at)
                )),
            ),
            detail("because", style::plain(&proposal.reason)),
            detail(
                "dismiss",
                style::accent(format!(
                    "housekey dismiss {} {} --account {}",
                    proposal.service, proposal.name, proposal.account
                )),
            ),
            String::new(),
        ];
        lines.extend(yaml.lines().map(|line| format!("  {line}")));
        lines.join("\n")
    };
    proposals.iter().map(block).collect::<Vec<_>>().join("\n\n")
}
