// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The hub over HTTP, with grants and audit on, beside a proxy that checks only a bearer token.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::cores::on_one_and_on_all;
use super::listening_hub::{Figures, ListeningHub, drive, resident_mib};
use super::load::{self, RUNS, median};
use crate::process::{CommandExt, command};
use crate::service::{Service, free_address};
use crate::suite::Suite;
use crate::{cargo, repo, tools};

pub(super) const SUITE: Suite = Suite {
    name: "proxy",
    about: "HTTP in, a stdio server out: the hub beside mcp-proxy",
    install: || install().map(drop),
    run,
};

const PEER: &str = "mcp-proxy@0.6.0";

const MOST_IDLE_MIB: f64 = 20.0;

/// Connections, and calls in a run.
const LOADS: [(usize, usize); 2] = [(1, 3000), (32, 8000)];

/// Without its optional features, which would only add to its memory.
fn install() -> Result<PathBuf> {
    let folder = tools::install("mcp-proxy", PEER, |folder| {
        let mut install = cargo::cargo();
        install.args(["install", PEER, "--locked", "--no-default-features", "--root"]);
        install.arg(folder).env_remove("CARGO_TARGET_DIR").run()
    })?;
    Ok(folder.join("bin/mcp-proxy"))
}

fn run() -> Result<()> {
    let (driver, echo) = (load::harness_program("http-load")?, load::echo_server()?);
    let housekey = cargo::release_binary("housekey", "housekey")?;
    install()?;
    println!("Medians of {RUNS} runs each, taken in turn.");
    on_one_and_on_all(|| compare(&driver, &echo, &housekey))
}

fn compare(driver: &Path, echo: &Path, housekey: &Path) -> Result<()> {
    let folder = repo::scratch("bench-proxy")?;
    let hub = ListeningHub::start(housekey, &folder, &config(echo))?;
    let token = hub.token("agent")?;
    let (peer, peer_address) = start_peer(&folder, echo, &token)?;

    let sides = [(hub.address, "/mcp", "up_echo"), (peer_address, "/", "up/echo")];
    let measure = |(address, path, tool), connections: usize, calls: usize| {
        let options =
            format!("--token {token} --tool {tool} --connections {connections} --calls {calls}");
        let figures = drive(driver, address, path, &options)?;
        ensure!(figures.failed == 0, "{} calls to {address} failed", figures.failed);
        Ok(figures)
    };
    let resident = || anyhow::Ok((resident_mib(hub.service.id())?, resident_mib(peer.id())?));
    for side in sides {
        measure(side, 1, 1)?;
    }
    let idle = resident()?;

    println!("| Connections | Housekey | mcp-proxy | Median ratio |");
    println!("|--:|--:|--:|--:|");
    let mut made = 1;
    for (connections, calls) in LOADS {
        let mut turns = Vec::new();
        for turn in 0..RUNS {
            let [ours, theirs] = sides.map(|side| move || measure(side, connections, calls));
            turns.push(match turn % 2 {
                0 => (ours()?, theirs()?),
                _ => theirs().and_then(|theirs| Ok((ours()?, theirs)))?,
            });
            made += calls;
        }
        let ratio = median(&turns, |(ours, theirs)| ours.calls_per_s / theirs.calls_per_s);
        let (ours, theirs): (Vec<_>, Vec<_>) = turns.into_iter().unzip();
        println!("| {connections} | {} | {} | {ratio:.2}x |", cell(&ours), cell(&theirs));
    }
    for (when, (ours, theirs)) in [("idle, after one call", idle), ("after all runs", resident()?)]
    {
        println!("\nResident {when}: Housekey {ours:.1} MiB, mcp-proxy {theirs:.1} MiB.");
    }
    ensure!(idle.0 < MOST_IDLE_MIB, "the idle hub is too large: run `cargo xtask link-order`");
    let audited = hub.audited("agent", made)?;
    ensure!(audited == made, "{made} calls left {audited} audit records");
    Ok(())
}

pub(super) fn config(echo: &Path) -> Value {
    json!({
        "services": {"up": {"kind": "stdio", "command": [echo], "roles": {"reader": ["echo"]}}},
        "service_accounts": {"agent": {"grants": {"up": ["reader", "all:approval"]}}},
    })
}

fn start_peer(folder: &Path, echo: &Path, token: &str) -> Result<(Service, SocketAddr)> {
    let (address, file) = (free_address()?, folder.join("proxy.toml"));
    let config = format!(
        "[proxy]\nname = \"peer\"\nlisten = {{ host = \"{}\", port = {} }}\n\
         [[backends]]\nname = \"up\"\ntransport = \"stdio\"\ncommand = {}\n\
         [auth]\ntype = \"bearer\"\ntokens = [\"{token}\"]\n\
         [observability]\nlog_level = \"warn\"\n",
        address.ip(),
        address.port(),
        json!(echo),
    );
    repo::write(&file, config)?;
    let mut peer =
        Service::start(command(install()?).arg("--config").arg(file), &folder.join("peer.log"))?;
    peer.wait_for_port(address)?;
    Ok((peer, address))
}

fn cell(runs: &[Figures]) -> String {
    let of = |figure: fn(&Figures) -> f64| median(runs, figure);
    let (speed, p50, p99) = (of(|run| run.calls_per_s), of(|run| run.p50_us), of(|run| run.p99_us));
    format!("{speed:.0}/s, p50 {p50:.0} µs, p99 {p99:.0} µs")
}
