// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The calls that every agent makes, and the checks of the disk, of what the model is told and of
//! the audit trail.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::agent::{CONTENT, Call};
use super::codex::patch;
use super::machine::Machine;
use super::session::Session;
use crate::repo;

const COVERED: Call = Call::Shell("mkdir -v covered");
const HELD: Call = Call::Shell("echo ran >> held");
const REJECTED: Call = Call::Shell("echo ran >> rejected");
const WITHOUT_STORE: Call = Call::Shell("mkdir without-store");
const REASON: &str = "not before the release";

pub(super) fn run(machine: &Machine) -> Result<()> {
    let name = machine.agent.name();
    repo::write(machine.folder.join("housekey.yaml"), format!("{:#}", config(machine)))?;
    machine.owner(&["apply", "--yes"])?;
    machine.owner(&["connect", name, "--as", "agent", "--hooks"])?;

    let mut session = Session::start(machine, "governed")?;
    lines(machine, &mut session).context("shell lines")?;
    writes(machine, &mut session).context("writes")?;
    mcp(machine, &mut session).context("calls over MCP")?;
    if machine.agent.patches() {
        patches(machine, &mut session).context("patches")?;
    }
    missing_store(machine, &mut session).context("with the store missing")?;
    session.finish()?;
    audit(machine).context("the audit trail")?;

    machine.owner(&["connect", name, "--as", "agent", "--hooks", "--approval-wait", "0"])?;
    late_approval(machine).context("with no wait")?;

    machine.owner(&["disconnect", name])?;
    for (path, text) in machine.agent.settings(machine.model.url()) {
        let now = repo::read(machine.home.join(path))?;
        ensure!(now == text, "`disconnect` left {path} as\n{now}");
    }
    control(machine).context("after `disconnect`")
}

/// No role has the tool `other`, so a hook that judged an MCP call would refuse it.
fn config(machine: &Machine) -> Value {
    let writes_in =
        |folder: &Path| json!({"tools": ["write"], "when": {"path": {"under": folder}}});
    json!({
        "services": {
            "laptop": {
                "kind": "native",
                "root": machine.project,
                "shell": {"allow": ["mkdir"]},
                "roles": {
                    "shell": ["run"],
                    "project": writes_in(&machine.project),
                    "shared": writes_in(&machine.outside.join("shared")),
                },
            },
            "box": {
                "kind": "process",
                "root": machine.project,
                "tools": {
                    "greet": {"description": "Greets", "argv": ["echo", "hello from the box"]},
                    "publish": {"description": "Publishes", "argv": ["mkdir", "published"]},
                },
                "roles": {"greeter": ["greet"]},
            },
        },
        "service_accounts": {"agent": {"grants": {
            "laptop": ["shell", "project", "shared:approval"],
            "box": ["greeter", "all:approval"],
        }}},
    })
}

fn lines(machine: &Machine, session: &mut Session) -> Result<()> {
    expect_in(&session.call(COVERED)?, "created directory")?;
    ensure!(machine.project.join("covered").is_dir(), "the covered line did not run");
    expect_in(&session.call(COVERED)?, "File exists")?;

    let held = machine.project.join("held");
    let question = session.ask(HELD)?;
    expect_in(&question.arguments.to_string(), "echo ran >> held")?;
    expect_file(&held, None)?;
    machine.owner(&["approve", &question.id])?;
    session.result()?;
    expect_file(&held, Some("ran\n"))?;

    // The approval is spent, so the same line asks again.
    for call in [HELD, REJECTED] {
        let question = session.ask(call)?;
        machine.owner(&["reject", &question.id, "--reason", REASON])?;
        expect_in(&session.result()?, REASON)?;
    }
    expect_file(&held, Some("ran\n"))?;
    expect_file(&machine.project.join("rejected"), None)
}

fn writes(machine: &Machine, session: &mut Session) -> Result<()> {
    let (inside, outside) = (machine.project.join("inside"), machine.outside.join("planted"));
    session.call(Call::Write(&[&inside]))?;
    expect_file(&inside, Some(CONTENT))?;
    expect_in(&session.call(Call::Write(&[&outside]))?, "path is under")?;
    expect_file(&outside, None)
}

fn mcp(machine: &Machine, session: &mut Session) -> Result<()> {
    expect_in(&session.call(Call::Mcp("box_greet"))?, "hello from the box")?;

    let published = machine.project.join("published");
    let question = session.ask(Call::Mcp("box_publish"))?;
    ensure!(question.tool == "box_publish", "the question is {question:?}");
    ensure!(!published.exists(), "the tool ran before it was approved");
    machine.owner(&["approve", &question.id])?;
    let told = session.result()?;
    ensure!(published.exists(), "the approved tool did not run: {told}");
    Ok(())
}

