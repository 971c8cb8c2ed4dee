// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Times parsing, suggesting and covering together, for `cargo xtask bench prefix`.
//! Fails if a typical line takes 50 microseconds, or if time grows faster than length.

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use command_prefix::{Programs, Rule, Script, Shell};
use serde_json::Value;

/// A name, a shell, the start of a line, and what is repeated after it.
const SHAPES: [(&str, Shell, &str, &str); 9] = [
    ("arguments", Shell::Bash, "git log", " src/lib.rs"),
    ("options", Shell::Bash, "git log", " --oneline -pq"),
    ("options before a subcommand", Shell::Bash, "git", " --no-pager"),
    ("one cluster", Shell::Bash, "git log -", "pq"),
    ("commands", Shell::Bash, "ls", " && git log -5 | wc"),
    ("quotes and braces", Shell::Bash, "git log ", "'a'\"b\"{\\;"),
    ("here-documents", Shell::Bash, "git log", " \"$(cat <<'E'\nx\nE\n)\""),
    ("a sed script", Shell::Bash, "sed ", "'s/[a]/b/;'"),
    ("PowerShell lists", Shell::PowerShell, "Get-Item a", ", 'b'"),
];

fn main() -> Result<(), Box<dyn Error>> {
    let rules = |shell| {
        let texts = ["git status", "git diff", "npm run", "ls", "wc", "sed", "Get-Item", "git log"];
        texts.iter().map(|text| Rule::parse(shell, text)).collect::<Result<Vec<_>, _>>()
    };
    let (bash, powershell) = (rules(Shell::Bash)?, rules(Shell::PowerShell)?);
    let micros = |shell, line: &str, turns: usize| {
        let rules = if shell == Shell::Bash { &bash } else { &powershell };
        median((0..turns).map(|_| time(shell, line, rules)).collect())
    };
    println!("first line, with loading: {:.0} us", micros(Shell::Bash, "git log -5", 1));

    let mut times = Vec::new();
    for case in include_str!("../tests/it/cases.jsonl").lines() {
        let case: Value = serde_json::from_str(case)?;
        let field = |key| case.get(key).and_then(Value::as_str).unwrap_or_default();
        let shell = if field("shell") == "bash" { Shell::Bash } else { Shell::PowerShell };
        times.push(micros(shell, field("line"), 201));
    }
    let slowest = times.iter().copied().fold(0.0, f64::max);
    let typical = median(times);
    println!("labelled lines: median {typical:.1} us, slowest {slowest:.1} us");

    let mut steepest: f64 = 0.0;
    for (name, shell, start, unit) in SHAPES {
        let line = |bytes: usize| format!("{start}{}", unit.repeat(bytes / unit.len()));
        Script::parse(shell, &line(100))?;
        let [short, long] =
            [10_000, 1_000_000].map(|n| micros(shell, &line(n), 5) * 1e3 / n as f64);
        println!("{name}: {short:.0} ns a byte at 10 kB, {long:.0} at 1 MB");
        steepest = steepest.max(long / short);
    }
    // Were time quadratic, a byte would cost 100 times as much.
    if typical < 50.0 && steepest < 5.0 { Ok(()) } else { Err("a target is missed".into()) }
}

fn time(shell: Shell, line: &str, rules: &[Rule]) -> f64 {
    let started = Instant::now();
    if let Ok(script) = Script::parse(shell, black_box(line)) {
        let programs = Programs::builtin();
        let _ = black_box((programs.suggest(&script), programs.cover(&script, rules)));
    }
    started.elapsed().as_secs_f64() * 1e6
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times.get(times.len() / 2).copied().unwrap_or_default()
}
