// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Labels for tools.

use authority::Mode;
use hub_api::ToolInfo;

use crate::count;

/// What happens when an account calls a tool that it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// The call runs at once.
    Allowed,
    /// A role's conditions or limit decide whether it runs.
    Limited,
    /// The arguments decide whether the call waits for the owner.
    MayAsk,
    /// The call waits for the owner.
    Asks,
}

impl Access {
    /// `None` if the tool was not listed for an account.
    pub fn to(tool: &ToolInfo) -> Option<Self> {
        match tool.mode? {
            Mode::Allow if tool.conditions.is_some() => Some(Self::Limited),
            Mode::Allow if tool.asks_when.is_some() => Some(Self::MayAsk),
            Mode::Allow => Some(Self::Allowed),
            Mode::Approval if !tool.learned.is_empty() => Some(Self::MayAsk),
            Mode::Approval => Some(Self::Asks),
        }
    }

    /// What the owner reads.
    pub fn label(self) -> &'static str {
        match self {
            Self::Allowed => "allowed",
            Self::Limited => "limited",
            Self::MayAsk => "may ask",
            Self::Asks => "asks",
        }
    }
}

/// What else decides an account's calls of a tool: its conditions, and each of its learned rules.
pub fn terms_of(tool: &ToolInfo) -> Vec<String> {
    let learned = tool.learned.iter().map(|rule| format!("learned, so it does not ask: {rule}"));
    tool.conditions.iter().cloned().chain(learned).collect()
}

/// The heading that a tool is listed under: the `scope.domain` of its capability.
pub fn capability_group(tool: &ToolInfo) -> &str {
    tool.capability.rsplit_once('.').map_or("", |(group, _)| group)
}

/// "3 tools", or "tools unknown" for a service that has never listed them.
pub fn tool_count(tools: Option<usize>) -> String {
    match tools {
        Some(tools) => count(tools, "tool"),
        None => "tools unknown".to_owned(),
    }
}
