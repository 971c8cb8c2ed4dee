// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Building the workspace's programs.
//!
//! Debug builds select the whole workspace, so that Cargo merges features as it does for
//! `cargo test --workspace` and compiles nothing twice.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use cargo_metadata::{Message, Metadata, MetadataCommand};

use crate::process::{command, show};
use crate::repo;

/// Cargo, in the repository's root.
pub fn cargo() -> Command {
    cargo_at(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

/// The same with the Cargo of another toolchain.
pub fn cargo_at(program: impl AsRef<OsStr>) -> Command {
    let mut cargo = command(program);
    cargo.env("CARGO_TARGET_DIR", repo::target_dir());
    // `cargo run` describes xtask in these. Build scripts that watch them, such as ring's, would
    // run again and rebuild everything above them.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(name);
        }
    }
    cargo
}

/// The Cargo workspace that shows the crates in use from outside.
pub const HOST_APP: &str = "examples/host-app";

/// The Cargo workspace of the load driver and of the programs built on rmcp.
pub const HARNESS: &str = "xtask/harness";

/// The Cargo workspace of the programs that have their own reqwest or rustls.
pub const HOSTS: &str = "xtask/hosts";

/// Cargo, in the workspace at `folder` under the repository's root.
pub fn cargo_in(folder: &str) -> Command {
    let mut cargo = cargo();
    cargo.current_dir(repo::root().join(folder));
    cargo
}

/// What `cargo metadata OPTIONS` says of the workspace in `folder`.
pub fn metadata(folder: &Path, options: &[&str]) -> Result<Metadata> {
    let options: Vec<_> = options.iter().map(|option| option.to_string()).collect();
    Ok(MetadataCommand::new().current_dir(folder).other_options(options).exec()?)
}

/// Builds a binary for testing and returns its path.
pub fn binary(name: &str) -> Result<PathBuf> {
    // Asking for examples brings in the dev-dependencies' features, as `cargo test` does.
    build(cargo().args(["build", "--workspace", "--examples", "--bin", name]), name)
}

/// Builds an example for testing and returns its path.
pub fn example(name: &str) -> Result<PathBuf> {
    build(cargo().args(["build", "--workspace", "--example", name]), name)
}

/// Builds a package's binary as it is shipped and returns its path.
pub fn release_binary(package: &str, name: &str) -> Result<PathBuf> {
    build(cargo().args(["build", "--release", "--package", package, "--bin", name]), name)
}

/// Builds a package's example with optimisations and returns its path.
pub fn release_example(package: &str, name: &str) -> Result<PathBuf> {
    build(cargo().args(["build", "--release", "--package", package, "--example", name]), name)
}

/// Runs a `cargo build` and returns the path of the program called `name`.
pub fn build(cargo: &mut Command, name: &str) -> Result<PathBuf> {
    cargo.arg("--message-format=json-render-diagnostics").stderr(Stdio::inherit());
    let output = cargo.output().context("cannot start Cargo")?;
    ensure!(output.status.success(), "`{}` failed", show(cargo));
    for message in Message::parse_stream(output.stdout.as_slice()) {
        if let Message::CompilerArtifact(artifact) = message?
            && let Some(path) = artifact.executable
            && path.file_stem() == Some(name)
        {
            return Ok(path.into());
        }
    }
    bail!("`{}` built no program named `{name}`", show(cargo))
}
