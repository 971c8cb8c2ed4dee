// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Tasks made of named parts, such as `interop [NAME]...`.

use std::time::Instant;

use anyhow::{Result, bail, ensure};

/// One gate, interop suite or benchmark.
#[derive(Debug)]
pub struct Suite {
    /// What selects it on the command line.
    pub name: &'static str,
    /// One line for `--help`.
    pub about: &'static str,
    /// Installs the tools that `run` needs, and none of our own. CI calls it while those build.
    pub install: fn() -> Result<()>,
    /// Does the work. It must not rely on `install` having been called.
    pub run: fn() -> Result<()>,
}

/// The `install` of a suite that needs only Rust.
pub fn no_tools() -> Result<()> {
    Ok(())
}

/// Runs the suites that `args` select. One failure does not stop the others.
pub fn run(task: &str, suites: &[Suite], args: &[String]) -> Result<()> {
    if args.iter().any(|arg| arg == "--help" || arg == "-h") {
        println!("{}", usage(task, suites));
        return Ok(());
    }
    let install_only = args.iter().any(|arg| arg == "--install");
    let mut failed = Vec::new();
    for suite in select(task, suites, args)? {
        println!("== {task} {}", suite.name);
        let started = Instant::now();
        match if install_only { (suite.install)() } else { (suite.run)() } {
            Ok(()) => println!("ok ({:.1} s)", started.elapsed().as_secs_f64()),
            Err(error) => {
                eprintln!("error: {error:#}");
                failed.push(suite.name);
            }
        }
    }
    ensure!(failed.is_empty(), "{task} failed: {}", failed.join(", "));
    Ok(())
}

fn select<'a>(task: &str, suites: &'a [Suite], args: &[String]) -> Result<Vec<&'a Suite>> {
    let (mut named, mut skipped) = (Vec::new(), Vec::new());
    let mut args = args.iter().filter(|arg| *arg != "--install");
    while let Some(arg) = args.next() {
        let (list, name) = match arg.as_str() {
            "--skip" => (&mut skipped, args.next().map_or("", String::as_str)),
            name => (&mut named, name),
        };
        if !suites.iter().any(|suite| suite.name == name) {
            bail!("{task} has nothing named `{name}`\n\n{}", usage(task, suites));
        }
        list.push(name);
    }
    let wanted = |name| (named.is_empty() || named.contains(&name)) && !skipped.contains(&name);
    let selected: Vec<_> = suites.iter().filter(|suite| wanted(suite.name)).collect();
    ensure!(!selected.is_empty(), "{task} has nothing to run");
    Ok(selected)
}

fn usage(task: &str, suites: &[Suite]) -> String {
    let rows: String =
        suites.iter().map(|suite| format!("\n  {:<16}{}", suite.name, suite.about)).collect();
    format!(
        "Usage: cargo xtask {task} [NAME]... [--skip NAME]... [--install]\n\n\
         With no name, all of these run. `--install` only installs their tools.\n{rows}"
    )
}
