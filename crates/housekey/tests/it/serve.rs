// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `serve --as`, as an MCP client sees it.

use rustix::process::Signal;
use serde_json::json;

use crate::harness::{Home, WORKSHOP, column, is_error, text_of};

#[test]
fn an_account_sees_and_runs_only_what_it_holds() {
    let home = Home::empty();
    home.write("housekey.yaml", WORKSHOP);
    let mut session = home.serve("reader", &["-f", "housekey.yaml", "--log", "trace"]);
    assert_eq!(session.tool_names(), ["shop_say"]);
    assert_eq!(text_of(&session.call("shop_say", json!({"text": "hi"}))).trim(), "hi");

    let ungranted = session.call("shop_make", json!({"name": "made"}))["error"].to_string();
    let unknown = session.call("shop_nope", json!({"name": "made"}))["error"].to_string();
    assert_eq!(ungranted.replace("shop_make", "shop_nope"), unknown);
    assert!(!home.path("made").exists());

    assert_eq!(session.process.finish().succeeds().stdout, "");
    let records = home.audit(&["--account", "reader"]);
    assert_eq!(column(&records, "outcome"), ["ok", "denied", "denied"]);
}

#[test]
fn apply_binds_the_next_call_of_a_running_server() {
    let home = Home::with(WORKSHOP);
    let mut session = home.serve("trusted", &[]);
    assert!(!is_error(&session.call("shop_make", json!({"name": "made-1"}))));

    home.apply(&WORKSHOP.replace("shop: [all]", "shop: [reader]"));
    assert!(is_error(&session.call("shop_make", json!({"name": "made-2"}))));
    assert_eq!(home.entries("made"), ["made-1"]);
    session.notification("notifications/tools/list_changed");
    assert_eq!(session.tool_names(), ["shop_say"]);
}

#[test]
fn a_call_sent_just_before_the_end_of_input_is_answered() {
    let home = Home::with(WORKSHOP);
    let mut session = home.serve("reader", &[]);
    session.send_call("shop_say", json!({"text": "last words"}));
    session.process.finish().succeeds().prints("last words");
}

#[test]
fn sigterm_is_a_clean_end_that_keeps_the_audit_trail() {
    let home = Home::with(WORKSHOP);
    let mut session = home.serve("reader", &[]);
    session.call("shop_say", json!({"text": "hi"}));
    session.process.signal(Signal::TERM);
    session.process.wait().succeeds();
    assert_eq!(home.audit(&["--account", "reader"]).len(), 1);
}

#[test]
fn an_unknown_account_is_refused_at_the_start() {
    Home::with(WORKSHOP).run(&["serve", "--as", "nobody"]).exits(1).says("nobody");
}
