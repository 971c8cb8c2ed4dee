// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The time that command-prefix takes for a line, and how it grows with the line's length.

use anyhow::Result;

use crate::cargo;
use crate::process::{CommandExt, command};
use crate::suite::{self, Suite};

pub(super) const SUITE: Suite = Suite {
    name: "prefix",
    about: "A shell line is judged in under 50 microseconds, and in linear time",
    install: suite::no_tools,
    run,
};

fn run() -> Result<()> {
    command(cargo::release_example("housekey-command-prefix", "prefix_speed")?).run()
}
