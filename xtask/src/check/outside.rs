// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Type-checks a program that takes the crates by path, from outside the workspace.

use std::fs;

use anyhow::{Result, ensure};

use crate::cargo::cargo;
use crate::repo;

/// What such a program calls the repository's root.
pub(super) const CHECKOUT: &str = "../housekey";

/// Checks the `programs`, each a whole `main.rs`, under `dependencies`, a part of a manifest. A
/// warning fails too.
pub(super) fn check(dependencies: &str, programs: &[&str]) -> Result<()> {
    let folder = repo::target_dir().join("xtask/outside/program");
    repo::recreate(&folder)?;
    link_checkout(&folder.join(CHECKOUT))?;
    let head = "[package]\nname = 'program'\nedition = '2024'\n[workspace]\n";
    repo::write(folder.join("Cargo.toml"), format!("{head}{dependencies}"))?;
    for (index, program) in programs.iter().enumerate() {
        repo::write(folder.join(format!("src/bin/example-{}.rs", index + 1)), program)?;
    }
    // It starts from the versions that are tested here.
    if let Ok(lock) = fs::read(repo::root().join("Cargo.lock")) {
        repo::write(folder.join("Cargo.lock"), lock)?;
    }
    let output =
        cargo().args(["check", "--quiet", "--color=never"]).current_dir(folder).output()?;
    let printed = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success() && !printed.contains("warning"), "\n{}", printed.trim_end());
    Ok(())
}

#[cfg(unix)]
fn link_checkout(link: &std::path::Path) -> Result<()> {
    let _ = fs::remove_file(link);
    Ok(std::os::unix::fs::symlink(repo::root(), link)?)
}

#[cfg(not(unix))]
fn link_checkout(_: &std::path::Path) -> Result<()> {
    anyhow::bail!("this gate needs a Unix system")
}
