// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What the sandbox adds to the time of a command.

use anyhow::Result;

use crate::cargo;
use crate::process::{CommandExt, command};
use crate::suite::{self, Suite};

pub(super) const SUITE: Suite = Suite {
    name: "sandbox",
    about: "Confining adds under 5 ms to a command",
    install: suite::no_tools,
    run,
};

fn run() -> Result<()> {
    command(cargo::release_example("housekey-sandbox", "confining_cost")?).run()
}
