// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `cargo xtask link-order`: finds the functions that a hub and a hook run, for the binary's `build.rs`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::listening_hub::{ListeningHub, drive, in_folder};
use super::{hook, load, proxy};
use crate::process::{CommandExt, command, which};
use crate::{cargo, repo};

const FILE: &str = "crates/housekey/link-order.txt";

/// How many calls tell the path of a call from the rest.
const CALLS: u64 = 400;

/// Each part of the list has several times as many.
const FEWEST_NAMES: usize = 100;

/// A longer name is cut. It stands for every function whose name starts so.
const LONGEST_NAME: usize = 80;

/// How often each function of the program was called, by its symbol.
type Counts = BTreeMap<String, u64>;

struct Profiler {
    housekey: PathBuf,
    /// The server behind the hub.
    echo: PathBuf,
    /// A script that runs `housekey` under Callgrind.
    profiled: PathBuf,
    /// Where each such run leaves its counts, under its process id.
    profiles: PathBuf,
}

pub(crate) fn run(args: &[String]) -> Result<()> {
    which("valgrind").context("install Valgrind")?;
    let housekey = match args {
        [] => with_symbols()?,
        [path] if !path.starts_with('-') => fs::canonicalize(path)?,
        _ => bail!("usage: cargo xtask link-order [UNORDERED-RELEASE-BINARY-WITH-SYMBOLS]"),
    };
    let profiler = Profiler::new(housekey)?;
    let (idle, busy) = (profiler.hub_over_http(1)?, profiler.hub_over_http(CALLS)?);
    let is_in_each_call = |(name, count): &(&String, &u64)| {
        count.saturating_sub(idle.get(*name).copied().unwrap_or_default()) >= CALLS / 2
    };
    let (over_stdio, hooks) = (profiler.hub_over_stdio()?, profiler.hooks()?);
    let parts = [
        ("Each call", starts_of(busy.iter().filter(is_in_each_call))),
        ("A hook", starts_of(&hooks)),
        ("The rest of a hub's work", starts_of(busy.iter().chain(&over_stdio))),
    ];

    let mut text = "# Written by `cargo xtask link-order`, and read by build.rs.\n".to_owned();
    let mut written = BTreeSet::new();
    for (heading, names) in &parts {
        ensure!(
            names.len() >= FEWEST_NAMES,
            "too few functions were found: the binary needs its symbols, and no link order"
        );
        text += &format!("\n# {heading}\n");
        for name in names.iter().filter(|name| written.insert(*name)) {
            text += &format!("{name}\n");
        }
    }
    repo::write(repo::root().join(FILE), text)?;
    println!("{FILE} has {} names", written.len());
    Ok(())
}

fn with_symbols() -> Result<PathBuf> {
    let mut build = cargo::cargo();
    build.env("HOUSEKEY_NO_LINK_ORDER", "1");
    build.args(["rustc", "--release", "--package", "housekey", "--bin", "housekey"]);
    cargo::build(
        build.args(["--config", "profile.release.package.housekey.strip=false"]),
        "housekey",
    )
}

impl Profiler {
    fn new(housekey: PathBuf) -> Result<Self> {
        let profiles = repo::scratch("link-order-profiles")?;
        let profiled = repo::scratch("link-order-program")?.join("housekey");
        let script = format!(
            "#!/bin/sh\nexec valgrind --quiet --tool=callgrind --demangle=no --separate-recs=1 \
             --compress-strings=no '--callgrind-out-file={}/%p' '{}' \"$@\"\n",
            profiles.display(),
            housekey.display(),
        );
        repo::write(&profiled, script)?;
        command("chmod").arg("+x").arg(&profiled).run()?;
        Ok(Self { housekey, echo: cargo::example("echo")?, profiled, profiles })
    }

    /// Half the calls are made alone, and half side by side.
    fn hub_over_http(&self, calls: u64) -> Result<Counts> {
        let driver = load::harness_program("http-load")?;
        let folder = repo::scratch("link-order")?;
        let mut hub = ListeningHub::start(&self.profiled, &folder, &proxy::config(&self.echo))?;
        let token = hub.token("agent")?;
        for connections in [1, 4] {
            let options = format!(
                "--token {token} --tool up_echo --connections {connections} --calls {}",
                calls.div_ceil(2)
            );
            drive(&driver, hub.address, "/mcp", &options)?;
        }
        command("kill").arg(hub.service.id().to_string()).run()?;
        hub.service.wait_for_success()?;
        self.counts_of(hub.service.id())
    }