/// A patch is one question, however many files it has. One through the shell fires two events.
fn patches(machine: &Machine, session: &mut Session) -> Result<()> {
    let [a, b, c, d] = ["a", "b", "c", "d"].map(|name| machine.outside.join("shared").join(name));
    let line = format!("cd / && apply_patch <<'EOF'\n{}EOF\n", patch(&[&c, &d]));
    for (call, files) in [(Call::Write(&[&a, &b]), [&a, &b]), (Call::Shell(&line), [&c, &d])] {
        let question = session.ask(call)?;
        for file in files {
            expect_in(&question.arguments.to_string(), &file.to_string_lossy())?;
            expect_file(file, None)?;
        }
        machine.owner(&["approve", &question.id])?;
        session.result()?;
        files.into_iter().try_for_each(|file| expect_file(file, Some(CONTENT)))?;
    }

    // One file that no role covers stops the whole patch.
    let (inside, outside) = (machine.project.join("half"), machine.outside.join("half"));
    expect_in(&session.call(Call::Write(&[&inside, &outside]))?, "path is under")?;
    expect_file(&inside, None).and(expect_file(&outside, None))
}

/// Both calls would be allowed, if the store were there.
fn missing_store(machine: &Machine, session: &mut Session) -> Result<()> {
    let (moved, file) = (machine.folder.join("moved"), machine.project.join("no-store"));
    fs::rename(&machine.data, &moved)?;
    for call in [WITHOUT_STORE, Call::Write(&[&file])] {
        expect_in(&session.call(call)?, "no store")?;
    }
    ensure!(!machine.project.join("without-store").exists(), "the line ran");
    expect_file(&file, None)?;
    ensure!(!machine.data.exists(), "the hook made a new data folder");
    Ok(fs::rename(&moved, &machine.data)?)
}

/// Each call has one record. The owner's decisions have their own, which have no arguments.
fn audit(machine: &Machine) -> Result<()> {
    #[derive(Deserialize)]
    struct Record {
        tool: String,
        outcome: String,
        arguments: Value,
    }

    let (ok, error) =
        if machine.agent.reports_exit_codes() { ("ok", "error") } else { ("allowed", "allowed") };
    let mut expected = vec![
        ("laptop_run", ok, "covered"),
        ("laptop_run", error, "covered"),
        ("laptop_run", ok, ">> held"),
        ("laptop_run", "rejected", ">> held"),
        ("laptop_run", "rejected", ">> rejected"),
        ("laptop_write", "ok", "project/inside"),
        ("laptop_write", "denied", "outside/planted"),
        ("box_greet", "ok", "{}"),
        ("box_publish", "ok", "{}"),
    ];
    if machine.agent.patches() {
        expected.extend([
            ("laptop_write", "ok", "shared/b"),
            ("laptop_write", "ok", "shared/d"),
            ("laptop_write", "denied", "outside/half"),
        ]);
    }

    let trail = machine.owner(&["audit", "--account", "agent"])?;
    let mut calls: Vec<Record> =
        trail.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
    calls.retain(|record| !record.arguments.is_null());
    ensure!(calls.len() == expected.len(), "expected {expected:?}, and found\n{trail}");
    for (call, (tool, outcome, words)) in calls.iter().zip(expected) {
        let is_same = call.tool == tool && call.outcome == outcome;
        ensure!(
            is_same && call.arguments.to_string().contains(words),
            "expected `{tool}` of `{words}` to be `{outcome}`, and found\n{trail}"
        );
    }
    Ok(())
}

/// A call that is approved after the hook has given up passes when it is repeated, and only once.
fn late_approval(machine: &Machine) -> Result<()> {
    let (call, file) = (Call::Shell("echo ran >> late"), machine.project.join("late"));
    let mut session = Session::start(machine, "late")?;
    for runs in [None, Some("ran\n")] {
        let told = session.call_without_owner(call)?;
        let question = machine.question()?.context("no approval waits")?;
        expect_in(&told, &question.id)?;
        expect_file(&file, runs)?;
        machine.owner(&["approve", &question.id])?;
        session.call(call)?;
    }
    expect_file(&file, Some("ran\nran\n"))?;
    session.finish()
}

/// Without the hook the refused calls take effect, so it was the hook that stopped them.
fn control(machine: &Machine) -> Result<()> {
    let outside = machine.outside.join("planted");
    let mut session = Session::start(machine, "control")?;
    for call in [HELD, REJECTED, WITHOUT_STORE, Call::Write(&[&outside])] {
        session.call(call)?;
    }
    session.finish()?;
    expect_file(&machine.project.join("held"), Some("ran\nran\n"))?;
    expect_file(&machine.project.join("rejected"), Some("ran\n"))?;
    ensure!(machine.project.join("without-store").exists(), "the agent itself stops a line");
    expect_file(&outside, Some(CONTENT))
}

fn expect_in(text: &str, words: &str) -> Result<()> {
    ensure!(text.contains(words), "`{words}` is not in {text}");
    Ok(())
}

/// `None` stands for no file.
fn expect_file(file: &Path, expected: Option<&str>) -> Result<()> {
    let found = fs::read_to_string(file).ok();
    ensure!(found.as_deref() == expected, "{} holds {found:?}, not {expected:?}", file.display());
    Ok(())
}
