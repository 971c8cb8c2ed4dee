// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Times one decision on a service with 10 tools and with 10,000, and what each condition adds to
//! it. `cargo xtask bench decision` runs it.

use std::collections::BTreeMap;
use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use authority::{Call, DeclaredRoles, Facts, Grant, Paths, Roles, Verdict, decide, decide_call};
use serde_json::{Value, json};

const DECISIONS: usize = 10_000;
const RUNS: usize = 7;
const NAMES_IN_A_ROLE: usize = 64;
const MOST_NS_FOR_A_CONDITION: f64 = 2000.0;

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
    conditions()
}

fn conditions() -> Result<(), Box<dyn Error>> {
    let rows = [
        ("`enum` of 5", json!({"enum": ["a", "b", "c", "d", "eco"]}), json!("eco")),
        ("`minimum` and `maximum`", json!({"minimum": 17, "maximum": 23}), json!(21.5)),
        ("`matches`", json!({"matches": "Re: *"}), json!("Re: the plans for Sunday")),
        ("`under`, links aside", json!({"under": "/srv/docs"}), json!("/srv/docs/inbox/note.txt")),
        ("`host`", json!({"host": "*.example.org"}), json!("https://docs.example.org/a/b?c=d")),
        ("`email_domain`", json!({"email_domain": "home.example"}), json!("mum@home.example")),
    ];
    let plain = call_nanoseconds(json!(["tool"]), &json!({"value": 1, "note": "text"}))?;
    println!("\n| The role has | A decision | Beside no condition |\n|---|--:|--:|");
    println!("| No condition | {plain:.0} ns | |");
    for (name, tests, value) in rows {
        let role = json!({"tools": ["tool"], "when": {"value": tests, "note": "any"}});
        let time = call_nanoseconds(role, &json!({"value": value, "note": "text"}))?;
        println!("| {name} | {time:.0} ns | {:.1}x |", time / plain);
        if time - plain > MOST_NS_FOR_A_CONDITION {
            return Err(format!("{name} adds over {MOST_NS_FOR_A_CONDITION} ns").into());
        }
    }
    Ok(())
}

fn call_nanoseconds(role: Value, arguments: &Value) -> Result<f64, Box<dyn Error>> {
    let roles = Roles::new(&serde_json::from_value(json!({"role": role}))?)?;
    let grants = ["role".parse()?];
    let call = Call::new(arguments.as_object().ok_or("no arguments")?, Paths::remote());
    let facts = Facts::tool(&roles, "tool");
    Ok(median(|| decide_call(black_box(&grants), &facts, black_box(&call)).verdict))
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

    let mut tools = tools.iter().cycle();
    Ok(median(|| {
        let tool = tools.next().map_or("", String::as_str);
        decide(black_box(&grants), &Facts::tool(&roles, black_box(tool))).verdict
    }))
}

fn median(mut decision: impl FnMut() -> Verdict) -> f64 {
    let mut runs = [0.0; RUNS];
    for run in &mut runs {
        let started = Instant::now();
        for _ in 0..DECISIONS {
            assert_eq!(black_box(decision()), Verdict::Allow);
        }
        *run = started.elapsed().as_secs_f64() * 1e9 / DECISIONS as f64;
    }
    runs.sort_by(f64::total_cmp);
    runs[RUNS / 2]
}
