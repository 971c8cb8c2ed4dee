// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! After `kill -9` of the hub, nothing that it started lives on.

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{Home, wait_for};
use crate::noise::noisy_home;

const YAML: &str = r#"
services:
  box:
    kind: process
    root: .
    tools:
      script: {argv: [sh, script.sh]}
    shell:
      allow: [sleep]
service_accounts:
  a: {grants: {box: [all]}}
"#;

/// The names of the living processes that work in `home`.
fn processes_in(home: &Home) -> Vec<String> {
    let folder = home.path("").canonicalize().unwrap();
    let paths = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
    paths
        .filter(|path| fs::read_link(path.join("cwd")).is_ok_and(|cwd| cwd.starts_with(&folder)))
        .filter_map(|path| fs::read_to_string(path.join("comm")).ok())
        .collect()
}

#[track_caller]
fn kill_the_hub_during(home: &Home, tool: &str, arguments: Value, sleepers: usize) {
    let mut session = home.serve("a", &[]);
    session.send_call(tool, arguments);
    wait_for("the children", || {
        let count = processes_in(home).iter().filter(|name| name.trim() == "sleep").count();
        (count == sleepers).then_some(())
    });
    session.process.signal(Signal::KILL);
    wait_for("the children to end", || processes_in(home).is_empty().then_some(()));
}

#[test]
fn a_covered_pipeline_ends() {
    let line = json!({"command": "sleep 120 | sleep 120 | sleep 120"});
    kill_the_hub_during(&Home::with(YAML), "box_run", line, 3);
}

#[test]
fn a_scripts_children_end() {
    let home = Home::with(YAML);
    home.write("script.sh", "trap '' TERM; sleep 120 & (setsid env -i sleep 120 &); wait");
    kill_the_hub_during(&home, "box_script", json!({}), 2);
}

#[test]
fn an_upstreams_child_in_a_session_of_its_own_ends() {
    kill_the_hub_during(&noisy_home(), "noisy_detach", json!({}), 1);
}
