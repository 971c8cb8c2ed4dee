// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The code type-checks for systems that CI does not have. Nothing is linked or run.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::layout::is_protocol;
use crate::cargo::{self, cargo_at};
use crate::process::{CommandExt, command};
use crate::suite::Suite;
use crate::{repo, tools};

pub(super) const GATE: Suite = Suite {
    name: "platforms",
    about: "The protocol crates type-check for macOS and Windows, and the binary for macOS",
    install: || toolchain().map(drop),
    run,
};

const MACOS: &str = "aarch64-apple-darwin";
const WINDOWS: &str = "x86_64-pc-windows-msvc";

/// Stands in for the C compiler and the archiver, which the build scripts of ring and SQLite call.
/// It only makes the files that they look for.
const STUB: &str = r#"#!/bin/sh
for word; do
  case $word in
    -Fo*) : >"${word#-Fo}" ;;
    -out:*) : >"${word#-out:}" ;;
    "$OUT_DIR"/*.o | "$OUT_DIR"/*.a) : >"$word" ;;
  esac
done
"#;

/// A compiler takes only the standard libraries of its own build, so all come from conda-forge.
fn toolchain() -> Result<PathBuf> {
    let packages = ["rust".to_owned(), format!("rust-std-{MACOS}"), format!("rust-std-{WINDOWS}")];
    let packages = packages.map(|package| format!("{package}=1.96.0"));
    tools::conda("rust-cross", &packages.each_ref().map(String::as_str))
}

fn run() -> Result<()> {
    let bin = toolchain()?.join("bin");
    let build = repo::target_dir().join("platforms");
    let stub = build.join("stub");
    repo::write(&stub, STUB)?;
    command("chmod").arg("+x").arg(&stub).run()?;

    let packages = cargo::metadata(&repo::root(), &["--no-deps"])?.packages;
    for target in [MACOS, WINDOWS] {
        let mut check = cargo_at(bin.join("cargo"));
        check.args(["check", "--quiet", "--target", target]).prepend_path(&bin);
        for name in packages.iter().map(|package| package.name.as_str()) {
            if is_protocol(name) || name == "housekey" && target == MACOS {
                check.args(["--package", name]);
            }
        }
        check.env("CARGO_TARGET_DIR", &build).env("RUSTC", bin.join("rustc"));
        check.env("RUSTFLAGS", "--deny=warnings");
        check.env(format!("CC_{target}"), &stub).env(format!("AR_{target}"), &stub);
        check.read().with_context(|| format!("the code does not type-check for {target}"))?;
    }
    Ok(())
}
