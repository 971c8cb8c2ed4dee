// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `kind: house` against a real Home Assistant, whose files are in xtask/home-assistant.
//!
//! `HOUSE_CASES` runs only the cases whose `module: name` holds one of its comma-separated parts.
//! `HOUSE_FOLDER` uses the house that `launch.py` is already running in that folder.

mod actions;
mod agent;
mod cases;
mod find;
mod reads;
mod roles;
pub(super) mod server;

use std::env;
use std::path::{Path, PathBuf};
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

type Case = fn(&mut Setup) -> Result<()>;

/// A house, and a Housekey store to use it through.
///
/// Each module of cases starts with a new store, and xtask/home-assistant/housekey.yaml applied.
struct Setup {
    house: Server,
    binary: PathBuf,
    folder: PathBuf,
    stores: usize,
}

fn run() -> Result<()> {
    let (binary, folder) = (cargo::binary("housekey")?, repo::scratch("home-assistant")?);
    let house = match env::var_os("HOUSE_FOLDER") {
        Some(running) => Server::attach(Path::new(&running))?,
        None => Server::launch(&folder.join("house"))?,
    };
    let mut setup = Setup { house, binary, folder: folder.join("store"), stores: 0 };
    let wanted = env::var("HOUSE_CASES").unwrap_or_default();
    // The first module ends with a restart, which resets the demo's entities.
    let modules = [
        ("cases", cases::ALL),
        ("reads", reads::ALL),
        ("roles", roles::ALL),
        ("actions", actions::ALL),
    ];
    let (mut ran, mut failed) = (0, 0);
    for (module, cases) in modules {
        setup.start_over(&setup.config()?)?;
        for (name, case) in cases {
            let name = format!("{module}: {name}");
            if !wanted.split(',').any(|part| name.contains(part)) {
                continue;
            }
            ran += 1;
            match case(&mut setup) {
                Ok(()) => println!("  pass  {name}"),
                Err(error) => {
                    println!("  FAIL  {name}: {error:#}");
                    failed += 1;
                }
            }
        }
    }
    ensure!(ran > 0, "`HOUSE_CASES` matches no case");
    ensure!(failed == 0, "{failed} cases failed; see {}", folder.display());
    Ok(())
}

impl Setup {
    /// Moves to an empty store in a new folder, and applies `config` with `HOUSE_URL` filled in.
    fn start_over(&mut self, config: &str) -> Result<()> {
        self.stores += 1;
        self.folder.set_file_name(format!("store-{}", self.stores));
        self.apply(config).map(drop)
    }

    /// Applies `config` to the current store, and returns what that prints.
    fn apply(&self, config: &str) -> Result<String> {
        let config = config.replace("HOUSE_URL", &self.house.url());
        repo::write(self.folder.join("housekey.yaml"), config)?;
        self.housekey(&["apply", "--yes"]).read()
    }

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

pub(super) fn has(text: &str, parts: &[&str]) -> Result<()> {
    for part in parts {
        ensure!(text.contains(part), "no `{part}` in:\n{text}");
    }
    Ok(())
}

pub(super) fn lacks(text: &str, parts: &[&str]) -> Result<()> {
    for part in parts {
        ensure!(!text.contains(part), "found `{part}` in:\n{text}");
    }
    Ok(())
}

/// Repeats `check` until it passes.
pub(super) fn eventually(mut check: impl FnMut() -> Result<()>) -> Result<()> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match check() {
            Err(_) if Instant::now() < deadline => thread::sleep(Duration::from_millis(100)),
            outcome => return outcome,
        }
    }
}
