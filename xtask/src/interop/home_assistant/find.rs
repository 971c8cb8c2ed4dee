// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `find_tools` against the real house.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{Agent, Setup, has, lacks, server};
use crate::repo;

const MAX_BYTES: usize = 10_000;
const CONFIG: &str = r#"
services:
  home: {kind: house, url: HOUSE_URL, token: "${env:HA_USER}", entities: ["*"], history: true, on_demand: true}
  part: {kind: house, url: HOUSE_URL, token: "${env:HA_USER}", entities: [climate.hvac], on_demand: true}
service_accounts:
  butler: {grants: {home: [all]}}
  guest: {grants: {part: [all]}}
"#;

/// Prints how often the wanted tool comes first, and how often it comes with its schema.
pub(super) fn everyday_queries(setup: &mut Setup) -> Result<()> {
    setup.start_over(CONFIG)?;
    let mut agent = setup.serve("butler")?;
    let queries = repo::read(server::file("queries.txt"))?;
    let (mut first, mut missed, mut sizes) = (0, Vec::new(), Vec::new());
    for line in queries.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let (query, wanted) = line.split_once(": ").context("expected `query: tools`")?;
        let (found, bytes) = find(&mut agent, &json!({"query": query}))?;
        let is_wanted = |name: &String| wanted.split(' ').any(|it| *name == format!("home_{it}"));
        match found.iter().position(is_wanted) {
            Some(0) => first += 1,
            Some(_) => {}
            None => missed.push(query),
        }
        sizes.push(bytes);
    }
    sizes.sort_unstable();
    let (count, largest) = (sizes.len(), *sizes.last().context("no queries")?);
    let (hits, median) = (count - missed.len(), sizes.get(count / 2).unwrap_or(&0));
    println!("        {count} queries: {first} first, {hits} with a schema; missed {missed:?}");
    println!("        median {median} bytes, largest {largest}");
    ensure!(largest < MAX_BYTES, "an answer has {largest} bytes");
    ensure!(hits * 10 >= count * 9 && first * 4 >= count * 3, "too few were found");
    Ok(())
}

pub(super) fn only_what_is_seen(setup: &mut Setup) -> Result<()> {
    setup.start_over(CONFIG)?;
    let ecobee = json!({"query": "ecobee"});
    has(&setup.serve("butler")?.call("find_tools", &ecobee)?, &["home_climate_"])?;
    let mut guest = setup.serve("guest")?;
    has(&guest.call("find_tools", &json!({"query": "thermostat"}))?, &["part_climate_"])?;
    for query in ["ecobee", "nursery", "lamp"] {
        has(&guest.call("find_tools", &json!({"query": query}))?, &["Nothing matches"])?;
    }
    lacks(&guest.call("find_tools", &json!({"name": "home_states"}))?, &["home_states"])
}

/// The names of the tools that come with a schema, and the size of the whole result.
fn find(agent: &mut Agent, arguments: &Value) -> Result<(Vec<String>, usize)> {
    let result = agent.call("find_tools", arguments)?;
    let parsed: Value = result.parse()?;
    let tools = parsed.pointer("/structuredContent/groups/0/tools").and_then(Value::as_array);
    let names = tools.into_iter().flatten().filter_map(|tool| tool.get("name")?.as_str());
    Ok((names.map(str::to_owned).collect(), result.len()))
}
