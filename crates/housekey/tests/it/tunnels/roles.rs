// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What a tunnel may do to its own roles, and what only the owner may.

use serde_json::json;

use super::Rig;
use crate::harness::{Process, column, is_error};

fn announce(rig: &Rig, roles: &str) -> Process {
    rig.laptop.write("roles.yaml", roles);
    rig.connect(&["--roles", "roles.yaml"])
}

fn waiting(rig: &Rig) -> Vec<String> {
    let notes: Vec<String> = serde_json::from_value(rig.status()["notes"].clone()).unwrap();
    notes.into_iter().filter(|note| note.contains("housekey accept laptop")).collect()
}

#[test]
fn a_widened_role_is_audited_and_waits_for_accept() {
    let rig = Rig::new(&[]);
    let _narrow = announce(&rig, "reader: [echo]");
    assert_eq!(rig.tools("reader"), ["laptop_echo"]);
    assert!(waiting(&rig).is_empty());

    let _wide = announce(&rig, r#"{"reader": ["echo", "env"]}"#);
    let _again = announce(&rig, "reader: {tools: [env, echo]}");
    assert_eq!(rig.tools("reader"), ["laptop_echo"]);
    assert!(is_error(&rig.call("reader", "laptop_env")));
    assert!(waiting(&rig)[0].contains("`reader` (held by reader) gains tools `env`"));
    let records = rig.home.audit(&["--tool", "hub/register"]);
    assert_eq!(column(&records, "outcome")[..2], ["ok", "pending"]);
    assert_eq!(records[1]["arguments"]["held"][0]["after"], json!(["echo", "env"]));
    let token = &rig.home.json(&["token", "list"])[0];
    assert!(records.iter().all(|record| record["token"] == token["id"]));
    assert!(token["last_used_at"].is_string());
    rig.home.run(&["audit", "--tool", "hub/register"]).succeeds().prints("(tunnel)");

    rig.home.run(&["accept", "laptop"]).succeeds().prints("gains tools `env`");
    assert!(!is_error(&rig.call("reader", "laptop_env")));
    assert!(waiting(&rig).is_empty());
    assert_eq!(rig.home.audit(&["--tool", "role_change_accept"]).len(), 1);
    assert_eq!(rig.home.json(&["accept", "laptop"]), json!([]));
    assert_eq!(rig.home.json(&["diff"])["steps"], json!([]));
}

#[test]
fn a_granted_role_cannot_be_brought_in_later_or_by_way_of_dropping_it() {
    let rig = Rig::new(&[]);
    let _first = announce(&rig, "reader: [echo]");
    let _dropped = announce(&rig, "");
    let _second = announce(&rig, "{reader: ['*'], later: ['*'], unheld: [env]}");
    assert_eq!(rig.tools("reader"), ["laptop_echo"]);
    assert_eq!(waiting(&rig).len(), 2);

    let _withdrawn = announce(&rig, "{reader: [echo], unheld: [env]}");
    assert!(waiting(&rig).is_empty());
    rig.home.apply(&super::FILE.replace("later", "unheld"));
    assert_eq!(rig.tools("reader"), ["laptop_echo", "laptop_env"]);
}

#[test]
fn accept_takes_only_the_changes_that_the_owner_saw() {
    let rig = Rig::new(&[]);
    let _first = announce(&rig, "reader: [echo]");
    let _second = announce(&rig, "reader: [echo, env]");
    let owner = rig.home.token("--owner");
    let admin = |tool, arguments| rig.hub.call("/mcp/housekey", &owner, tool, arguments).json();
    let seen = admin("role_change_list", json!({"service": "laptop"}));
    let seen = &seen["result"]["structuredContent"]["items"];
    assert_eq!(seen[0]["accounts"], json!(["reader"]));

    let _third = announce(&rig, "reader: ['*']");
    assert!(is_error(&admin("role_change_accept", json!({"service": "laptop", "changes": seen}))));
    assert_eq!(rig.tools("reader"), ["laptop_echo"]);
    rig.home.run(&["accept", "nas"]).exits(1).says("no service `nas`");
}

#[test]
fn a_bad_roles_file_is_refused_with_its_place() {
    let rig = Rig::new(&[]);
    for (roles, problem) in [("a: [x]\nall: [y]", "built in"), ("a: [x]\nb: 7", "expected")] {
        rig.laptop.write("roles.yaml", roles);
        let output =
            rig.laptop.run(&["tunnel", "--hub", &rig.hub.url, "--roles=roles.yaml", "--", "cat"]);
        output.exits(2).says("roles.yaml:2").says(problem);
    }
}
