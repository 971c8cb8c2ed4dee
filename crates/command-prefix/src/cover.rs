// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Whether rules cover a line, and which rules deserve a warning.

use crate::invocation::Invocation;
use crate::wrapper::{is_harmless_variable, layers};
use crate::{Command, Programs, Refusal, Rule, Script, Shell, Word, hazard, target};

impl Programs {
    /// For each command of the line, in order, the index of the first rule that covers it.
    ///
    /// # Errors
    /// Says why the first command that no rule covers is not covered.
    pub fn cover(&self, script: &Script, rules: &[Rule]) -> Result<Vec<usize>, Refusal> {
        let used = script.commands().map(|c| self.cover_command(script.shell, c, rules));
        let used = used.collect::<Result<_, _>>()?;
        self.check_pipes(script)?;
        Ok(used)
    }

    /// The same for one command. A host that expands globs itself calls this again on the result.
    ///
    /// # Errors
    /// Says what stopped the first rule that the command starts with, or that there is none.
    pub fn cover_command(
        &self,
        shell: Shell,
        command: &Command,
        rules: &[Rule],
    ) -> Result<usize, Refusal> {
        let mut refusal = None;
        for words in layers(shell, &command.words) {
            let invocation = Invocation::new(self, shell, words);
            for (index, rule) in rules.iter().enumerate() {
                let Some(named) = invocation.find(rule) else { continue };
                let verdict = check_variables(command, &rule.variables)
                    .and_then(|()| check_rest(&invocation, &named));
                match verdict {
                    Ok(()) => return Ok(index),
                    Err(reason) => refusal = refusal.or(Some(reason)),
                }
            }
        }
        Err(refusal.unwrap_or_else(|| {
            let invocation = self.innermost(shell, command);
            let lost = invocation.check_understood().err();
            lost.unwrap_or_else(|| Refusal::NoRule { command: invocation.name() })
        }))
    }

    /// The program that a command runs and its subcommands, without harmless wrappers, options
    /// or arguments: `["git", "log"]` for `timeout 5 git --no-pager log -3`.
    pub fn name<'a>(&'a self, shell: Shell, command: &'a Command) -> Vec<&'a str> {
        self.innermost(shell, command).path()
    }

    /// Why a rule that was written by hand allows more than it seems to, if it does.
    pub fn warning(&self, rule: &Rule) -> Option<Refusal> {
        let words = rule.words.iter().map(Word::literal).collect();
        let command = Command { variables: rule.variables.clone(), words, redirects: Vec::new() };
        if self.offer(rule.shell, &command).is_ok_and(|offer| offer.rule == *rule) {
            return None;
        }
        let invocation = self.innermost(rule.shell, &command);
        let (last, spec) = *invocation.chain.last()?;
        let operands = invocation.words.get(last + 1..).unwrap_or_default();
        let names_code = operands.iter().any(|word| !word.text.starts_with('-'));
        let verdict = if spec.is_interpreter && names_code {
            inner_commands(&invocation, &Vec::from_iter(0..invocation.words.len())).try_for_each(
                |(_, inner)| match inner.spec() {
                    Some(spec) if spec.is_interpreter && inner.words.len() > 1 => Ok(()),
                    _ => inner.check_never(0),
                },
            )
        } else {
            invocation.check_never(0)
        };
        let is_master_key = invocation.words.len() == 1 && spec.has_subcommands();
        verdict
            .and_then(|()| check_variables(&command, &[]))
            .and_then(|()| hazard::check(&invocation, &[]))
            .err()
            .or_else(|| {
                is_master_key
                    .then(|| Refusal::dangerous(&invocation.name(), "allows every subcommand"))
            })
    }

    /// Refuses a command that sends away whatever is piped into it.
    pub(crate) fn check_pipes(&self, script: &Script) -> Result<(), Refusal> {
        for command in script.pipelines.iter().flat_map(|all| all.commands.iter().skip(1)) {
            let invocation = self.innermost(script.shell, command);
            if let Some(reason) = invocation.chain.iter().find_map(|(_, s)| s.piped.as_deref()) {
                return Err(Refusal::dangerous(&invocation.name(), reason));
            }
        }
        Ok(())
    }

    pub(crate) fn innermost<'a>(&'a self, shell: Shell, command: &'a Command) -> Invocation<'a> {
        Invocation::new(self, shell, layers(shell, &command.words).last().unwrap_or_default())
    }
}

/// A command must set the variables that its rule names, and may add harmless ones.
pub(crate) fn check_variables(
    command: &Command,
    named: &[(String, String)],
) -> Result<(), Refusal> {
    if let Some((name, _)) = named.iter().find(|pair| !command.variables.contains(pair)) {
        return Err(Refusal::dangerous(&format!("{name}="), "is not set as the rule has it"));
    }
    let is_allowed =
        |pair: &&(String, String)| named.contains(pair) || is_harmless_variable(&pair.0, &pair.1);
    match command.variables.iter().find(|pair| !is_allowed(pair)) {
        Some((name, _)) => Err(Refusal::dangerous(
            &format!("{name}="),
            "may change what the program loads or runs",
        )),
        None => Ok(()),
    }
}

/// Checks the words of a command that its rule does not name.
fn check_rest(invocation: &Invocation<'_>, named: &[usize]) -> Result<(), Refusal> {
    check_own_words(invocation, named)?;
    inner_commands(invocation, named).try_for_each(|(start, inner)| {
        let named: Vec<_> = named.iter().filter_map(|at| at.checked_sub(start)).collect();
        check_own_words(&inner, &named)
    })
}

fn check_own_words(invocation: &Invocation<'_>, named: &[usize]) -> Result<(), Refusal> {
    let end = named.last().map_or(0, |last| last + 1);
    if end < invocation.words.len() {
        invocation.check_understood()?;
    }
    if named == [0, 1] {
        invocation.check_only_asks_version()?;
    }
    // `docker compose` is offered as a wider rule, so it must not bring `docker compose exec`.
    // A bare program is never offered, and whoever writes one is warned.
    if named.len() > 1 {
        invocation.check_never(end)?;
        invocation.check_apart(end)?;
    }
    hazard::check(invocation, named)?;
    target::check_further(invocation, named)
}

/// The known programs that a rule names after one that runs others, as `sudo git push` does.
fn inner_commands<'a>(
    outer: &Invocation<'a>,
    named: &[usize],
) -> impl Iterator<Item = (usize, Invocation<'a>)> {
    let runner = outer.chain.iter().find(|(_, spec)| spec.never.is_some()).map(|&(at, _)| at);
    let runner = runner.or_else(|| target::program_in_place_of_script(outer)?.checked_sub(1));
    let starts = named.iter().copied().filter(move |&at| runner.is_some_and(|runner| at > runner));
    starts.map(|at| (at, outer.inner(at))).filter(|(_, inner)| inner.spec().is_some())
}
