// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Housekey's gates, benchmarks, interop runs and release archive.
//!
//! Each task is a module with a row in `TASKS`. The public modules are what the tasks share.

pub mod cargo;
pub mod process;
pub mod repo;
pub mod service;
pub mod suite;
pub mod tools;

mod bench;
mod check;
mod conformance;
mod dist;
mod interop;
mod specs;

use anyhow::{Result, bail};

struct Task {
    name: &'static str,
    about: &'static str,
    run: fn(&[String]) -> Result<()>,
}

const TASKS: &[Task] = &[
    Task { name: "bench", about: "Measure speed, memory and policies", run: bench::run },
    Task { name: "check", about: "Run the gates that every change must pass", run: check::run },
    Task { name: "conformance", about: "Run the official MCP test suite", run: conformance::run },
    Task { name: "dist", about: "Build the release archive", run: dist::run },
    Task { name: "interop", about: "Test against other people's software", run: interop::run },
    Task {
        name: "link-order",
        about: "List the functions that a release keeps side by side",
        run: bench::link_order::run,
    },
    Task { name: "specs", about: "Extract facts about programs from Fig", run: specs::run },
];

/// Runs the task that the first argument names, and gives it the rest.
pub fn run(args: &[String]) -> Result<()> {
    let Some((name, rest)) = args.split_first() else { bail!("name a task\n\n{}", usage()) };
    if matches!(name.as_str(), "help" | "--help" | "-h") {
        println!("{}", usage());
        return Ok(());
    }
    if let (interop::agents::DRIVE, [housekey]) = (name.as_str(), rest) {
        return interop::agents::drive(housekey.as_ref());
    }
    match TASKS.iter().find(|task| task.name == name) {
        Some(task) => (task.run)(rest),
        None => bail!("no task named `{name}`\n\n{}", usage()),
    }
}

fn usage() -> String {
    let rows: String =
        TASKS.iter().map(|task| format!("\n  {:<13}{}", task.name, task.about)).collect();
    format!("Usage: cargo xtask TASK [--help]\n{rows}")
}
