// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The dependencies' licences and sources, by deny.toml.

use anyhow::{Context, Result};

use crate::cargo::cargo;
use crate::process::{CommandExt, command};
use crate::suite::Suite;
use crate::tools::Program;

pub(super) const GATE: Suite = Suite {
    name: "deny",
    about: "cargo-deny accepts the dependencies' licences and sources",
    install: || CARGO_DENY.path().map(drop),
    run,
};

const CARGO_DENY: Program =
    Program { name: "cargo-deny", at_least: &[0, 19], conda: "cargo-deny=0.19.0" };

fn run() -> Result<()> {
    let cargo_deny = CARGO_DENY.find().context(
        "cargo-deny 0.19 or later is not installed\n  help: run `cargo install --locked \
         cargo-deny`, or `cargo xtask check deny --install` if you have micromamba",
    )?;
    cargo().arg("fetch").read()?;
    command(cargo_deny).args(["--offline", "check", "bans", "licenses", "sources"]).run()
}
