// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The rule that is learned from an approved call of a tool.

mod learn;

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::condition::{ANY, name};
use crate::{Call, Conditions, DeclaredRole, Family, NarrowedRole, Problem};

/// Lets some calls of one tool run without asking. It displays in plain words: the tool, and
/// then its conditions.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolRule {
    tool: String,
    when: Conditions,
}

impl ToolRule {
    /// The rule to offer for a call. `shown` is the copy of its arguments that the owner sees.
    ///
    /// An absolute path keeps its folder and a URL its host. What is masked in `shown` is free, so
    /// the rule holds no secret. Any other value is kept exactly, and no other argument may be
    /// added. `None` if `when` cannot say that, or would be too long to read.
    #[doc(hidden)]
    pub fn learn(tool: &str, call: &Call<'_>, shown: &Map<String, Value>) -> Option<Self> {
        let when = learn::when(call.arguments, shown, &call.paths)?;
        let rule = Self { tool: tool.to_owned(), when: Conditions::new(when).ok()? };
        rule.covers(tool, call).then_some(rule)
    }

    /// The rule for every call of a tool.
    #[doc(hidden)]
    pub fn with_any_arguments(tool: &str) -> Self {
        Self { tool: tool.to_owned(), when: Conditions::any_arguments() }
    }

    /// The service's own name for the tool.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// The arguments whose values it restricts. [`Self::freeing`] lifts one such restriction.
    #[doc(hidden)]
    pub fn tied_arguments(&self) -> impl Iterator<Item = &str> {
        self.when.required_keys()
    }

    /// The same rule, with any value for `argument`.
    ///
    /// # Errors
    ///
    /// If the rule does not name that argument.
    #[doc(hidden)]
    pub fn freeing(self, argument: &str) -> Result<Self, Problem> {
        let mut when = self.when.declared().clone();
        let inside = format!("{argument}.");
        when.retain(|key, _| key != argument && !key.starts_with(&inside));
        let unknown = || {
            let keys: Vec<_> = self.when.keys().map(name).collect();
            let problem = Problem::error(format!("the call has no argument `{argument}`"));
            let problem = problem.help(format!("it has {}", keys.join(", ")));
            problem.suggest(argument, self.when.keys())
        };
        if when.len() == self.when.declared().len() {
            return Err(unknown());
        }
        when.insert(argument.to_owned(), ANY.into());
        let when = Conditions::new(when).map_err(|_| unknown())?;
        Ok(Self { when, ..self })
    }

    /// A role with the same tool and conditions.
    pub fn to_role(&self) -> DeclaredRole {
        let is_literal = self.tool.chars().all(|c| c.is_alphanumeric() || "._-:/".contains(c));
        let pattern = if is_literal { self.tool.clone() } else { regex_syntax::escape(&self.tool) };
        DeclaredRole::Narrowed(NarrowedRole {
            entities: None,
            families: [(Family::Tools.as_str().to_owned(), vec![pattern])].into(),
            except: Vec::new(),
            when: Some(self.when.declared().clone()),
            limit: None,
        })
    }

    pub(crate) fn covers(&self, tool: &str, call: &Call<'_>) -> bool {
        let call = Call { paths: call.paths.refusing_commands(), ..*call };
        self.tool == tool && self.when.check(&call).is_ok()
    }
}

impl fmt::Display for ToolRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", name(&self.tool), self.when.short_words())
    }
}
