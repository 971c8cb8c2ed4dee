// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Compares command-prefix with shfmt's and PowerShell's parsers, on seeded lines that it accepts.
//!
//! Only an accepted line can be covered. For each, the other parser must find the same commands
//! with the same words, and nothing else that acts. The lines are parsed and never run.

mod powershell;
mod shfmt;

use std::env;
use std::path::Path;

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::cargo;
use crate::process::{CommandExt, command};
use crate::suite::Suite;

pub(super) const SUITE: Suite = Suite {
    name: "shells",
    about: "shfmt and PowerShell see the commands that command-prefix sees",
    install,
    run,
};

/// The words of each command of a line, or what else the line holds.
type Reading = Result<Vec<Vec<String>>, String>;
type Reader = fn(&[&str]) -> Result<Vec<Reading>>;

#[derive(Deserialize)]
struct Case {
    line: String,
    commands: Vec<Vec<String>>,
}

/// Lines that a reader must not take for the one command `a b`, or it could find no fault.
const CONTROLS: [&str; 6] = ["a b; c", "a \"$(b)\"", "a $b", "a b > c", "a b &", "a b '"];

fn install() -> Result<()> {
    shfmt::PROGRAM.path()?;
    powershell::PROGRAM.path().map(drop)
}

fn run() -> Result<()> {
    let generator = cargo::example("prefix_lines")?;
    let seed = env::var("HOUSEKEY_SEED").unwrap_or_else(|_| "1".to_owned());
    let bash = compare(&generator, ["bash", &seed, "2000"], shfmt::read);
    compare(&generator, ["powershell", &seed, "5000"], powershell::read).and(bash)
}

fn compare(generator: &Path, args: [&str; 3], read: Reader) -> Result<()> {
    let [shell, seed, _] = args;
    let plain = Ok(vec![vec!["a".to_owned(), "b".to_owned()]]);
    ensure!(!read(&CONTROLS)?.contains(&plain), "the reader of {shell} misses a planted line");

    let printed = command(generator).args(args).read()?;
    let cases = printed.lines().map(serde_json::from_str).collect::<Result<Vec<Case>, _>>()?;
    let readings = read(&cases.iter().map(|case| case.line.as_str()).collect::<Vec<_>>())?;
    ensure!(readings.len() == cases.len(), "the reader of {shell} skipped lines");

    let mut differences = 0;
    for (Case { line, commands }, reading) in cases.iter().zip(readings) {
        if reading.as_ref() != Ok(commands) {
            differences += 1;
            if differences <= 25 {
                eprintln!("{line:?}\n  ours:   {commands:?}\n  theirs: {reading:?}");
            }
        }
    }
    println!("{shell}: {} lines from seed {seed}, {differences} differences", cases.len());
    ensure!(differences == 0, "the parsers of {shell} disagree");
    Ok(())
}
