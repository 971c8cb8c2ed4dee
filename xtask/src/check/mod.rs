// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `cargo xtask check`: what every change must pass, cheapest gate first.

mod api;
mod deny;
mod features;
mod files;
mod graph;
mod layers;
mod layout;
mod outside;
mod platforms;
mod readmes;
mod reuse;
mod rust;
mod scripts;
mod signoff;
mod size;
mod sql;
mod tokens;
mod vocabulary;

use anyhow::{Result, ensure};

use crate::suite::{self, Suite};

const GATES: &[Suite] = &[
    graph::GATE,
    vocabulary::GATE,
    layers::GATE,
    sql::GATE,
    size::GATE,
    reuse::GATE,
    signoff::GATE,
    rust::FMT,
    scripts::SHELL,
    scripts::PYTHON,
    scripts::JAVASCRIPT,
    deny::GATE,
    rust::CLIPPY,
    api::GATE,
    rust::DOC,
    rust::HOST_APP,
    readmes::GATE,
    features::GATE,
    rust::HOSTS,
    platforms::GATE,
    rust::TEST,
];

pub(crate) fn run(args: &[String]) -> Result<()> {
    suite::run("check", GATES, args)
}

/// Fails with every offence, each of which names its place and its mend.
fn report(offences: &[String]) -> Result<()> {
    ensure!(offences.is_empty(), "{}", offences.join("\nerror: "));
    Ok(())
}
