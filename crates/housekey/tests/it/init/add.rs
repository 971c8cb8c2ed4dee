// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey init --add`.

use super::*;

#[test]
fn new_servers_join_the_file_and_all_that_it_had_stays() {
    let notes = json!({"command": "sh", "args": [SERVER, "/"], "env": {"API_KEY": CANARY}});
    let home = with_servers(json!({"notes": notes}));
    home.run(&["init"]).succeeds();
    let edited = format!("# mine\n{}# the end\n", yaml(&home).replace(" /]", " /srv]"));
    home.apply(&edited.replace("- /\n", "- /srv\n").replace('\n', "\r\n"));
    let old = yaml(&home);

    home.run(&["init", "--add"]).succeeds().prints("no server to add");
    assert_eq!(yaml(&home), old);

    let other = json!({"command": "sh", "args": [SERVER, "b"], "env": {"API_KEY": "other-key"}});
    home.write(".claude.json", json!({"mcpServers": {"notes": other}}).to_string());
    home.run(&["init", "--add"]).succeeds().prints("Added 1 service");
    let new = yaml(&home);
    let mut lines = new.split_inclusive('\n');
    assert!(old.split_inclusive('\n').all(|kept| lines.any(|line| line == kept)), "{new}");
    assert!(!new.replace("\r\n", "").contains('\n'));

    let plan = home.json(&["apply", "--yes"]);
    assert_eq!(column(plan["steps"].as_array().unwrap(), "tool"), ["service_create", "grant_set"]);
    home.call("cursor", "notes_search", json!({}))
        .succeeds()
        .prints(&format!("{} 4", CANARY.len()));
    home.call("cursor", "notes-2_search", json!({})).succeeds().prints("9 1");
}

#[test]
fn a_server_that_the_owner_wrote_in_by_hand_is_not_added_again() {
    let home = with_servers(json!({"notes": {"command": "x"}, "new": {"command": "y"}}));
    home.write("housekey.yaml", "services:\n  mine: {kind: stdio, command: [x]}\n");
    let report = home.json(&["init", "--add", "--no-start"]);
    assert_eq!(column(report["services"].as_array().unwrap(), "slug"), ["new"]);
    assert_eq!(Vec::from_iter(planned(&home, "grant_set").as_object().unwrap().keys()), ["new"]);
}

#[test]
fn a_file_that_cannot_take_more_is_left_alone_and_nothing_is_stored() {
    let home = with_servers(json!({"notes": {"command": "x", "env": {"API_KEY": CANARY}}}));
    let shared =
        "services: {}\nservice_accounts:\n  cursor: {grants: &both {}}\n  b: {grants: *both}\n";
    home.apply("services: {}");
    for (old, why) in [("services: [", "error"), (shared, "cannot add")] {
        home.write("housekey.yaml", old);
        home.run(&["init", "--add", "--no-start"]).exits(2).says(why);
        assert_eq!(yaml(&home), old);
        assert_eq!(home.json(&["secret", "list", "notes"]), json!([]));
    }
}

#[test]
fn it_says_when_the_files_service_may_allow_more_than_this_client() {
    let home = with_servers(json!({"notes": {"command": "x", "disabledTools": ["delete"]}}));
    home.write("housekey.yaml", "services:\n  mine: {kind: stdio, command: [x]}\n");
    home.run(&["init", "--add", "--no-start"]).succeeds().prints("`mine`, which may allow tools");
}
