// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `cargo xtask bench`: the measurements behind docs/performance.md and docs/agentdojo.md.

mod agentdojo;
mod cores;
mod hook;
mod hub;
pub(crate) mod link_order;
pub(crate) mod listening_hub;
mod load;
mod planner;
mod prefix;
mod proxy;
mod sandbox;
mod stdio;

use anyhow::Result;

use crate::suite::{self, Suite};

const SUITES: &[Suite] = &[
    stdio::SPEED,
    stdio::FOOTPRINT,
    proxy::SUITE,
    planner::SUITE,
    hub::CALLS,
    hub::DECISIONS,
    prefix::SUITE,
    hook::SUITE,
    agentdojo::SUITE,
    sandbox::SUITE,
];

pub(crate) fn run(args: &[String]) -> Result<()> {
    suite::run("bench", SUITES, args)
}
