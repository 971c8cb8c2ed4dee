// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Running the load driver of xtask/harness against stdio servers.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Stdio;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::cargo::{self, HARNESS, cargo_in};
use crate::process::{CommandExt, command};

/// Runs of each server for each row. Odd, so that the median is one of them.
pub(super) const RUNS: usize = 9;

/// What the driver prints of one run.
#[derive(Deserialize)]
pub(super) struct Figures {
    pub(super) calls_per_s: f64,
    pub(super) p50_us: f64,
    pub(super) p99_us: f64,
    pub(super) reply_bytes: f64,
    pub(super) startup_ms: f64,
    pub(super) resident_kib: Vec<f64>,
    pub(super) peak_kib: f64,
}

pub(super) struct Driver(PathBuf);

impl Driver {
    pub(super) fn build() -> Result<Self> {
        harness_program("load").map(Self)
    }

    /// One run. `options` are the driver's, separated by spaces.
    pub(super) fn run(&self, options: &str, server: &[OsString]) -> Result<Figures> {
        let mut driver = command(&self.0);
        driver.args(options.split_whitespace()).arg("--").args(server).stderr(Stdio::inherit());
        serde_json::from_str(&driver.read()?).context("cannot read the driver's figures")
    }

    /// [`RUNS`] runs of each server. They take turns, and turns at going first, so that a change
    /// in the machine's load falls on both.
    pub(super) fn alternate(
        &self,
        [first, second]: [(&str, &[OsString]); 2],
    ) -> Result<[Vec<Figures>; 2]> {
        let mut sides = [(first, Vec::new()), (second, Vec::new())];
        for run in 0..RUNS {
            let [a, b] = &mut sides;
            for ((options, server), runs) in if run % 2 == 0 { [a, b] } else { [b, a] } {
                runs.push(self.run(options, server)?);
            }
        }
        Ok(sides.map(|(_, runs)| runs))
    }
}

/// Builds a program of xtask/harness with optimisations.
pub(super) fn harness_program(name: &str) -> Result<PathBuf> {
    cargo::build(cargo_in(HARNESS).args(["build", "--release", "--locked", "-p", name]), name)
}

/// Builds mcp-transport-stdio's `echo` example with optimisations.
pub(super) fn echo_server() -> Result<PathBuf> {
    cargo::release_example("housekey-mcp-transport-stdio", "echo")
}

/// The median of one figure over several runs.
pub(super) fn median<T>(runs: &[T], figure: impl Fn(&T) -> f64) -> f64 {
    let mut values: Vec<_> = runs.iter().map(figure).collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}

/// The first server's speed over the second's, turn by turn: the median, then the range.
pub(super) fn speed_ratio(first: &[Figures], second: &[Figures]) -> String {
    let turns = first.iter().zip(second);
    let ratios: Vec<_> = turns.map(|(a, b)| a.calls_per_s / b.calls_per_s).collect();
    let lowest = ratios.iter().copied().fold(f64::INFINITY, f64::min);
    let highest = ratios.iter().copied().fold(0.0, f64::max);
    format!("{:.2}x ({lowest:.2} to {highest:.2})", median(&ratios, |ratio| *ratio))
}
