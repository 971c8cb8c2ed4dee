// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! On what terms an account holds a tool.

use std::fmt;

use crate::{ALL, Grant, Mode, Roles, Selection};

/// Which calls of a tool run, ask or are refused, where that depends on a `when` or a `limit`.
///
/// It displays in plain words: "allowed at most 10 times an hour; any other call asks".
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Terms {
    /// The words of each role that covers some calls, sorted, so that the order of grants is no change.
    allowed: Vec<String>,
    asked: Vec<String>,
    other_calls_ask: bool,
}

impl Terms {
    /// `None` if `grants` treat all calls of `tool` alike, or do not cover it.
    pub fn of(grants: &[Grant], roles: &Roles, tool: &str) -> Option<Self> {
        Self::for_entities(grants, roles, tool, &Selection::default(), &[])
    }

    /// The same for a tool of a house that works on `entities`. It names no other entity.
    pub fn for_entities(
        grants: &[Grant],
        roles: &Roles,
        tool: &str,
        selection: &Selection,
        entities: &[String],
    ) -> Option<Self> {
        let mut terms = Self { allowed: Vec::new(), asked: Vec::new(), other_calls_ask: false };
        let mut has_conditions = false;
        for grant in grants {
            let mut words = match roles.get(&grant.role) {
                _ if grant.role == ALL => None,
                Some(role) if role.covers_tool(tool) => role.terms(),
                _ => continue,
            };
            let is_conditional = words.is_some();
            if let Some(selected) = selection.get(&grant.role) {
                let own = entities.iter().filter(|id| selected.contains(*id));
                let own: Vec<_> = own.map(String::as_str).collect();
                if own.is_empty() {
                    continue;
                }
                if own.len() < entities.len() {
                    let on = format!("on {}", own.join(", "));
                    words = Some(words.map_or(on.clone(), |words| format!("{on} {words}")));
                }
            }
            has_conditions |= is_conditional;
            match (grant.mode, words) {
                (Mode::Allow, None) => return None,
                (Mode::Allow, Some(words)) => terms.allowed.push(words),
                (Mode::Approval, None) => terms.other_calls_ask = true,
                (Mode::Approval, Some(words)) => terms.asked.push(words),
            }
        }
        terms.tidied().filter(|_| has_conditions)
    }

    /// The same for a tool of which every call is critical, so that even an allowed one asks.
    pub fn always_asking(mut self) -> Option<Self> {
        self.asked.append(&mut self.allowed);
        self.tidied()
    }

    fn tidied(mut self) -> Option<Self> {
        if self.other_calls_ask {
            self.asked.clear();
        }
        self.allowed.sort();
        self.asked.sort();
        (!self.allowed.is_empty() || !self.asked.is_empty()).then_some(self)
    }

    /// Whether a call outside the terms waits for the owner. If not, it is refused.
    pub fn other_calls_ask(&self) -> bool {
        self.other_calls_ask
    }
}

impl fmt::Display for Terms {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for words in &self.allowed {
            write!(f, "allowed {words}; ")?;
        }
        for words in &self.asked {
            write!(f, "asks {words}; ")?;
        }
        write!(f, "any other call {}", if self.other_calls_ask { "asks" } else { "is refused" })
    }
}
