// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! No released library has lost anything of its public interface.

mod rustdoc;

use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::{fs, thread};

use anyhow::{Context, Result, ensure};

use super::files;
use crate::process::{CommandExt, command};
use crate::suite::Suite;
use crate::{cargo, repo, tools};

pub(super) const GATE: Suite = Suite {
    name: "api",
    about: "The libraries keep the public interface of the released commit",
    install: || semver_checks().map(drop),
    run,
};

/// The file whose last line is the released commit.
const RELEASED: &str = "xtask/released-commit";

fn semver_checks() -> Result<PathBuf> {
    tools::cargo_install("cargo-semver-checks", "0.51.0")
}

fn run() -> Result<()> {
    let text = repo::read(repo::root().join(RELEASED))?;
    let commit = text.trim().lines().last().with_context(|| format!("{RELEASED} is empty"))?;
    if !files::is_checkout() || command("git").args(["cat-file", "-e", commit]).read().is_err() {
        let is_shallow = || command("git").args(["rev-parse", "--is-shallow-repository"]).read();
        anyhow::ensure!(
            !files::is_checkout() || is_shallow()?.trim() == "true",
            "{RELEASED} names `{commit}`, which is not in this repository's history"
        );
        println!("the released commit {commit:.12} is not here, so there is nothing to compare");
        return Ok(());
    }
    let tool = semver_checks()?;
    let released = describe_release(commit)?;
    let current = repo::scratch("api")?;
    rustdoc::describe(&repo::root(), &mut cargo::cargo(), &current)?;

    let libraries = fs::read_dir(released.join("json"))?.collect::<Result<Vec<_>, _>>()?;
    let (sender, offences) = mpsc::channel();
    // Side by side, because the tool spends most of its time on one core.
    thread::scope(|scope| {
        for library in &libraries {
            let (tool, sender) = (&tool, sender.clone());
            let (before, now) = (library.path(), current.join(library.file_name()));
            scope.spawn(move || {
                let name = before.file_stem().unwrap_or_default().display();
                if let Err(error) = compare(tool, &before, &now) {
                    let _ = sender.send(format!("`{name}` breaks its released interface: {error}"));
                }
            });
        }
    });
    super::report(&Vec::from_iter(offences.try_iter()))
}

/// Describes the released libraries, once for each commit, compiler and way of describing.
fn describe_release(commit: &str) -> Result<PathBuf> {
    let compiler = command("rustc").arg("--version").read()?;
    let pins = [commit, &compiler, include_str!("rustdoc.rs")].join("\n");
    tools::install(&format!("released-api-{commit:.12}"), &pins, |folder| {
        // Outside the repository, where Cargo would take it for part of the workspace.
        let source = tempfile::tempdir()?;
        let archive = source.path().join("source.tar");
        command("git").args(["archive", "--output"]).arg(&archive).arg(commit).read()?;
        command("tar").arg("-xmf").arg(&archive).current_dir(&source).read()?;

        // The build folder is shared, for the sake of the dependencies. A wrapper, though it does
        // nothing, makes Cargo keep these crates' files apart from those of today's namesakes.
        let mut cargo = cargo::cargo();
        cargo.env("RUSTC_WORKSPACE_WRAPPER", "env");
        rustdoc::describe(source.path(), &mut cargo, &folder.join("json"))
    })
}

fn compare(tool: &Path, before: &Path, now: &Path) -> Result<()> {
    ensure!(now.exists(), "the library is gone");
    // Called a minor release whatever the versions say, so that no break is excused.
    let mut check = command(tool);
    check.args(["semver-checks", "--release-type=minor", "--color=never"]);
    check.arg("--baseline-rustdoc").arg(before).arg("--current-rustdoc").arg(now);
    // Of some breaks, such as a new order under `PartialOrd`, it only warns.
    let warnings = check.read()?;
    ensure!(warnings.trim().is_empty(), "{warnings}");
    Ok(())
}
