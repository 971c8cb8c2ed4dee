// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The YAML that would add a proposed tool.

use authority::escape_json;
use hub_api::Proposal;
use serde::Serialize;
use serde_json::json;

use crate::brief;

const DESCRIPTION_CHARS: usize = 100;

/// A proposal, with the lines of the file that would answer it.
#[derive(Debug, Serialize)]
pub struct Proposed {
    /// What the agent asked for.
    #[serde(flatten)]
    pub proposal: Proposal,
    /// What to add to `housekey.yaml`.
    pub yaml: String,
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
