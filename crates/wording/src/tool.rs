// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Labels for tools.

use std::collections::BTreeMap;

use authority::Mode;
use hub_api::ToolInfo;

use crate::count;
use crate::text::wrapped;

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
    /// Every value, from the freest to the strictest.
    pub const ALL: [Self; 4] = [Self::Allowed, Self::Limited, Self::MayAsk, Self::Asks];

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

/// Who can reach an entity: each account, and its tools by how it holds them. Empty unless the rows are
/// about an entity. Escape the lines before showing them.
pub fn who_reaches(tools: &[ToolInfo]) -> Vec<String> {
    let mut alike = BTreeMap::<_, Vec<_>>::new();
    for tool in tools {
        if let (Some(account), Some(access)) = (&tool.account, Access::to(tool)) {
            let mut terms = terms_of(tool);
            terms.extend(tool.asks_when.as_ref().map(|when| format!("asks when {when}")));
            alike.entry((account, access.label(), terms)).or_default().push(tool.name.as_str());
        }
    }
    let width = alike.keys().map(|(account, ..)| account.len()).max().unwrap_or_default();
    let mut lines = Vec::new();
    for ((account, access, terms), names) in alike {
        let mut start = format!("{account:width$}  {access:7}  ");
        for text in
            wrapped(&names.join(", "), 89_usize.saturating_sub(width)).into_iter().chain(terms)
        {
            lines.push(format!("{start}{text}"));
            start = " ".repeat(start.len());
        }
    }
    lines
}

/// The heading that a tool is listed under: the `scope.domain` of its capability.
pub fn capability_group(tool: &ToolInfo) -> &str {
    tool.capability.rsplit_once('.').map_or("", |(group, _)| group)
}

/// Whether it is a house's tool, whose targets are entities.
pub fn is_of_house(tool: &ToolInfo) -> bool {
    tool.capability.starts_with("house.")
}

/// "3 tools", or "tools unknown" for a service that has never listed them.
pub fn tool_count(tools: Option<usize>) -> String {
    match tools {
        Some(tools) => count(tools, "tool"),
        None => "tools unknown".to_owned(),
    }
}
