// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `call`, `tools`, `explain` and `status`.

use std::path::Path;

use rustix::process::{Pid, Signal, test_kill_process};
use serde_json::json;

use crate::harness::{Home, WORKSHOP, column, wait_for};

#[test]
fn the_quickstart_makes_a_governed_call() {
    let home = Home::empty();
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/quickstart.yaml");
    let call = |account, tool, arguments| {
        home.run(&["call", "-f", example.to_str().unwrap(), "--as", account, tool, arguments])
    };
    assert_eq!(
        call("claude", "demo_greet", r#"{"name": "you"}"#).succeeds().stdout,
        "Hello, you!\n"
    );
    call("claude", "demo_read_file", r#"{"path": "Cargo.toml"}"#).succeeds().prints("[workspace]");
    call("claude", "demo_read_file", r#"{"path": "../x"}"#).exits(1).says("path");
    call("guest", "demo_greet", "{}").exits(1);
}

#[test]
fn editing_the_file_grants_nothing_until_it_is_applied() {
    let home = Home::with(WORKSHOP);
    home.write("housekey.yaml", WORKSHOP.replace("shop: [reader]}}", "shop: [all]}}"));
    for command in [&["call", "shop_make", r#"{"name": "made"}"#][..], &["tools"], &["serve"]] {
        let args = [command, &["-f", "housekey.yaml", "--as", "reader"]].concat();
        assert_eq!(home.run(&args).exits(1).says("housekey apply").stdout, "");
    }
    home.call("reader", "shop_make", json!({"name": "made"})).exits(1);
    assert!(!home.path("made").exists());
}

#[test]
fn several_processes_can_seed_one_empty_store_at_once() {
    let home = Home::empty();
    home.write("housekey.yaml", WORKSHOP);
    for process in [(); 4].map(|()| home.start(&["tools", "-f", "housekey.yaml"])) {
        process.finish().succeeds().prints("shop_say");
    }
}

#[test]
fn a_refused_or_failed_call_exits_1_with_an_mcp_result() {
    let home = Home::with(WORKSHOP);
    for (tool, arguments, cause) in [
        ("shop_nothing", json!({}), "shop_nothing"),
        ("shop_say", json!({"text": 1}), "text"),
        ("shop_say", json!({"text": "--help"}), "option"),
        ("shop_make", json!({"name": "no/parent"}), "no/parent"),
    ] {
        let result = home.call("trusted", tool, arguments).exits(1).json();
        assert_eq!(result["isError"], true);
        assert!(result["content"][0]["text"].as_str().unwrap().contains(cause), "{result}");
    }
    home.run(&["call", "--as", "nobody", "shop_say"]).exits(1).says("nobody");
}

#[test]
fn arguments_can_come_from_stdin_and_stay_text() {
    let home = Home::with(WORKSHOP);
    let arguments = json!({"text": "$(mkdir made); `mkdir made`"}).to_string();
    let output = home.run_with_input(&["call", "--as", "reader", "shop_say", "-"], &arguments);
    assert_eq!(output.succeeds().stdout, "$(mkdir made); `mkdir made`\n");
}

#[test]
fn stopping_a_call_ends_its_child_and_is_recorded() {
    let home = Home::with(
        r#"
services:
  s: {kind: process, tools: {wait: {argv: [sh, -c, "echo $$ > pid; exec sleep 600"]}}}
service_accounts: {a: {grants: {s: [all]}}}"#,
    );
    let call = home.start(&["call", "--as", "a", "s_wait"]);
    let child = wait_for("the tool to start", || {
        Pid::from_raw(std::fs::read_to_string(home.path("pid")).ok()?.trim().parse().ok()?)
    });
    call.signal(Signal::INT);
    call.wait().exits(130);

    // Where nothing reaps orphans, as in some containers, a dead one stays listed.
    let stat = format!("/proc/{}/stat", child.as_raw_nonzero());
    let is_zombie = || std::fs::read_to_string(&stat).is_ok_and(|stat| stat.contains(") Z"));
    wait_for("the tool to end", || {
        (test_kill_process(child).is_err() || is_zombie()).then_some(())
    });
    assert_eq!(column(&home.audit(&["--account", "a"]), "outcome"), ["cancelled"]);
}

#[test]
fn tools_lists_what_an_account_holds_by_capability() {
    let home = Home::with(WORKSHOP);
    let listed = |args: &[&str], key| {
        let tools = home.json(&[&["tools"], args].concat());
        column(tools.as_array().unwrap(), key).join(" ")
    };
    assert_eq!(listed(&[], "capability"), "homelab.echo.say homelab.mkdir.make");
    assert_eq!(listed(&[], "risk"), "read write");
    assert_eq!(listed(&["--as", "careful"], "mode"), "allow approval");
    assert_eq!(listed(&["--as", "reader"], "name"), "shop_say");
    assert_eq!(listed(&["*.mkdir"], "name"), "shop_make");

    home.run(&["tools", "--as", "careful"]).prints("homelab.mkdir\n  shop_make").prints("asks");
    home.run(&["tools", "--as", "nobody"]).exits(1).says("nobody");
}

#[test]
fn explain_names_the_grant_and_runs_nothing() {
    let home = Home::with(WORKSHOP);
    let explain =
        |account| home.run(&["explain", "--as", account, "shop_make", r#"{"name": "made"}"#]);
    explain("trusted").succeeds().prints("allowed").prints("the grant `all`");
    explain("careful").succeeds().prints("asks").prints("the grant `all:approval`");
    explain("reader").succeeds().prints("refused").prints("no grant covers it");
    assert!(!home.path("made").exists());
    assert_eq!(home.json(&["approvals"]), json!([]));
}

#[test]
fn status_says_why_a_service_is_down() {
    let home = Home::with(
        r#"
services:
  fine: {kind: process, tools: {t: {argv: ["true"]}}}
  unset: {kind: process, env: {A: "${env:NOT_SET}"}, tools: {t: {argv: ["true"]}}}"#,
    );
    let status = home.run(&["status"]).succeeds();
    let line = |slug| status.stdout.lines().find(|line| line.starts_with(slug)).unwrap();
    assert!(line("fine").contains(" up ") && line("fine").contains("1 tool"), "{status:?}");
    assert!(line("unset").contains(" down "), "{status:?}");
    status.prints("NOT_SET");
}
