// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What the hub adds to a call, and whether that grows with the number of tools.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::json;

use super::load::{self, Driver, Figures, RUNS, median, speed_ratio};
use crate::process::{CommandExt, command};
use crate::suite::{Suite, no_tools};
use crate::{cargo, repo};

pub(super) const CALLS: Suite = Suite {
    name: "hub",
    about: "A read-only call through `housekey serve`, with grants and audit on",
    install: no_tools,
    run: calls,
};

pub(super) const DECISIONS: Suite = Suite {
    name: "decision",
    about: "One decision, on a service with 10 tools and with 10,000",
    install: no_tools,
    run: || command(cargo::release_example("housekey-authority", "decision_cost")?).run(),
};

const CALLS_IN_A_RUN: usize = 5000;

fn calls() -> Result<()> {
    let driver = Driver::build()?;
    let (housekey, echo) = (cargo::release_binary("housekey", "housekey")?, load::echo_server()?);
    let direct = [echo.clone().into()];
    let few = hub(&housekey, &echo, "extra-tools", 10)?;
    let many = hub(&housekey, &echo, "extra-tools", 10_000)?;
    let distinct = hub(&housekey, &echo, "distinct-tools", 10_000)?;
    let one = format!("--calls {CALLS_IN_A_RUN}");
    let through = format!("{one} --tool up_echo");
    let through_64 = format!("{through} --window 64");

    println!("Medians of {RUNS} runs each, taken in turn.\n");
    println!(
        "| Call | Calls/s | Median | 99th percentile | Resident | Peak | Against the row above |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|");
    let [hub, alone] = driver.alternate([(&through, &few), (&one, &direct)])?;
    row("Straight to the server", &alone, "");
    row("Through the hub, 10 tools", &hub, &speed_ratio(&hub, &alone));
    let [large, small] = driver.alternate([(&through, &many), (&through, &few)])?;
    row("Through the hub, 10,000 tools", &large, &speed_ratio(&large, &small));
    let [busy, calm] = driver.alternate([(&through_64, &many), (&through, &many)])?;
    row("The same, 64 in flight", &busy, &speed_ratio(&busy, &calm));
    let [varied, few_beside] = driver.alternate([(&through, &distinct), (&through, &few)])?;
    println!();
    for (schemas, runs, base) in
        [("equal schemas", &large, &small), ("a schema of its own", &varied, &few_beside)]
    {
        let per_tool = |kib: fn(&Figures) -> f64| (median(runs, kib) - median(base, kib)) / 9990.0;
        println!(
            "With {schemas}, each tool adds {:.1} KiB, and {:.1} KiB to the peak.",
            per_tool(resident_kib),
            per_tool(|run| run.peak_kib),
        );
    }

    let audit =
        command(&housekey).args(few.iter().skip(1).take(2)).args(["audit", "--json"]).read()?;
    ensure!(audit.contains("echo"), "the calls were not audited");
    Ok(())
}

/// The command line of a hub whose one service is the echo server with this many tools, made by `flag`.
fn hub(housekey: &Path, echo: &Path, flag: &str, tools: usize) -> Result<Vec<OsString>> {
    let folder = repo::scratch(&format!("bench-hub-{flag}-{tools}"))?;
    let config = json!({
        "services": {"up": {
            "kind": "stdio",
            "command": [echo, format!("--{flag}"), (tools - 2).to_string()],
            "roles": {"reader": ["tool_*", "echo"]},
        }},
        "service_accounts": {"agent": {"grants": {"up": ["reader", "all:approval"]}}},
    });
    repo::write(folder.join("housekey.yaml"), format!("{config:#}"))?;
    let store = [OsString::from("--data-dir"), folder.join("data").into()];
    command(housekey).args(&store).args(["apply", "--yes"]).current_dir(&folder).read()?;
    let serve = ["serve", "--as", "agent"].map(OsString::from);
    Ok([housekey.into()].into_iter().chain(store).chain(serve).collect())
}

fn row(name: &str, runs: &[Figures], ratio: &str) {
    println!(
        "| {name} | {:.0} | {:.0} µs | {:.0} µs | {:.0} MiB | {:.0} MiB | {ratio} |",
        median(runs, |run| run.calls_per_s),
        median(runs, |run| run.p50_us),
        median(runs, |run| run.p99_us),
        median(runs, resident_kib) / 1024.0,
        median(runs, |run| run.peak_kib) / 1024.0,
    );
}

fn resident_kib(run: &Figures) -> f64 {
    run.resident_kib.last().copied().unwrap_or(f64::NAN)
}
