// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Times one decision on a service with 10 tools and with 10,000. `cargo xtask bench decision`
//! runs it.

use std::collections::BTreeMap;
use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use authority::{DeclaredRoles, Facts, Grant, Roles, Verdict, decide};

const DECISIONS: usize = 10_000;
const RUNS: usize = 7;
const NAMES_IN_A_ROLE: usize = 64;

type Patterns = fn(&[String]) -> Vec<String>;

fn main() -> Result<(), Box<dyn Error>> {
    let rows: [(&str, Patterns); 3] = [
        ("One glob", |_| vec!["get_*".to_owned()]),
        ("One regular expression", |_| vec!["(get|list)_[0-9]+".to_owned()]),
        ("Every tool by name, 64 to a role", <[String]>::to_vec),
    ];
    println!("| The account holds | 10 tools | 10,000 tools |\n|---|--:|--:|");
    for (name, patterns) in rows {
        let (few, many) = (nanoseconds(10, patterns)?, nanoseconds(10_000, patterns)?);
        println!("| {name} | {few:.0} ns | {many:.0} ns |");
    }
    Ok(())
}

/// The median time of a decision, over calls to each of the tools in turn.
fn nanoseconds(tools: usize, patterns: Patterns) -> Result<f64, Box<dyn Error>> {
    let tools: Vec<_> = (0..tools).map(|n| format!("get_{n:04}")).collect();
    let patterns = patterns(&tools);
    let roles = patterns.chunks(NAMES_IN_A_ROLE).enumerate();
    let roles: BTreeMap<_, _> = roles.map(|(n, role)| (format!("role{n}"), role)).collect();
    let grants = roles.keys().map(|role| role.parse()).collect::<Result<Vec<Grant>, _>>()?;
    let declared: DeclaredRoles = serde_json::from_value(serde_json::to_value(roles)?)?;
    let roles = Roles::new(&declared)?;

    let mut runs = [0.0; RUNS];
    for run in &mut runs {
        let started = Instant::now();
        for tool in tools.iter().cycle().take(DECISIONS) {
            let decision = decide(black_box(&grants), &Facts::tool(&roles, black_box(tool)));
            assert_eq!(black_box(decision).verdict, Verdict::Allow);
        }
        *run = started.elapsed().as_secs_f64() * 1e9 / DECISIONS as f64;
    }
    runs.sort_by(f64::total_cmp);
    Ok(runs[RUNS / 2])
}
