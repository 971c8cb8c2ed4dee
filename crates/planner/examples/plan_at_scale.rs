// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Times parsing and planning at two sizes. `cargo xtask bench planner` runs it.

use std::error::Error;
use std::fmt::Write as _;
use std::hint::black_box;
use std::time::{Duration, Instant};

use planner::{Config, State, plan};

const GRANTS_PER_ACCOUNT: usize = 20;
const RUNS: usize = 4;

fn main() -> Result<(), Box<dyn Error>> {
    println!("{:<36}{:>14}{:>16}{:>8}", "", "1,000 services", "10,000 services", "ratio");
    let (small, large) = (file(1_000, "new"), file(10_000, "new"));
    let mut worst: f64 = 0.0;
    for (name, stored) in [("empty", None), ("equal", Some("new")), ("changed", Some("old"))] {
        let state = |services| stored.map_or(Ok(State::default()), |v| applied(&file(services, v)));
        let (small_state, large_state) = (state(1_000)?, state(10_000)?);
        let (mut small_time, mut large_time) = (Duration::MAX, Duration::MAX);
        for _ in 0..RUNS {
            // Ten at a time, so that both sizes are exposed to the machine's noise for as long.
            let ten = (0..10).map(|_| time(&small, &small_state)).sum::<Result<Duration, _>>()?;
            small_time = small_time.min(ten / 10);
            large_time = large_time.min(time(&large, &large_state)?);
        }
        let ratio = large_time.div_duration_f64(small_time);
        worst = worst.max(ratio);
        let label = format!("parse and plan, {name} state");
        println!("{label:<36}{small_time:>14.1?}{large_time:>16.1?}{ratio:>8.1}");
    }
    println!("The larger file has {} bytes. Best of {RUNS} runs.", large.len());
    if worst > 12.0 {
        return Err("ten times the services took over 12 times as long".into());
    }
    Ok(())
}

fn time(file: &str, state: &State) -> Result<Duration, Box<dyn Error>> {
    let started = Instant::now();
    let config = Config::parse(file.as_bytes())?.located_in("/srv", None);
    black_box(plan(&config, state));
    drop(config);
    Ok(started.elapsed())
}

fn applied(file: &str) -> Result<State, Box<dyn Error>> {
    let mut state = State::default();
    let plan = plan(&Config::parse(file.as_bytes())?.located_in("/srv", None), &state);
    if let Some(error) = plan.errors.first() {
        return Err(error.to_string().into());
    }
    for step in plan.steps {
        state.apply(&step.change).map_err(|problems| format!("{problems:?}"))?;
    }
    Ok(state)
}

/// Every kind in turn, with patterns that no two services share, and an account for each ten.
fn file(services: usize, version: &str) -> String {
    let mut file = String::from("services:\n");
    for n in 0..services {
        let _ = writeln!(file, "  s{n}:\n    description: The {version} service {n}");
        let keys = match n % 5 {
            0 => continue,
            1 => format!("kind: proxy\n    endpoint: https://s{n}.example/mcp"),
            2 => format!("kind: stdio\n    command: [server, --port, {n}]"),
            3 => format!("kind: house\n    url: http://s{n}.example\n    entities: ['light.*']"),
            _ => format!(
                "kind: process\n    tools:\n      log:\n        argv: [git, log, -n, '{{count}}']
        params:\n          count: {{type: integer, maximum: {n}, default: 1}}"
            ),
        };
        let _ = writeln!(
            file,
            "    {keys}\n    redact: {{login: [password]}}\n    roles:
      reader: [search, 'get_{n}_*']\n      writer: ['(?!delete_{n}).*']"
        );
    }
    file.push_str("service_accounts:\n");
    for account in 0..services / 10 {
        let _ = writeln!(file, "  a{account}:\n    grants:");
        for n in (0..GRANTS_PER_ACCOUNT).map(|grant| (account * 10 + grant) % services) {
            let _ = writeln!(file, "      s{n}: [reader, 'writer:approval']");
        }
    }
    file
}
