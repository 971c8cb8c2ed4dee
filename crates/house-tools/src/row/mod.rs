// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A row of the allowlist, and the one place where its id and risk are derived.

mod command_risk;
mod door_names;
mod house_risk;

use authority::Risk;

use crate::capability::{HOUSE_SCOPE, MCP_SCOPE_PREFIX, UNKNOWN, segment};
use crate::{CapabilityId, ProcessTool, Scope};

pub(crate) use command_risk::{Word, program_name};
pub(crate) use house_risk::Critical;
pub use house_risk::EntityTraits;

/// One thing that can be allowed: a house action, an MCP tool, a command or a proposal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    name: String,
    shape: Shape,
    read_only: bool,
    destructive: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Shape {
    House { entity_id: String, service: String, traits: EntityTraits },
    Mcp { server: String },
    Process { scope: Scope, words: Vec<Word> },
    Proposal { scope: Scope },
}

impl Row {
    /// Home Assistant's `service` on one entity, such as `unlock` on `lock.front_door`.
    pub fn house(name: &str, entity_id: &str, service: &str, traits: EntityTraits) -> Self {
        let (entity_id, service) = (entity_id.to_owned(), service.to_owned());
        Self::new(name, Shape::House { entity_id, service, traits })
    }

    /// A tool of another MCP server. Pass its hints to [`declared`](Self::declared).
    pub fn mcp(server: &str, tool: &str) -> Self {
        Self::new(tool, Shape::Mcp { server: server.to_owned() })
    }

    /// A configured command, with its placeholders and declarations.
    pub fn process(name: &str, scope: &Scope, tool: &ProcessTool) -> Self {
        Self::new(name, Shape::Process { scope: scope.clone(), words: tool.words() })
            .declared(tool.read_only, tool.destructive)
    }

    /// A command whose words are all known.
    pub fn command(
        name: &str,
        scope: &Scope,
        words: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let words = words.into_iter().map(|word| Word::Fixed(word.into())).collect();
        Self::new(name, Shape::Process { scope: scope.clone(), words })
    }

    /// A tool that an agent has asked for. It has no command.
    pub fn proposal(name: &str, scope: &Scope) -> Self {
        Self::new(name, Shape::Proposal { scope: scope.clone() })
    }

    /// Adds what the tool's author says of it. That never lowers a known critical risk.
    #[must_use]
    pub fn declared(self, read_only: bool, destructive: bool) -> Self {
        Self { read_only, destructive, ..self }
    }

    /// The tool's name within its service.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What the row can do.
    pub fn capability(&self) -> CapabilityId {
        match &self.shape {
            Shape::House { entity_id, service, .. } => {
                CapabilityId::new(HOUSE_SCOPE, domain_of(entity_id), service)
            }
            Shape::Mcp { server } => {
                let scope = format!("{MCP_SCOPE_PREFIX}{}", segment(server));
                CapabilityId::new(&scope, server, &self.name)
            }
            Shape::Process { scope, words } => {
                let program = words.first().and_then(Word::as_fixed).map(program_name);
                let second = words.get(1).and_then(Word::as_fixed);
                let action = second.filter(|word| {
                    !word.trim_start().starts_with('-') && !may_hold_credential(word)
                });
                CapabilityId::new(
                    scope.as_str(),
                    program.unwrap_or_default(),
                    action.unwrap_or(&self.name),
                )
            }
            Shape::Proposal { scope } => CapabilityId::new(scope.as_str(), UNKNOWN, &self.name),
        }
    }

    /// How much harm a call can do.
    pub fn risk(&self) -> Risk {
        let known_critical = match &self.shape {
            Shape::House { traits, .. } => house_risk::is_critical(&self.capability(), traits),
            Shape::Process { words, .. } => command_risk::is_critical(words),
            Shape::Mcp { .. } | Shape::Proposal { .. } => false,
        };
        if known_critical || self.destructive {
            Risk::Critical
        } else if self.read_only {
            Risk::Read
        } else {
            Risk::Write
        }
    }

    fn new(name: &str, shape: Shape) -> Self {
        Self { name: name.to_owned(), shape, read_only: false, destructive: false }
    }
}

/// Whether `word` has a login, a query or a variable in it. A capability is shown and recorded
/// widely, so it is never named after such a word.
fn may_hold_credential(word: &str) -> bool {
    let has_login = word.split_once('@').is_some_and(|(before, _)| before.contains(':'));
    has_login || word.contains('=') || (word.contains("://") && word.contains('?'))
}

/// `lock`, of `lock.front_door`.
pub(crate) fn domain_of(entity_id: &str) -> &str {
    entity_id.split_once('.').map_or(entity_id, |(domain, _)| domain)
}
