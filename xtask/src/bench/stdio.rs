// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The `echo` example beside the same server on rmcp.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result};

use super::cores::on_one_and_on_all;
use super::load::{self, Driver, RUNS, median, speed_ratio};
use crate::suite::{Suite, no_tools};

pub(super) const SPEED: Suite = Suite {
    name: "stdio",
    about: "Calls a second over stdio, beside rmcp",
    install: no_tools,
    run: speed,
};

pub(super) const FOOTPRINT: Suite = Suite {
    name: "footprint",
    about: "Start-up time, and memory over a million calls, beside rmcp",
    install: no_tools,
    run: footprint,
};

/// Each row's name, the driver's options and the server's.
const ROWS: &[(&str, &str, &str)] = &[
    ("One call at a time, pipes", "--calls 10000", ""),
    ("One call at a time, sockets", "--calls 10000 --sockets", ""),
    ("64 in flight", "--calls 50000 --window 64", ""),
    ("64 in flight, 2026-07-28", "--calls 50000 --window 64 --stateless", ""),
    ("1 MiB argument and result", "--calls 60 --bytes 1048576", ""),
    ("List of 1,000 tools", "--calls 100 --list 1000", "--extra-tools 998"),
];

fn speed() -> Result<()> {
    let driver = Driver::build()?;
    let (housekey, rmcp) = (load::echo_server()?, load::harness_program("rmcp-echo")?);
    println!("Medians of {RUNS} runs each, taken in turn.");
    on_one_and_on_all(|| speed_table(&driver, &housekey, &rmcp))
}

fn speed_table(driver: &Driver, housekey: &Path, rmcp: &Path) -> Result<()> {
    println!("| Work | Housekey, calls/s | rmcp, calls/s | Ratio (range) | Reply bytes |");
    println!("|---|--:|--:|--:|--:|");
    for (name, options, args) in ROWS {
        let [ours, theirs] = driver
            .alternate([(options, &server(housekey, args)), (options, &server(rmcp, args))])?;
        println!(
            "| {name} | {:.0} | {:.0} | {} | {} and {} |",
            median(&ours, |run| run.calls_per_s),
            median(&theirs, |run| run.calls_per_s),
            speed_ratio(&ours, &theirs),
            median(&ours, |run| run.reply_bytes),
            median(&theirs, |run| run.reply_bytes),
        );
    }
    Ok(())
}

fn footprint() -> Result<()> {
    let driver = Driver::build()?;
    let housekey = server(&load::echo_server()?, "");
    let rmcp = server(&load::harness_program("rmcp-echo")?, "");
    let [ours, theirs] = driver.alternate([("--calls 1", &housekey), ("--calls 1", &rmcp)])?;
    println!("| Server | First reply | Resident after 100,000 calls | After 1,000,000 | Peak |");
    println!("|---|--:|--:|--:|--:|");
    for (name, server, starts) in [("Housekey", housekey, ours), ("rmcp", rmcp, theirs)] {
        let long = driver.run("--calls 100000 --rounds 10 --window 64", &server)?;
        let rounds = long.resident_kib.first().zip(long.resident_kib.last());
        let (early, late) = rounds.context("the driver ran no round")?;
        println!(
            "| {name} | {:.1} ms | {:.2} MiB | {:.2} MiB | {:.2} MiB |",
            median(&starts, |run| run.startup_ms),
            early / 1024.0,
            late / 1024.0,
            long.peak_kib / 1024.0,
        );
    }
    Ok(())
}

fn server(program: &Path, args: &str) -> Vec<OsString> {
    let args = args.split_whitespace().map(OsString::from);
    std::iter::once(program.into()).chain(args).collect()
}
