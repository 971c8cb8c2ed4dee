// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `audit`.

use serde_json::json;

use crate::harness::{Home, WORKSHOP, column};

#[test]
fn records_have_the_documented_keys_and_can_be_filtered() {
    let home = Home::with(WORKSHOP);
    home.call("reader", "shop_say", json!({"text": "hi"})).succeeds();
    home.call("reader", "shop_make", json!({"name": "a"})).exits(1);
    home.call("trusted", "shop_make", json!({"name": "a"})).succeeds();

    let record = &home.audit(&["--account", "reader", "--outcome", "ok"])[0];
    assert_eq!((&record["service"], &record["tool"]), (&json!("shop"), &json!("shop_say")));
    assert_eq!(record["capability"], "homelab.echo.say");
    assert_eq!(record["arguments"], json!({"text": "hi"}));
    assert!(
        record["time"].is_string()
            && record["duration_ms"].is_u64()
            && record["result"].is_object()
    );

    assert_eq!(column(&home.audit(&["--tool", "shop_make"]), "outcome"), ["denied", "ok"]);
    assert_eq!(column(&home.audit(&["--since", "1h", "-n", "1"]), "account"), ["trusted"]);
    assert_eq!(home.audit(&["--until", "2001-01-01"]).len(), 0);
    assert_ne!(home.audit(&["--service", "housekey"]).len(), 0);
    home.run(&["audit"]).succeeds().prints(r#"{"text":"hi"}"#);
}

#[test]
fn a_long_trail_is_read_whole_and_in_order() {
    let home = Home::with(WORKSHOP);
    let mut session = home.serve("reader", &[]);
    let names = Vec::from_iter((0..2100).map(|index| format!("unknown_{index}")));
    for name in &names {
        session.call(name, json!({}));
    }
    session.process.finish().succeeds();

    assert_eq!(column(&home.audit(&["--account", "reader"]), "tool"), names);
    assert_eq!(column(&home.audit(&["-n", "1500"]), "tool"), names[600..]);
}

#[test]
fn retention_can_be_read_and_set() {
    let home = Home::with("services: {}");
    home.run(&["audit", "retention"]).succeeds().prints("90 days");
    home.run(&["audit", "--json", "retention", "30"]).succeeds();
    assert_eq!(home.json(&["audit", "retention"]), json!({"days": 30}));
}

#[test]
fn follow_prints_records_as_they_come() {
    let home = Home::with(WORKSHOP);
    let follower = home.start(&["audit", "--follow", "--json"]);
    follower.stdout_line("housekey");
    home.call("trusted", "shop_make", json!({"name": "later"})).succeeds();
    follower.stdout_line("later");
}

#[test]
fn an_unknown_name_cannot_pass_for_a_tool() {
    let home = Home::with(WORKSHOP);
    home.call("reader", "shop_say ", json!({})).exits(1);
    home.run(&["audit"]).succeeds().prints(r#""shop_say ""#);
}
