// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `cargo xtask interop`: tests that need more than Rust, one module each.

pub(crate) mod agents;
mod api;
mod archive;
mod clients;
mod console;
mod folders;
mod home_assistant;
mod linters;
mod notices;
mod remote;
mod sandbox;
mod servers;
mod shells;
mod soak;

use anyhow::Result;

use crate::suite::{self, Suite};

const SUITES: &[Suite] = &[
    clients::TYPESCRIPT,
    clients::RMCP,
    servers::SUITE,
    sandbox::SUITE,
    folders::SUITE,
    agents::SUITE,
    archive::SUITE,
    console::SUITE,
    home_assistant::SUITE,
    notices::HOME_ASSISTANT,
    notices::NTFY,
    linters::SUITE,
    api::SUITE,
    remote::SUITE,
    soak::SUITE,
    shells::SUITE,
];

pub(crate) fn run(args: &[String]) -> Result<()> {
    suite::run("interop", SUITES, args)
}
