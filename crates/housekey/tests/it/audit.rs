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

#[test]
fn a_mistyped_name_is_told_apart_from_a_deleted_or_an_idle_one() {
    let home = Home::with(WORKSHOP);
    home.call("reader", "shop_say", json!({"text": "hi"})).succeeds();
    for (flag, typed, says) in [
        ("--account", "raeder", "there is no account `raeder`; did you mean `reader`?"),
        ("--service", "shpo", "there is no service `shpo`; did you mean `shop`?"),
        ("--tool", "say(", "does not compile"),
    ] {
        let stderr = home.run(&["audit", flag, typed]).exits(1).stderr;
        assert!(stderr.contains(says), "{stderr}");
    }
    assert_eq!(home.audit(&["--account", "careful"]).len(), 0);
    home.apply("services: {other: {kind: process, shell: {}}}");
    assert_eq!(home.audit(&["--account=reader", "--service=shop", "--tool=s*"]).len(), 1);
    assert_eq!(home.audit(&["--account=reader", "--outcome=denied"]).len(), 0);
}

#[test]
fn a_summary_counts_by_the_terminals_days_when_the_clocks_change() {
    let home = Home::with(WORKSHOP).env("TZ", "CET-1CEST,M3.5.0,M10.5.0/3");
    home.run(&["audit", "retention", "36500"]).succeeds();
    // 26 October 2025 had 25 hours there.
    for time in ["25T21:59", "25T22:00", "26T22:59", "26T23:00"] {
        let time: hub::Time = format!("2025-10-{time}:00Z").parse().unwrap();
        let sql = "INSERT INTO audit (time, account, service, tool, outcome, duration_ms)
                   VALUES ($1, 'reader', 'shop', 'shop_say', 'ok', 1)";
        home.open_store().execute(sql, [time.unix_millis()]).unwrap();
    }
    let summary = home.json(&["audit", "summary", "--since", "2025-10-25"]);
    let days = &summary["days"].as_array().unwrap()[..3];
    assert_eq!(column(days, "date"), ["2025-10-25", "2025-10-26", "2025-10-27"]);
    assert_eq!(Vec::from_iter(days.iter().map(|day| &day["calls"])), [1, 2, 1]);

    home.call("reader", "shop_make", json!({"name": "a"})).exits(1);
    let week = home.run(&["audit", "summary"]).succeeds();
    week.prints("1 call, 1 refused").prints("no grant covers").prints("back to 25 October 2025");
    home.run(&["audit", "--account=reader", "summary"]).exits(2);
}

#[test]
fn a_refused_resource_has_its_reason() {
    let home = Home::with(WORKSHOP);
    let mut session = home.serve("reader", &[]);
    session.request("resources/read", json!({"uri": "note://a"}));
    session.process.finish().succeeds();
    let expected = ["note://a: no service has it, or no grant allows it"];
    assert_eq!(column(&home.audit(&["--kind=refusals"]), "detail"), expected);
}
