// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The console in headless Chromium. The cases are in `xtask/console/browser.mjs`.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::process::{CommandExt, which};
use crate::suite::Suite;
use crate::tools::{self, NODE, PLAYWRIGHT};
use crate::{cargo, repo};

pub(super) const SUITE: Suite = Suite {
    name: "console",
    about: "The console works in Chromium, and leaves screenshots",
    install: || packages().map(drop),
    run,
};

const CASES: &str = "xtask/console/browser.mjs";

fn packages() -> Result<PathBuf> {
    tools::npm("playwright", PLAYWRIGHT)
}

fn run() -> Result<()> {
    let chromium = env::var_os("HOUSEKEY_CHROMIUM")
        .map(PathBuf::from)
        .or_else(|| ["chromium", "chromium-browser", "google-chrome"].into_iter().find_map(which));
    let chromium = chromium.context("install Chromium, or name it in HOUSEKEY_CHROMIUM")?;
    let copy = tools::beside_packages(&packages()?, &[CASES, "xtask/console/hub.mjs"])?;
    let scratch = repo::scratch("console")?;
    NODE.command()?
        .arg(copy.path().join(CASES))
        .env("HOUSEKEY_BINARY", cargo::binary("housekey")?)
        .env("HOUSEKEY_CHROMIUM", chromium)
        .current_dir(&scratch)
        .run()?;
    println!("screenshots: {}", scratch.display());
    Ok(())
}
