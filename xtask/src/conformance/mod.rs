// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `cargo xtask conformance`: the MCP project's own test suite, against our server, client and hub.

mod client;
mod hub;
mod results;
mod server;

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::suite::{self, Suite};
use crate::tools::{self, NODE};

const SUITES: &[Suite] = &[server::SUITE, client::SUITE, hub::SUITE];

/// npm's `latest` is an older line, which does not know 2026-07-28.
const PACKAGE: &str = "@modelcontextprotocol/conformance@0.2.0-alpha.12";

pub(crate) fn run(args: &[String]) -> Result<()> {
    suite::run("conformance", SUITES, args)
}

fn install() -> Result<()> {
    packages().map(drop)
}

/// The suite's command line.
fn suite_command() -> Result<Command> {
    NODE.beside(suite_script()?)
}

fn suite_script() -> Result<PathBuf> {
    Ok(packages()?.join("node_modules/.bin/conformance"))
}

fn packages() -> Result<PathBuf> {
    tools::npm("conformance", &[PACKAGE])
}
