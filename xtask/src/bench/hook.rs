// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! How long a coding agent waits for `housekey hook`, from its start to its exit.

use std::fs::File;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::listening_hub::in_folder;
use super::load::median;
use crate::process::{CommandExt, command};
use crate::suite::{Suite, no_tools};
use crate::{cargo, repo};

pub(super) const SUITE: Suite = Suite {
    name: "hook",
    about: "A whole `housekey hook` process answers a covered line in at most 10 ms",
    install: no_tools,
    run: || measure(&cargo::release_binary("housekey", "housekey")?),
};

const RUNS: usize = 201;
const GOAL_MS: f64 = 10.0;
const LINE: &str = "git status --short";

fn measure(housekey: &Path) -> Result<()> {
    let folder = repo::scratch("bench-hook")?;
    let (project, event) = (folder.join("project"), folder.join("event.json"));
    repo::recreate(&project)?;
    repo::write(folder.join("housekey.yaml"), format!("{:#}", config(&project)))?;
    let housekey = |args: &[&str]| {
        let mut command = in_folder(housekey, &folder);
        command.args(args);
        command
    };
    housekey(&["apply", "--yes"]).read()?;
    let hook = |name: &str, run: usize| -> Result<Command> {
        repo::write(&event, claude_code_event(name, run, &project).to_string())?;
        let mut hook = housekey(&["hook", "claude-code", "--as", "agent"]);
        hook.stdin(File::open(&event)?);
        Ok(hook)
    };
    let arguments = json!({"command": LINE}).to_string();
    let explain = ["explain", "--as", "agent", "laptop_run", &arguments];

    let mut rows = [
        "`true`, which does nothing",
        "`housekey --version`",
        "`housekey explain`, of the same line",
        "`housekey hook`, the first after such a command",
        "`housekey hook`, before a later line runs",
        "`housekey hook`, after it",
    ]
    .map(|name| (name, Vec::new()));
    for run in 0..RUNS {
        let [nothing, version, explained, first, before, after] =
            rows.each_mut().map(|(_, times)| times);
        time(&mut command("true"), nothing)?;
        time(&mut housekey(&["--version"]), version)?;
        let decision = time(&mut housekey(&explain), explained)?;
        ensure!(decision.contains("allowed"), "the line is not covered: {decision}");
        // `explain` has closed the store, so the first hook begins a new log, which costs two syncs.
        for (call, times) in [(2 * run, first), (2 * run + 1, before)] {
            let answer = time(&mut hook("PreToolUse", call)?, times)?;
            ensure!(!answer.contains("deny"), "the hook refused: {answer}");
            time(&mut hook("PostToolUse", call)?, after)?;
        }
    }
    let audit = housekey(&["audit", "--json", "--account", "agent", "--outcome", "ok"]).read()?;
    let records = audit.lines().count();
    ensure!(records == 2 * RUNS, "only {records} calls have a record with their outcome");

    println!("{RUNS} runs each, taken in turn.\n");
    println!("| Process | Median | 90th percentile |");
    println!("|---|--:|--:|");
    for (name, times) in &mut rows {
        times.sort_by(f64::total_cmp);
        let slow = times.get(times.len() * 9 / 10).unwrap_or(&f64::NAN);
        println!("| {name} | {:.1} ms | {slow:.1} ms |", median(times, |ms| *ms));
    }
    let [.., (_, before), _] = &rows;
    let before = median(before, |ms| *ms);
    ensure!(before <= GOAL_MS, "the hook took {before:.1} ms, and the goal is {GOAL_MS} ms");
    Ok(())
}

/// Runs `command`, adds its milliseconds to `times`, and returns what it printed.
fn time(command: &mut Command, times: &mut Vec<f64>) -> Result<String> {
    let started = Instant::now();
    let printed = command.read()?;
    times.push(started.elapsed().as_secs_f64() * 1000.0);
    Ok(printed)
}

pub(super) fn config(project: &Path) -> Value {
    json!({
        "services": {"laptop": {
            "kind": "native",
            "root": project,
            "shell": {"allow": ["git status", "git diff", "cargo test"]},
            "roles": {
                "shell": ["run"],
                "project": {"tools": ["read", "write"], "when": {"path": {"under": project}}},
            },
        }},
        "service_accounts": {"agent": {"grants": {"laptop": ["shell", "project", "all:approval"]}}},
    })
}

pub(super) fn claude_code_event(name: &str, run: usize, project: &Path) -> Value {
    let mut event = json!({
        "session_id": "bench",
        "cwd": project,
        "hook_event_name": name,
        "tool_name": "Bash",
        "tool_input": {"command": LINE},
        "tool_use_id": format!("use{run}"),
    });
    if let ("PostToolUse", Some(event)) = (name, event.as_object_mut()) {
        event.insert("tool_response".into(), json!({"stdout": "", "stderr": ""}));
    }
    event
}
