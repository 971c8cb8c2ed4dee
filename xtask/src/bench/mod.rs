// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `cargo xtask bench`: the measurements behind docs/performance.md, one module each.

mod load;
mod planner;
mod stdio;

use anyhow::Result;

use crate::suite::{self, Suite};

const SUITES: &[Suite] = &[stdio::SPEED, stdio::FOOTPRINT, planner::SUITE];

pub(crate) fn run(args: &[String]) -> Result<()> {
    suite::run("bench", SUITES, args)
}
