// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The console in headless Chromium. The cases are in `xtask/console/*.test.mjs`.

use std::path::{Path, PathBuf};
use std::{env, fs};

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

const FOLDER: &str = "xtask/console";

fn packages() -> Result<PathBuf> {
    tools::npm("playwright", PLAYWRIGHT)
}

fn run() -> Result<()> {
    let chromium = env::var_os("HOUSEKEY_CHROMIUM")
        .map(PathBuf::from)
        .or_else(|| ["chromium", "chromium-browser", "google-chrome"].into_iter().find_map(which));
    let chromium = chromium.context("install Chromium, or name it in HOUSEKEY_CHROMIUM")?;
    let mut files = Vec::new();
    for entry in fs::read_dir(repo::root().join(FOLDER))? {
        files.push(Path::new(FOLDER).join(entry?.file_name()));
    }
    let copy = tools::beside_packages(&packages()?, &files)?;
    let cases = files.iter().filter(|file| file.to_string_lossy().ends_with(".test.mjs"));
    let scratch = repo::scratch("console")?;
    NODE.command()?
        .arg("--test")
        .args(cases.map(|file| copy.path().join(file)))
        .env("HOUSEKEY_BINARY", cargo::binary("housekey")?)
        .env("HOUSEKEY_CHROMIUM", chromium)
        .current_dir(&scratch)
        .run()?;
    println!("screenshots: {}", scratch.display());
    Ok(())
}
