// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Many clients on one hub while its upstreams are killed: every call must be answered and audited,
//! and neither memory nor descriptors may grow.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value, json};

use crate::bench::listening_hub::{ListeningHub, drive, resident_mib};
use crate::cargo::{self, HARNESS, cargo_in};
use crate::process::{CommandExt, command};
use crate::repo;
use crate::suite::{Suite, no_tools};

pub(super) const SUITE: Suite = Suite {
    name: "soak",
    about: "100 clients and 20 upstreams, some killed at random",
    install: no_tools,
    run,
};

const UPSTREAMS: usize = 20;
const ACCOUNTS: usize = 10;
const CLIENTS: usize = 100;
const CALLS_IN_A_ROUND: usize = 2000;
const ROUNDS: usize = 12;
/// Caches and buffers fill in these, so growth is counted from their end.
const WARM_UP_ROUNDS: usize = 4;
/// About 128 bytes for each call.
const GROWTH_MIB: f64 = 2.0;

fn run() -> Result<()> {
    let driver = cargo::build(
        cargo_in(HARNESS).args(["build", "--locked", "-p", "http-load"]),
        "http-load",
    )?;
    let (housekey, echo) = (cargo::binary("housekey")?, cargo::example("echo")?);
    let folder = repo::scratch("soak")?;
    let mut hub = ListeningHub::start(&housekey, &folder, &config(&echo))?;
    let mut options =
        format!("--calls {CALLS_IN_A_ROUND} --connections {CLIENTS} --stateless {}", CLIENTS / 2);
    for account in 0..ACCOUNTS {
        options += &format!(" --token {}", hub.token(&format!("a{account}"))?);
    }
    options.extend((0..UPSTREAMS).map(|upstream| format!(" --tool u{upstream}_echo")));

    let (mut failed, mut killed, mut marks) = (0, 0, Vec::new());
    for round in 0..ROUNDS {
        let figures = thread::scope(|scope| {
            let load = scope.spawn(|| drive(&driver, hub.address, "/mcp", &options));
            for victim in 0..3 {
                thread::sleep(Duration::from_millis(150));
                killed += usize::from(kill(&folder, &echo, random((round, victim)) % UPSTREAMS));
            }
            load.join().ok().context("the driver's thread panicked")?
        })?;
        failed += figures.failed;
        if [WARM_UP_ROUNDS, ROUNDS].contains(&(round + 1)) {
            marks.push(at_rest(&mut hub, &folder, &echo)?);
        }
    }

    let calls = ROUNDS * CALLS_IN_A_ROUND;
    println!("{calls} calls answered, {failed} of them with an error; {killed} upstreams killed");
    ensure!(
        killed > 0 && (1..calls / 2).contains(&failed),
        "the faults were none, or did not mend"
    );
    for account in 0..ACCOUNTS {
        let audited = hub.audited(&format!("a{account}"), calls / ACCOUNTS)?;
        ensure!(audited == calls / ACCOUNTS, "a{account} has {audited} audit records");
    }
    let (first, last) = marks.first().zip(marks.last()).context("nothing was measured")?;
    println!("resident {:.1} to {:.1} MiB; descriptors {} to {}", first.0, last.0, first.1, last.1);
    ensure!(last.0 - first.0 < GROWTH_MIB, "memory grew");
    ensure!(last.1 <= first.1, "descriptors were left open");
    Ok(())
}

/// Each upstream leaves its process id in a file.
fn config(echo: &Path) -> Value {
    let service = |at| {
        let command = json!(["sh", "-c", format!("echo $$ > u{at}.pid; exec \"$0\""), echo]);
        (format!("u{at}"), json!({"kind": "stdio", "command": command, "cwd": "."}))
    };
    let services: Map<_, _> = (0..UPSTREAMS).map(service).collect();
    let grants: Map<_, _> = services.keys().map(|slug| (slug.clone(), json!(["all"]))).collect();
    let accounts: Map<_, _> =
        (0..ACCOUNTS).map(|at| (format!("a{at}"), json!({"grants": grants}))).collect();
    json!({"services": services, "service_accounts": accounts})
}

/// The id of an upstream that is running. One that has died may have left its id to a stranger.
fn running(folder: &Path, echo: &Path, upstream: usize) -> Option<String> {
    let id = fs::read_to_string(folder.join(format!("u{upstream}.pid"))).ok()?.trim().to_owned();
    let is = |link: &str, path: &Path| {
        let found = fs::read_link(format!("/proc/{id}/{link}"));
        found.ok().zip(path.canonicalize().ok()).is_some_and(|(found, path)| found == path)
    };
    (is("exe", echo) && is("cwd", folder)).then_some(id)
}

fn kill(folder: &Path, echo: &Path, upstream: usize) -> bool {
    let kill = |id: String| command("sh").args(["-c", "kill -9 \"$0\"", &id]).read().is_ok();
    running(folder, echo, upstream).is_some_and(kill)
}

/// Resident memory and open descriptors, once every upstream is back and every client gone.
fn at_rest(hub: &mut ListeningHub, folder: &Path, echo: &Path) -> Result<(f64, usize)> {
    let id = hub.service.id();
    let (mut previous, mut same) = (0, 0);
    let descriptors = hub.service.wait_for("coming to rest", |_| {
        let count = fs::read_dir(format!("/proc/{id}/fd")).ok()?.count();
        let is_whole = (0..UPSTREAMS).all(|upstream| running(folder, echo, upstream).is_some());
        same =
            if is_whole && std::mem::replace(&mut previous, count) == count { same + 1 } else { 0 };
        (same >= 10).then_some(count)
    })?;
    Ok((resident_mib(id)?, descriptors))
}

/// The same in every run.
fn random(seed: impl Hash) -> usize {
    let mut hasher = DefaultHasher::new();
    seed.hash(&mut hasher);
    hasher.finish() as usize
}
