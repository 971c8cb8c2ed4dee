// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `kind: house` against a real Home Assistant, whose files are in xtask/home-assistant.

mod agent;
mod cases;
mod server;

use std::path::PathBuf;
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::Value;

use self::agent::Agent;
use self::server::Server;
use crate::process::{CommandExt, command};
use crate::suite::Suite;
use crate::{cargo, repo};

pub(super) const SUITE: Suite = Suite {
    name: "home-assistant",
    about: "The house's tools work a real Home Assistant, and reach no further than granted",
    install: || server::install().map(drop),
    run,
};

/// Only a hang takes this long.
const PATIENCE: Duration = Duration::from_secs(120);

/// A house, and a Housekey store with xtask/home-assistant/housekey.yaml applied.
struct Setup {
    house: Server,
    binary: PathBuf,
    folder: PathBuf,
}

fn run() -> Result<()> {
    let (binary, folder) = (cargo::binary("housekey")?, repo::scratch("home-assistant")?);
    let mut house = Server::new(&folder.join("house"))?;
    house.start()?;
    let mut setup = Setup { house, binary, folder };
    repo::write(setup.folder.join("housekey.yaml"), setup.config()?)?;
    setup.housekey(&["apply", "--yes"]).read()?;
    let mut failed = 0;
    for (name, case) in cases::ALL {
        match case(&mut setup) {
            Ok(()) => println!("  pass  {name}"),
            Err(error) => {
                println!("  FAIL  {name}: {error:#}");
                failed += 1;
            }
        }
    }
    ensure!(failed == 0, "{failed} cases failed; see {}", setup.folder.display());
    Ok(())
}

impl Setup {
    fn config(&self) -> Result<String> {
        Ok(repo::read(server::file("housekey.yaml"))?.replace("HOUSE_URL", &self.house.url()))
    }

    fn housekey(&self, args: &[&str]) -> Command {
        let tokens = &self.house.tokens;
        let mut housekey = command(&self.binary);
        housekey.args(args).current_dir(&self.folder);
        housekey
            .env("HOUSEKEY_DATA_DIR", self.folder.join("data"))
            .env("HOUSEKEY_APPROVAL_WAIT", "0");
        // A busy machine must not make a list come back without the house.
        housekey.env("HOUSEKEY_LIMITS", "discovery-wait=60s");
        housekey.envs([
            ("HA_ADMIN", &tokens.admin),
            ("HA_USER", &tokens.user),
            ("HA_READER", &tokens.reader),
        ]);
        housekey
    }

    /// What a call prints, after `ok: ` or `error: `.
    fn call(&self, account: &str, tool: &str, arguments: &Value) -> Result<String> {
        let output =
            self.housekey(&["call", "--as", account, tool, &arguments.to_string()]).output()?;
        let start = if output.status.success() { "ok: " } else { "" };
        Ok(format!("{start}{}", String::from_utf8([output.stdout, output.stderr].concat())?))
    }

    fn serve(&self, account: &str) -> Result<Agent> {
        Agent::start(&mut self.housekey(&["serve", "--as", account]))
    }
}

fn has(text: &str, parts: &[&str]) -> Result<()> {
    for part in parts {
        ensure!(text.contains(part), "no `{part}` in:\n{text}");
    }
    Ok(())
}

fn lacks(text: &str, parts: &[&str]) -> Result<()> {
    for part in parts {
        ensure!(!text.contains(part), "found `{part}` in:\n{text}");
    }
    Ok(())
}

/// Repeats `check` until it passes.
fn eventually(mut check: impl FnMut() -> Result<()>) -> Result<()> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match check() {
            Err(_) if Instant::now() < deadline => thread::sleep(Duration::from_millis(100)),
            outcome => return outcome,
        }
    }
}
