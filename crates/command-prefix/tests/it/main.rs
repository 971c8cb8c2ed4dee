// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The crate through its public interface.

#![expect(clippy::unwrap_used, reason = "a helper that cannot go on fails its test")]

mod cases;
mod covering;
mod effects;
mod parsing;
mod properties;
mod suggesting;

use command_prefix::{Programs, Refusal, Rule, Script, Shell};

fn cover(shell: Shell, rules: &[&str], line: &str) -> Result<Vec<usize>, Refusal> {
    let rules: Vec<_> = rules.iter().map(|rule| Rule::parse(shell, rule).unwrap()).collect();
    Programs::builtin().cover(&Script::parse(shell, line)?, &rules)
}

/// The suggested rules and the collapsed ones, or nothing.
fn suggest(shell: Shell, line: &str) -> (Vec<String>, Vec<String>) {
    let texts = |rules: &[Rule]| rules.iter().map(Rule::to_string).collect();
    Script::parse(shell, line)
        .and_then(|script| Programs::builtin().suggest(&script))
        .map(|suggestion| (texts(&suggestion.rules), texts(&suggestion.collapsed)))
        .unwrap_or_default()
}

/// The rows of a table such as `git push ¦ git push -f`. In a row, `␤` is a line break.
fn rows(table: &str) -> impl Iterator<Item = (Vec<&str>, String)> {
    table.lines().filter(|row| !row.trim().is_empty()).map(|row| {
        let (rules, line) = row.split_once('¦').unwrap();
        let rules = rules.split(',').map(str::trim).filter(|rule| !rule.is_empty()).collect();
        (rules, line.trim().replace('␤', "\n"))
    })
}
