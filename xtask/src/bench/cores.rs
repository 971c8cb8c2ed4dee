// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Measuring on one core, and then on all.
//!
//! On one core, a rate shows the work that each side does. On several it also shows what waking another
//! core costs, which differs several times between machines.

use std::{fs, process};

use anyhow::{Context, Result};

use crate::process::{CommandExt, command};

/// Runs `measure` twice, under a heading. Every process that it starts shares the cores of that round.
pub(super) fn on_one_and_on_all(mut measure: impl FnMut() -> Result<()>) -> Result<()> {
    let status = fs::read_to_string("/proc/self/status")?;
    let all = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:"));
    let all = all.context("the system does not say which cores may be used")?.trim();
    let one = all.rsplit([',', '-']).next().unwrap_or(all);
    for (cores, heading) in [(one, "On one core"), (all, "On all cores")] {
        use_cores(cores)?;
        println!("\n{heading} ({cores}):\n");
        let measured = measure();
        use_cores(all)?;
        measured?;
    }
    Ok(())
}

fn use_cores(cores: &str) -> Result<()> {
    command("taskset")
        .args(["--cpu-list", "--pid", cores, &process::id().to_string()])
        .read()
        .map(drop)
}
