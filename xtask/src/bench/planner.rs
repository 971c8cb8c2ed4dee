// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! How planning grows with the size of the file.

use anyhow::Result;

use crate::cargo;
use crate::process::{CommandExt, command};
use crate::suite::{self, Suite};

pub(super) const SUITE: Suite = Suite {
    name: "planner",
    about: "Planning 10,000 services and 1,000 accounts, against a tenth of that",
    install: suite::no_tools,
    run,
};

fn run() -> Result<()> {
    command(cargo::release_example("housekey-planner", "plan_at_scale")?).run()
}
