// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `token`.

use serde_json::json;

use crate::harness::{Home, WORKSHOP, column};

#[test]
fn a_token_is_shown_once_listed_and_revoked() {
    let home = Home::with(WORKSHOP);
    let issued = home.json(&["token", "issue", "reader"]);
    assert_eq!(Vec::from_iter(issued.as_object().unwrap().keys()), ["expires_at", "id", "token"]);
    let (id, token) = (issued["id"].as_str().unwrap(), issued["token"].as_str().unwrap());

    assert_eq!(column(home.json(&["token", "list"]).as_array().unwrap(), "id"), [id]);
    assert!(!home.run(&["token", "list"]).prints("in 90 days").stdout.contains(token));

    home.run(&["token", "revoke", id]).succeeds();
    assert_eq!(home.json(&["token", "list"]), json!([]));
    home.run(&["token", "revoke", id]).exits(1).says(id);
}

#[test]
fn stdout_holds_the_token_alone() {
    let home = Home::with("services: {laptop: {}}");
    for holder in ["--owner", "--service=laptop"] {
        let output = home.run(&["token", "issue", holder]).succeeds();
        assert!(output.stdout.starts_with("hk_") && output.stdout.split_whitespace().count() == 1);
    }
    home.run(&["token", "issue", "nobody"]).exits(1).says("nobody");
}
