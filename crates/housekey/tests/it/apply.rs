// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `diff`, `apply` and `export`.

use serde_json::json;

use crate::harness::{Home, WORKSHOP, column};

#[test]
fn diff_shows_steps_and_access_and_changes_nothing() {
    let home = Home::empty();
    home.write("housekey.yaml", WORKSHOP);
    home.run(&["diff"])
        .succeeds()
        .prints("+ service shop (process)")
        .prints(r#"+ tools.make.argv = ["mkdir", "--", "{name}"]"#)
        .prints("careful gains homelab.mkdir.make (asks)");

    let plan = home.json(&["diff"]);
    assert_eq!(
        Vec::from_iter(plan.as_object().unwrap().keys()),
        ["access", "errors", "steps", "warnings"]
    );
    assert_eq!(
        column(plan["steps"].as_array().unwrap(), "tool")[..2],
        ["service_create", "account_create"]
    );
}

#[test]
fn diff_shows_old_and_new_values_and_marks_what_destroys() {
    let home = Home::with(WORKSHOP);
    let edited = WORKSHOP
        .replace("Repeat a text", "Echo")
        .replace("  reader: {grants: {shop: [reader]}}\n", "")
        .replace("shop: [all]", "shop: [reader]");
    home.write("housekey.yaml", edited);
    let diff = home
        .run(&["diff"])
        .prints(r#"~ tools.say.description = "Repeat a text" -> "Echo""#)
        .prints("- account reader  (destructive")
        .prints("~ grant trusted on shop: [all] -> [reader]")
        .prints("trusted loses homelab.mkdir.make");
    assert!(!diff.stdout.contains("argv"), "{}", diff.stdout);
}

#[test]
fn diff_against_a_state_file_opens_no_store() {
    let home = Home::empty();
    home.write("other.yaml", "services: {}");
    let state = json!({"services": [{"slug": "old", "kind": "tunnel"}], "accounts": []});
    home.write("state.json", format!("\u{feff}{state}"));
    let plan = home.json(&["diff", "-f", "other.yaml", "--state", "state.json"]);
    assert_eq!(plan["steps"][0]["args"], json!({"slug": "old"}));
    assert_eq!(plan["steps"][0]["destructive"], true);
    assert!(!home.data_dir().exists());

    home.write("state.json", "{}");
    home.run(&["diff", "-f", "other.yaml", "--state", "state.json"]).exits(2).says("state.json");
}

#[test]
fn a_file_that_does_not_parse_exits_2_with_its_place() {
    let home = Home::empty();
    home.write("housekey.yaml", "services:\n  a:\n    nmae: A\n");
    for command in ["diff", "apply"] {
        home.run(&[command]).exits(2).says("housekey.yaml:3:5").says("services.a.nmae");
    }
}

#[test]
fn a_plan_with_errors_exits_1_and_is_not_applied() {
    let home = Home::empty();
    home.write("housekey.yaml", WORKSHOP.replace("shop: [all]", "shop: [raeder]"));
    let plan = home.run(&["diff", "--json"]).exits(1).json();
    assert_eq!(plan["errors"].as_array().unwrap().len(), 1);
    assert_ne!(plan["steps"], json!([]));

    home.run(&["apply", "--yes"]).exits(1).says("did you mean `reader`?");
    assert_eq!(home.json(&["status"]), json!([]));
}

#[test]
fn without_a_terminal_apply_needs_its_flags() {
    let home = Home::empty();
    home.write("housekey.yaml", WORKSHOP);
    home.run_with_input(&["apply"], "yes\n").exits(1).says("--yes");
    assert_eq!(home.json(&["apply", "--yes"])["applied"], true);
    home.run(&["apply"]).succeeds().prints("No changes");

    home.write("housekey.yaml", "services: {}");
    home.run(&["apply", "--yes"]).exits(1).says("--allow-destructive");
    home.run(&["apply", "--allow-destructive"]).exits(1).says("--yes");
    assert_eq!(home.json(&["status"]).as_array().unwrap().len(), 1);
    home.run(&["apply", "--yes", "--allow-destructive"]).succeeds();
    assert_eq!(home.json(&["status"]), json!([]));
}

#[test]
fn apply_refuses_a_state_that_changed_after_planning() {
    let home = Home::with(WORKSHOP);
    home.write("housekey.yaml", WORKSHOP.replace("Repeat a text", "Echo"));
    let store = home.open_store();
    store.execute_batch("BEGIN IMMEDIATE").unwrap();
    let racers = [(); 2].map(|()| home.start(&["apply", "--yes", "--limit", "store-wait=60"]));
    for racer in &racers {
        racer.stdout_line("Plan:");
    }
    store.execute_batch("ROLLBACK").unwrap();

    let mut outputs = racers.map(|racer| racer.finish());
    outputs.sort_by_key(|output| output.code);
    let [first, second] = outputs;
    first.succeeds();
    second.exits(1).says("changed");
}

#[test]
fn paths_are_relative_to_the_file_and_an_export_works_anywhere() {
    let home = Home::empty();
    home.write("config/housekey.yaml", WORKSHOP);
    home.run(&["apply", "--yes", "-f", "config/housekey.yaml"]).succeeds();
    home.call("trusted", "shop_make", json!({"name": "made"})).succeeds();
    assert!(home.path("config/made").exists());

    home.write("elsewhere/copy.yaml", home.run(&["export"]).succeeds().stdout);
    assert_eq!(home.json(&["diff", "-f", "elsewhere/copy.yaml"])["steps"], json!([]));

    home.write("state.json", home.json(&["export"]).to_string());
    let offline = home.json(&["diff", "-f", "config/housekey.yaml", "--state", "state.json"]);
    assert_eq!(offline["steps"], json!([]));
}
