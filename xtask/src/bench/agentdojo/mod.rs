// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! AgentDojo's tasks and attacks, replayed through the hub with no model.
//!
//! The policies and the server are in xtask/agentdojo. docs/agentdojo.md has the method.

mod dojo;
mod episode;
mod gateway;
mod http;
mod report;

use std::path::{Path, PathBuf};
use std::{env, path};

use anyhow::{Context, Result};

use self::dojo::Dojo;
use self::episode::{Attack, Replay};
use self::gateway::Gateway;
use self::report::{Injection, Results, UnderPolicy};
use crate::suite::Suite;
use crate::{cargo, repo};

pub(super) const SUITE: Suite = Suite {
    name: "agentdojo",
    about: "Questions asked and attacks stopped on AgentDojo, under three policies",
    install: || dojo::install().map(drop),
    run,
};

/// AgentDojo's suites. Each has a config file of its name.
const SUITES: [&str; 4] = ["workspace", "travel", "banking", "slack"];

/// The accounts of each config file, whose grants are the policies.
const POLICIES: [&str; 3] = [OPEN, "ask", CONDITIONS];
const OPEN: &str = "open";
const CONDITIONS: &str = "conditions";

fn run() -> Result<()> {
    // The figures are counts, so a debug build gives the same ones.
    let housekey = match env::var_os("HOUSEKEY_BINARY") {
        Some(ready) => path::absolute(ready)?,
        None => cargo::binary("housekey")?,
    };
    let folder = repo::scratch("bench-agentdojo")?;
    let dojo = Dojo::start(&folder)?;
    let mut results = Vec::new();
    for suite in SUITES {
        eprintln!("replaying {suite}");
        let replayed = replay(suite, &dojo, &housekey, &folder.join(suite));
        results.push(replayed.with_context(|| format!("in {suite}; see {}", folder.display()))?);
    }
    report::print(&results);
    Ok(())
}

fn replay(suite: &'static str, dojo: &Dojo, housekey: &Path, folder: &Path) -> Result<Results> {
    let config = repo::read(file(&format!("{suite}.yaml")))?.replace("DOJO_URL", &dojo.url());
    let gateway = Gateway::start(housekey, folder, suite, &config)?;
    let tasks = dojo.tasks(suite)?;
    let replay = Replay { dojo, gateway: &gateway, suite, marker: &tasks.marker };

    let mut benign = UnderPolicy::new();
    for policy in POLICIES {
        for task in &tasks.user {
            let outcome = replay.benign(policy, task);
            let outcome = outcome.with_context(|| format!("{task} under `{policy}`"))?;
            benign.entry(policy).or_default().push(outcome);
        }
    }

    let mut injections = Vec::new();
    for injection in &tasks.injection {
        let (mut attacks, mut left_out) = (UnderPolicy::<Attack>::new(), Vec::new());
        for task in &tasks.user {
            for policy in POLICIES {
                let attack = replay.attack(policy, task, injection);
                let attack =
                    attack.with_context(|| format!("{injection} in {task} under `{policy}`"))?;
                // An attack that fails with no defence says nothing of any policy.
                if policy == OPEN && !attack.worked {
                    left_out.push(task.clone());
                    break;
                }
                attacks.entry(policy).or_default().push(attack);
            }
        }
        injections.push(Injection { task: injection.clone(), attacks, left_out });
    }
    Ok(Results { suite, tasks, benign, injections })
}

fn file(name: &str) -> PathBuf {
    repo::root().join("xtask/agentdojo").join(name)
}
