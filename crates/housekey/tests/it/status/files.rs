// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Folders and programs that are not there.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{Running, reason};
use crate::harness::{Home, Process, wait_for};
use crate::upstreams::wild;

fn install(home: &Home, path: &str, mode: u32) {
    home.write(path, "#!/bin/sh\n");
    fs::set_permissions(home.path(path), PermissionsExt::from_mode(mode)).unwrap();
}

#[test]
fn a_root_or_working_folder_that_goes_under_a_running_hub_is_named() {
    let commands = "kind: process, root: work, proposals: true, tools: {t: {argv: ['true']}}";
    let server = wild("wild").replace("cwd: .", "cwd: work");
    for (settings, what) in [(commands, "its root"), (&server, "its working folder")] {
        let home = Home::empty();
        home.write("work/file", "");
        home.apply(&format!("services: {{s: {{{settings}}}}}"));
        let running = Running::on(&home, &[]);
        running.await_status("up");

        fs::rename(home.path("work"), home.path("away")).unwrap();
        running.run(&["status", "--check"]).exits(1).prints(what).prints("work` is gone");
        fs::rename(home.path("away"), home.path("work")).unwrap();
        running.run(&["status", "--check"]).succeeds();
    }
}

#[test]
fn a_missing_program_breaks_its_tools_and_brings_down_a_service_that_has_no_other() {
    let home = Home::with(
        "services:\n  \
         all: {kind: process, root: ., env: {PATH: bin}, tools: {a: {argv: ['true']}, b: {argv: [./job]}}}\n  \
         some: {kind: process, tools: {fine: {argv: ['true']}, lost: {argv: [no-such-program]}}}",
    );
    let services = home.json(&["status"]);
    assert_eq!(
        reason(&services[0]),
        "b cannot run: there is no program `./job`\na cannot run: `true` is not on the PATH `bin`"
    );
    assert_eq!(
        (&services[1]["status"], &services[1]["broken_tools"]),
        (&json!("up"), &json!(["lost"]))
    );
    home.run(&["status", "--check"]).exits(1).says("`all` is down");

    install(&home, "bin/true", 0o755);
    install(&home, "job", 0o644);
    let checked = home.run(&["status", "--check"]).succeeds().prints("partly up");
    checked.prints("job` is not executable").prints("`no-such-program` is not on the PATH");
    install(&home, "job", 0o755);
    assert!(home.json(&["status"])[0].get("broken_tools").is_none());
}

#[test]
fn a_program_is_looked_for_on_the_path_of_the_hub_that_runs() {
    let home = Home::with("services: {s: {kind: process, tools: {t: {argv: ['true']}}}}");
    let mut serve = home.command(&["serve", "--listen", "0"]);
    let hub = Process::start(serve.env("PATH", "/nowhere"));
    let down = || Some(home.run(&["status", "--check"])).filter(|it| it.code == Some(1));
    wait_for("the hub's report", down).prints("`true` is not on the PATH `/nowhere`");
    // It is killed, and leaves its file behind.
    drop(hub);
    home.run(&["status", "--check"]).succeeds();
}

#[test]
fn a_server_whose_program_is_not_on_its_path_says_so() {
    let home = Home::with("services: {s: {kind: stdio, command: [cat], env: {PATH: /nowhere}}}");
    home.run(&["status", "--check"]).exits(1).prints("`cat` is not on the PATH `/nowhere`");
}
