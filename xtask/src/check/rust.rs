// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The gates that are Cargo's own commands.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::cargo::{self, cargo, cargo_in};
use crate::process::CommandExt;
use crate::repo;
use crate::suite::{Suite, no_tools};

pub(super) const FMT: Suite =
    Suite { name: "fmt", about: "rustfmt would change nothing", install: no_tools, run: fmt };

pub(super) const CLIPPY: Suite =
    Suite { name: "clippy", about: "Clippy has no warning", install: no_tools, run: clippy };

pub(super) const DOC: Suite =
    Suite { name: "doc", about: "rustdoc has no warning", install: no_tools, run: doc };

pub(super) const HOST_APP: Suite = Suite {
    name: "host-app",
    about: "examples/host-app builds on the crates by path and passes its tests",
    install: no_tools,
    run: host_app,
};

pub(super) const HOSTS: Suite = Suite {
    name: "hosts",
    about: "A program's own reqwest and rustls work as before once it adds mcp-client",
    install: no_tools,
    run: hosts,
};

pub(super) const TEST: Suite = Suite {
    name: "test",
    about: "The workspace's tests pass",
    install: no_tools,
    run: || cargo().args(["test", "--workspace"]).run(),
};

fn fmt() -> Result<()> {
    for workspace in [".", cargo::HOST_APP, cargo::HARNESS, cargo::HOSTS, "fuzz"] {
        cargo_in(workspace)
            .args(["fmt", "--check"])
            .run()
            .with_context(|| format!("run `cargo fmt` in `{workspace}`"))?;
    }
    Ok(())
}

fn clippy() -> Result<()> {
    for mut cargo in [cargo(), cargo_with_our_lock(cargo::HOST_APP)?, cargo_in(cargo::HARNESS)] {
        cargo.args(["clippy", "--workspace", "--all-targets", "--", "-D", "warnings"]).run()?;
    }
    Ok(())
}

fn doc() -> Result<()> {
    // With the examples, features merge as they did for Clippy, whose work is then reused.
    cargo()
        .args(["doc", "--workspace", "--no-deps", "--lib", "--bins", "--examples"])
        .env("RUSTDOCFLAGS", "-D warnings")
        .run()
}

fn host_app() -> Result<()> {
    let args = ["locate-project", "--workspace", "--message-format=plain"];
    let workspace = cargo_in(cargo::HOST_APP).args(args).read()?;
    ensure!(
        std::path::Path::new(workspace.trim()).ends_with(format!("{}/Cargo.toml", cargo::HOST_APP)),
        "{}/Cargo.toml is not a workspace of its own\n  help: give it a `[workspace]` table",
        cargo::HOST_APP
    );
    cargo_with_our_lock(cargo::HOST_APP)?.arg("test").run()
}

/// One at a time, since Cargo merges the features of all that it builds together.
fn hosts() -> Result<()> {
    for host in ["no-tls", "aws-lc"] {
        cargo_with_our_lock(cargo::HOSTS)?.args(["test", "--package", host]).run()?;
    }
    Ok(())
}

/// Starts a workspace from the root's lock file, so that it builds the versions tested there.
fn cargo_with_our_lock(workspace: &str) -> Result<Command> {
    let root = repo::root();
    if let Ok(lock) = fs::read(root.join("Cargo.lock")) {
        repo::write(root.join(workspace).join("Cargo.lock"), lock)?;
    }
    Ok(cargo_in(workspace))
}
