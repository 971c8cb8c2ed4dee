// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Real coding agents, led by a scripted model, obey the hooks that `connect --hooks` installs.
//!
//! Each runs in a scratch home, with its own permission checks off, so that only Housekey can stop
//! a call. None is given an address but the model's.

mod agent;
mod codex;
mod gemini;
mod machine;
mod model;
mod opencode;
mod scenario;
mod session;

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use self::agent::Agent;
use self::machine::Machine;
use crate::cargo;
use crate::process::{CommandExt, command};
use crate::suite::Suite;
use crate::tools::{self, NODE};

pub(super) const SUITE: Suite = Suite {
    name: "agents",
    about: "Codex, Gemini CLI and opencode obey `housekey hook`, and call a tool over MCP",
    install: || packages().map(drop),
    run,
};

/// The task that runs [`drive`], for xtask to start itself in a network namespace.
pub(crate) const DRIVE: &str = "drive-agents";

const AGENTS: [&dyn Agent; 3] = [&codex::Codex, &gemini::Gemini, &opencode::Opencode];

/// npm's name for this processor.
const PROCESSOR: &str = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };

fn packages() -> Result<PathBuf> {
    ensure!(cfg!(target_os = "linux"), "the coding agents are pinned for Linux only");
    NODE.path()?;
    let opencode = format!("opencode-linux-{PROCESSOR}@1.19.5");
    let pins = ["@openai/codex@0.177.3", "@google/gemini-cli@0.72.0", &opencode];
    Ok(tools::npm("coding-agents", &pins)?.join("node_modules"))
}

fn run() -> Result<()> {
    packages()?;
    let housekey = cargo::binary("housekey")?;
    if offline().arg("true").read().is_err() {
        println!("`unshare` or `ip` does not work here, so only their settings keep them offline");
        return drive(&housekey);
    }
    offline().arg(env::current_exe()?).arg(DRIVE).arg(housekey).run()
}

/// Puts every agent through the scenario. One failure does not stop the others.
pub(crate) fn drive(housekey: &Path) -> Result<()> {
    let packages = packages()?;
    let mut failed = Vec::new();
    for agent in AGENTS {
        let machine = Machine::new(agent, housekey, &packages)?;
        match scenario::run(&machine) {
            Ok(()) => println!("{}: ok", agent.name()),
            Err(error) => {
                eprintln!("{}: {error:#}\nsee {}", agent.name(), machine.folder.display());
                failed.push(agent.name());
            }
        }
    }
    ensure!(failed.is_empty(), "the scenario failed in {}", failed.join(", "));
    Ok(())
}

/// Runs the words that are added to it on a network that has only loopback.
fn offline() -> Command {
    let mut unshare = command("unshare");
    let script = r#"PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@""#;
    unshare.args(["--map-root-user", "--net", "sh", "-c", script, "sh"]);
    unshare
}