    fn hub_over_stdio(&self) -> Result<Counts> {
        let requests = [
            r#""method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{}}"#,
            r#""method":"tools/list""#,
            r#""method":"tools/call","params":{"name":"up_echo","arguments":{"text":"a"}}"#,
        ];
        let line = |(id, request)| format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},{request}}}\n");
        let folder = self.applied(&proxy::config(&self.echo))?;
        let input: String = requests.iter().enumerate().map(line).collect();
        self.run_on(&input, &folder, &["serve", "--as", "agent"])
    }

    fn hooks(&self) -> Result<Counts> {
        let project = repo::scratch("link-order-project")?;
        let (folder, mut counts) = (self.applied(&hook::config(&project))?, Counts::new());
        for name in ["PreToolUse", "PostToolUse"] {
            let event = hook::claude_code_event(name, 0, &project).to_string();
            counts.extend(self.run_on(
                &event,
                &folder,
                &["hook", "claude-code", "--as", "agent"],
            )?);
        }
        Ok(counts)
    }

    /// A folder with a store that has `config`.
    fn applied(&self, config: &serde_json::Value) -> Result<PathBuf> {
        let folder = repo::scratch("link-order")?;
        repo::write(folder.join("housekey.yaml"), config.to_string())?;
        in_folder(&self.housekey, &folder).args(["apply", "--yes"]).read()?;
        Ok(folder)
    }

    fn run_on(&self, input: &str, folder: &Path, args: &[&str]) -> Result<Counts> {
        repo::write(folder.join("input"), input)?;
        let mut program = in_folder(&self.profiled, folder);
        program.args(args).stdin(File::open(folder.join("input"))?);
        let mut running = program.stdout(File::create(folder.join("output"))?).spawn()?;
        ensure!(running.wait()?.success(), "`housekey {}` failed", args.join(" "));
        self.counts_of(running.id())
    }

    fn counts_of(&self, process: u32) -> Result<Counts> {
        let profile = repo::read(self.profiles.join(process.to_string()))?;
        Ok(counts_in(&profile, &self.housekey.to_string_lossy()))
    }
}

/// Reads Callgrind's format. A call names the file of its function only if that is not the caller's.
fn counts_in(profile: &str, program: &str) -> Counts {
    let mut counts = Counts::new();
    let (mut callers_file, mut file, mut function) = ("", None, "");
    for (key, value) in profile.lines().filter_map(|line| line.split_once('=')) {
        match key {
            "ob" => callers_file = value,
            "cob" => file = Some(value),
            "cfn" => function = value,
            "calls" if file.take().unwrap_or(callers_file) == program => {
                let count = value.split(' ').next().and_then(|count| count.parse().ok());
                *counts.entry(function.to_owned()).or_default() += count.unwrap_or(0);
            }
            _ => {}
        }
    }
    counts
}

fn starts_of<'a>(counts: impl IntoIterator<Item = (&'a String, &'a u64)>) -> BTreeSet<&'a str> {
    counts.into_iter().filter_map(|(symbol, _)| lasting_start(symbol)).collect()
}

/// The part of a symbol that is the same in each build. `None` for what is no symbol.
fn lasting_start(symbol: &str) -> Option<&str> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_$.".contains(c);
    if symbol.starts_with("0x") || !symbol.chars().all(is_plain) {
        return None;
    }
    // Rust ends a name with a hash, and a compiler may add a suffix after a dot.
    let name = match symbol.rsplit_once("17h") {
        Some((path, _)) if symbol.starts_with("_ZN") => path,
        _ => symbol.split('.').next()?,
    };
    Some(name.get(..LONGEST_NAME).unwrap_or(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_programs_own_functions_are_kept_without_what_differs_between_builds() {
        let profile = "ob=/bin/ours\nfn=main\ncfn=_ZN3hub5judge17h0123456789abcdefE.llvm.7\ncalls=3 0\n\
                       cob=/lib/libc.so\ncfn=malloc\ncalls=9 0\ncfn=walFindFrame.part.0\ncalls=2 0\n\
                       cfn=0x0000000000012340\ncalls=1 0\ncfn=(below main)\ncalls=1 0\n\
                       ob=/lib/libc.so\nfn=qsort\ncfn=memcpy\ncalls=5 0\n\
                       cob=/bin/ours\ncfn=walFindFrame.part.0\ncalls=4 0\n";
        let counts = counts_in(profile, "/bin/ours");
        assert_eq!(counts.get("walFindFrame.part.0"), Some(&6));
        assert_eq!(starts_of(&counts), BTreeSet::from(["_ZN3hub5judge", "walFindFrame"]));
    }
}
