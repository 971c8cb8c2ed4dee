// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The narrowest rules that are worth keeping for a line.

use std::collections::{HashMap, HashSet};

use crate::cover::check_variables;
use crate::programs::Spec;
use crate::{Command, Programs, Refusal, Rule, Script, Shell, hazard};

/// Rules that cover every command of a line.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Suggestion {
    /// Each command's program and subcommands, once, in order of first appearance.
    pub rules: Vec<Rule>,
    /// The wider offer: a program's rules become the words that they share, if those are more
    /// than the bare program. Otherwise they stay as they are.
    pub collapsed: Vec<Rule>,
}

impl Programs {
    /// The rules to offer somebody who wants to allow this line from now on.
    ///
    /// # Errors
    /// All or nothing: says why the first command that should have no rule has none.
    pub fn suggest(&self, script: &Script) -> Result<Suggestion, Refusal> {
        let rules = script.commands().map(|command| self.rule_for(script.shell, command));
        let rules = distinct(rules.collect::<Result<Vec<_>, _>>()?);
        Ok(Suggestion { collapsed: collapse(&rules), rules })
    }

    fn rule_for(&self, shell: Shell, command: &Command) -> Result<Rule, Refusal> {
        let invocation = self.innermost(shell, command);
        invocation.check_never(0)?;
        if invocation.program.name.contains(['/', '\\']) {
            return Err(Refusal::Path { program: invocation.name() });
        }
        if invocation.spec().is_none() {
            return Err(Refusal::UnknownProgram { program: invocation.name() });
        }
        check_variables(command, &[])?;
        hazard::check(&invocation, &[])?;
        invocation.check_understood()?;
        if invocation.spec().is_some_and(Spec::has_subcommands) {
            return Err(Refusal::Incomplete { command: invocation.name() });
        }
        let words = invocation.path().into_iter().map(str::to_owned).collect();
        Ok(Rule { shell, variables: Vec::new(), words })
    }
}

fn collapse(rules: &[Rule]) -> Vec<Rule> {
    let mut shared = HashMap::new();
    for rule in rules {
        let words = shared.entry(rule.words.first()).or_insert_with(|| rule.words.clone());
        let length = words.iter().zip(&rule.words).take_while(|(a, b)| a == b).count();
        words.truncate(length);
    }
    let widen = |rule: &Rule| match shared.get(&rule.words.first()) {
        Some(words) if words.len() > 1 => Rule { words: words.clone(), ..rule.clone() },
        _ => rule.clone(),
    };
    distinct(rules.iter().map(widen).collect())
}

fn distinct(mut rules: Vec<Rule>) -> Vec<Rule> {
    let mut seen = HashSet::new();
    rules.retain(|rule| seen.insert(rule.clone()));
    rules
}
