// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `status` and `restart`, against real servers that freeze and real folders that go.

mod files;
#[cfg(target_os = "linux")]
mod frozen;
#[cfg(target_os = "linux")]
mod restart;

use std::fs;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::harness::{Home, Output, Server, wait_for};

/// A server that does one thing at a time. It notes each of its starts, and holds a call while there
/// is a file `block`.
const SERVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/scripted-server.sh");

/// Finds a frozen server in seconds, and leaves a loaded machine time to answer.
const QUICK: &str = "--limit=ping-interval=200ms,hang-wait=2s";

/// A hub that listens, and a token for its admin tools.
struct Running {
    hub: Server,
    token: String,
}

impl Running {
    fn on(home: &Home, flags: &[&str]) -> Self {
        Self { token: home.token("--owner"), hub: home.listen(flags) }
    }

    /// Runs a command through `--hub`.
    fn run(&self, args: &[&str]) -> Output {
        let elsewhere = Home::empty().env("HOUSEKEY_TOKEN", &self.token);
        elsewhere.run(&[&["--hub", &self.hub.url], args].concat())
    }

    /// The first service, once its status is `wanted`.
    #[track_caller]
    fn await_status(&self, wanted: &str) -> Value {
        let first = || self.run(&["--json", "status"]).succeeds().json()[0].clone();
        wait_for(wanted, || Some(first()).filter(|service| service["status"] == wanted))
    }
}

/// A home in which [`SERVER`] has the one tool `t`.
fn home_for_server() -> Home {
    let home = Home::empty();
    home.write("tools.json", json!([{"name": "t", "inputSchema": {"type": "object"}}]).to_string());
    home.write("result.json", json!({"content": [{"type": "text", "text": "done"}]}).to_string());
    home
}

/// That server as the service `s`, which the account `a` holds.
fn home_with_server() -> Home {
    let home = home_for_server();
    home.apply(&format!(
        "services: {{s: {{kind: stdio, cwd: ., command: [sh, {SERVER:?}]}}}}\n\
         service_accounts: {{a: {{grants: {{s: [all]}}}}}}"
    ));
    home
}

/// The process of the server's start number `count`, once there has been one.
#[track_caller]
fn start(home: &Home, count: usize) -> Pid {
    let read =
        || fs::read_to_string(home.path("starts")).ok()?.lines().nth(count - 1)?.parse().ok();
    Pid::from_raw(wait_for("the server's start", read)).unwrap()
}

fn await_call(home: &Home) {
    let received = || fs::read_to_string(home.path("received")).unwrap_or_default();
    wait_for("the call", || received().contains("tools/call").then_some(()));
}

fn signal(process: Pid, signal: Signal) {
    kill_process(process, signal).unwrap();
}

#[track_caller]
fn await_end(process: Pid) {
    let stat = || fs::read_to_string(format!("/proc/{}/stat", process.as_raw_nonzero()));
    wait_for("its end", || stat().ok().is_none_or(|stat| stat.contains(") Z ")).then_some(()));
}

fn reason(service: &Value) -> &str {
    service["reason"].as_str().unwrap()
}

#[test]
fn check_fails_for_a_service_that_is_down_or_never_starts_and_not_for_an_archived_one() {
    let file = |more: &str| {
        format!(
            "services:\n  fine: {{kind: process, tools: {{t: {{argv: ['true']}}}}}}\n  \
             dead: {{kind: stdio, command: ['false'], {more}}}\n  \
             slow: {{kind: stdio, command: [sleep, 600], {more}}}"
        )
    };
    let home = Home::with(&file(""));
    home.run(&["status", "--limit=start-wait=1s"]).succeeds().prints("starting");
    let checked = home.run(&["--json", "status", "--check", "--limit=start-wait=1s"]);
    let services = checked.exits(1).says("`dead` and `slow` are down").json();
    assert_eq!((&services[2]["status"], &services[2]["starting"]), (&json!("down"), &json!(true)));

    home.apply(&file("archived: true"));
    home.run(&["status", "--check"]).succeeds().prints("archived");
}

#[test]
fn a_native_service_says_whether_a_hook_has_reached_it() {
    let home = Home::with(
        "services: {laptop: {kind: native, root: .}, spare: {kind: native}}\n\
         service_accounts: {a: {grants: {laptop: [all]}}}",
    );
    let running = Running::on(&home, &[]);
    running.run(&["status", "--check"]).succeeds().prints("no client's hook is on record");

    let event = json!({
        "hook_event_name": "PreToolUse", "session_id": "s", "tool_use_id": "1", "cwd": home.path(""),
        "tool_name": "Read", "tool_input": {"file_path": home.path("notes.txt")},
    });
    home.run_with_input(&["hook", "claude-code", "--as=a"], &event.to_string()).succeeds();
    let heard = &home.audit(&["--service", "laptop"])[0]["time"];
    // The second answer comes from what the hub remembers of the first.
    for _ in 0..2 {
        let services = running.run(&["--json", "status"]).json();
        assert_eq!((&services[0]["last_hook"], &services[1]["last_hook"]), (heard, &Value::Null));
    }
    home.run(&["status"]).prints("hook last asked").prints("no account holds a grant on it");
}

#[test]
fn a_monitors_token_may_check_and_may_not_restart() {
    let home = Home::with("services: {laptop: {}}");
    let monitor = Running { token: home.token("--monitor"), hub: home.listen(&[]) };
    monitor.run(&["status"]).succeeds().prints("its tunnel is offline");
    monitor.run(&["status", "--check"]).exits(1).says("`laptop` is down");
    monitor.run(&["restart", "laptop"]).exits(1);
    assert!(home.audit(&["--tool", "restart", "--outcome", "ok"]).is_empty());
}
