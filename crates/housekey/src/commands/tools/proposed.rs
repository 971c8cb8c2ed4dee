// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey tools --proposed`

use authority::escape_json;
use hub::Proposal;
use serde::Serialize;
use serde_json::json;

use crate::output::{brief, detail, style, time};

const DESCRIPTION_CHARS: usize = 100;

/// A proposal, with the lines of the file that would answer it.
#[derive(Serialize)]
pub(crate) struct Proposed {
    #[serde(flatten)]
    pub(crate) proposal: Proposal,
    pub(crate) yaml: String,
}

impl From<Proposal> for Proposed {
    /// The reason is the agent's text, so it goes in as one JSON string, which YAML reads too. The
    /// empty `argv` does not plan, so the owner cannot forget to write the command.
    fn from(proposal: Proposal) -> Self {
        let Proposal { service, name, reason, .. } = &proposal;
        let description = escape_json(&json!(brief(reason, DESCRIPTION_CHARS)));
        let lines = [
            "services:".to_owned(),
            format!("  {service}:"),
            "    tools:".to_owned(),
            format!("      {name}:"),
            format!("        description: {description}"),
            "        argv: []  # the program and its words".to_owned(),
        ];
        Self { yaml: lines.join("\n") + "\n", proposal }
    }
}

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
                style::accent(format!("housekey dismiss {} {}", proposal.service, proposal.name)),
            ),
            String::new(),
        ];
        lines.extend(yaml.lines().map(|line| format!("  {line}")));
        lines.join("\n")
    };
    proposals.iter().map(block).collect::<Vec<_>>().join("\n\n")
}
