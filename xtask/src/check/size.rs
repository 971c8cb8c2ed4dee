// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The binary stays wiring and rendering.

use anyhow::{Result, ensure};

use super::files;
use super::layout::BINARY_LINE_LIMIT;
use crate::repo;
use crate::suite::{Suite, no_tools};

pub(super) const GATE: Suite =
    Suite { name: "size", about: "The binary's own source stays small", install: no_tools, run };

const SOURCE: &str = "crates/housekey/src/";

fn run() -> Result<()> {
    let mut lines = 0;
    for file in files::list()? {
        if file.starts_with(SOURCE) && file.ends_with(".rs") {
            lines += repo::read(repo::root().join(file))?.lines().count();
        }
    }
    ensure!(
        lines < BINARY_LINE_LIMIT,
        "{SOURCE} has {lines} lines, and must stay under {BINARY_LINE_LIMIT}\n  help: move what \
         is neither wiring nor rendering to a library"
    );
    println!("lines: {lines}");
    Ok(())
}
