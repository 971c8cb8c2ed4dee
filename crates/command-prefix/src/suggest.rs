// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The narrowest rules that are worth keeping for a line.

use std::collections::{HashMap, HashSet};

use crate::cover::check_variables;
use crate::invocation::Invocation;
use crate::programs::{Spec, Style, Target};
use crate::target::{self, Named};
use crate::{Command, Programs, Refusal, Rule, Script, Shell, hazard};

/// `uv run python -m pytest` has two.
const MOST_RUNNERS: usize = 3;

/// Rules that cover every command of a line.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Suggestion {
    /// Each command's program, subcommands and target, once, in order of first appearance.
    pub rules: Vec<Rule>,
    /// The wider offer: a program's rules become the words that they share, if those are more
    /// than the bare program or a runner of any code. Otherwise they stay as they are.
    pub collapsed: Vec<Rule>,
}

impl Programs {
    /// The rules to offer somebody who wants to allow this line from now on.
    ///
    /// # Errors
    /// All or nothing: says why the first command that should have no rule has none.
    pub fn suggest(&self, script: &Script) -> Result<Suggestion, Refusal> {
        let offers = script.commands().map(|command| self.offer(script.shell, command));
        let offers = offers.collect::<Result<Vec<_>, _>>()?;
        self.check_pipes(script)?;
        let collapsed = collapse(&offers);
        let rules = distinct(offers.into_iter().map(|offer| offer.rule).collect());
        Ok(Suggestion { rules, collapsed })
    }

    pub(crate) fn offer(&self, shell: Shell, command: &Command) -> Result<Offer, Refusal> {
        let offer = offer(&self.innermost(shell, command), 0)?;
        check_variables(command, &[])?;
        self.cover_command(shell, command, std::slice::from_ref(&offer.rule))?;
        Ok(offer)
    }
}

/// The rule for one command.
pub(crate) struct Offer {
    pub(crate) rule: Rule,
    /// How many of its words a wider rule must keep.
    shortest: usize,
}

impl Offer {
    fn new(shell: Shell, words: Vec<String>, shortest: Option<usize>) -> Self {
        let shortest = shortest.unwrap_or(words.len());
        Self { rule: Rule { shell, variables: Vec::new(), words }, shortest }
    }
}

/// `depth` counts the runners that stand before this command.
fn offer(invocation: &Invocation<'_>, depth: usize) -> Result<Offer, Refusal> {
    let is_runner = invocation.spec().is_some_and(|spec| spec.runner.is_some());
    let own = offer_for_command(invocation, depth);
    if let [program, option] = invocation.words
        && (own.is_err() || is_runner)
        && invocation.asks_version()
        && is_pinned(&program.text)
    {
        let words = vec![program.text.clone(), option.text.clone()];
        return Ok(Offer::new(invocation.shell, words, None));
    }
    own
}

fn offer_for_command(invocation: &Invocation<'_>, depth: usize) -> Result<Offer, Refusal> {
    let named = target::find(invocation).filter(|_| depth < MOST_RUNNERS);
    // An interpreter is harmless once the rule names its code.
    let is_excused = |spec: &Spec| spec.is_interpreter && named.is_some();
    if invocation.chain.iter().any(|(_, spec)| spec.never.is_some() && !is_excused(spec)) {
        invocation.check_never(0)?;
    }
    if !is_pinned(invocation.program.name) {
        return Err(Refusal::Path { program: invocation.name() });
    }
    let Some(spec) = invocation.spec() else {
        return Err(Refusal::UnknownProgram { program: invocation.name() });
    };
    let folder = invocation.folder();
    // The rule will spell out the `-C calc` of git, or the `-m` of python.
    let in_rule = match folder {
        Some(_) => vec![1, 2],
        None => Vec::from_iter(named.as_ref().and_then(|named| named.module_option)),
    };
    hazard::check(invocation, &in_rule)?;
    invocation.check_understood()?;
    if let Some(named) = named {
        return offer_with_target(invocation, &named, depth);
    }
    if spec.has_subcommands() && !spec.has_style(Style::Alone) {
        return Err(Refusal::Incomplete { command: invocation.name() });
    }
    // The rule `make` would cover `make deploy`.
    if spec.runner.is_some() {
        return Err(Refusal::NoTarget { command: invocation.name() });
    }
    let mut words: Vec<_> = invocation.path().into_iter().map(str::to_owned).collect();
    words.splice(1..1, folder.into_iter().flatten().map(|word| word.text.clone()));
    let shortest = (folder.is_none() && invocation.check_apart(0).is_ok()).then_some(2);
    Ok(Offer::new(invocation.shell, words, shortest))
}

/// The runner, then every word up to its target, as typed.
fn offer_with_target(
    invocation: &Invocation<'_>,
    named: &Named,
    depth: usize,
) -> Result<Offer, Refusal> {
    let length = invocation.chain.iter().take_while(|&&(at, _)| at <= named.runner).count();
    let mut words: Vec<_> = invocation.path().into_iter().take(length).map(str::to_owned).collect();
    let typed = |end| invocation.words.iter().take(end).skip(named.runner + 1);
    if named.is_program {
        words.extend(typed(named.last).map(|word| word.text.clone()));
        words.extend(offer(&invocation.inner(named.last), depth + 1)?.rule.words);
    } else {
        words.extend(typed(named.last + 1).map(|word| word.text.clone()));
    }
    // `npm run` stands for the project's scripts, but `npx` for any code at all.
    let runs_script = invocation.runner().is_some_and(|(_, r)| r.target == Target::Script);
    let shortest = runs_script.then_some(length.max(2));
    Ok(Offer::new(invocation.shell, words, shortest))
}

/// Whether the name says what the program is: it is no path, or one where tools put the real one.
fn is_pinned(program: &str) -> bool {
    const FOLDERS: [&str; 4] = ["node_modules/.bin", ".venv/bin", "venv/bin", "vendor/bin"];
    let Some((folder, name)) = program.rsplit_once(['/', '\\']) else { return true };
    FOLDERS.contains(&folder.strip_prefix("./").unwrap_or(folder))
        || (folder == "." && ["gradlew", "mvnw"].contains(&name))
}

fn collapse(offers: &[Offer]) -> Vec<Rule> {
    let mut shared = HashMap::new();
    for Offer { rule, .. } in offers {
        let words = shared.entry(rule.words.first()).or_insert_with(|| rule.words.clone());
        let length = words.iter().zip(&rule.words).take_while(|(a, b)| a == b).count();
        words.truncate(length);
    }
    let widen = |Offer { rule, shortest }: &Offer| match shared.get(&rule.words.first()) {
        Some(words) if words.len() >= *shortest => Rule { words: words.clone(), ..rule.clone() },
        _ => rule.clone(),
    };
    distinct(offers.iter().map(widen).collect())
}

fn distinct(mut rules: Vec<Rule>) -> Vec<Rule> {
    let mut seen = HashSet::new();
    rules.retain(|rule| seen.insert(rule.clone()));
    rules
}
