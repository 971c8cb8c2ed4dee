// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `/metrics`.

use std::collections::BTreeMap;

use serde_json::json;

use crate::harness::{Home, Response, Server, wait_for};

const FILE: &str = r#"
services:
  shop:
    kind: process
    tools:
      say: {argv: [echo, hi], read_only: true}
      nap: {argv: [sleep, "0.03"]}
      fail: {argv: ["false"]}
  broken: {kind: process, env: {KEY: "${env:NOT_SET}"}, tools: {noop: {argv: ["true"]}}}
  mute: {kind: stdio, command: [sleep, "600"]}
  shelved: {kind: process, archived: true, tools: {noop: {argv: ["true"]}}}
  laptop: {kind: native, root: .}
service_accounts:
  trusted: {grants: {shop: [all], laptop: [all]}}
  careful: {grants: {shop: ["all:approval"]}}
"#;

type Samples = BTreeMap<String, f64>;

fn get(server: &Server, token: &str) -> Response {
    let bearer = format!("Bearer {token}");
    Response::read(server.send("GET /metrics", &[("Authorization", &bearer)], ""))
}

fn scrape(server: &Server, token: &str) -> Samples {
    let body = get(server, token).body;
    let lines = body.lines().filter(|line| !line.starts_with('#'));
    let samples = lines.map(|line| line.rsplit_once(' ').unwrap());
    samples.map(|(series, value)| (series.to_owned(), value.parse().unwrap())).collect()
}

/// The counts of calls that are not zero.
fn calls(samples: &Samples) -> Vec<String> {
    let counted = samples.iter().filter(|(_, count)| **count > 0.0);
    let counted = counted.filter_map(|(series, count)| {
        let labels: Vec<_> = series.strip_prefix("housekey_calls_total")?.split('"').collect();
        Some(format!("{} {} {count}", labels[1], labels[3]))
    });
    counted.collect()
}

#[test]
fn only_a_monitor_or_the_owner_may_scrape() {
    let home = Home::with(FILE);
    let server = home.listen(&[]);
    assert_eq!(Response::read(server.send("GET /metrics", &[], "")).status, 401);
    assert_eq!(get(&server, "hk_wrong").status, 401);
    assert_eq!(get(&server, &home.token("trusted")).status, 403);
    for holder in ["--monitor", "--owner"] {
        let response = get(&server, &home.token(holder));
        assert!(response.header("content-type").unwrap().starts_with("text/plain; version=0.0.4"));
    }
}

#[test]
fn each_call_of_every_process_counts_once() {
    let home = Home::with(FILE);
    home.call("trusted", "shop_say", json!({})).succeeds();
    let (server, monitor) = (home.listen(&[]), home.token("--monitor"));
    let first = scrape(&server, &monitor);
    assert_eq!(calls(&first), [""; 0]);

    let agent = home.token("trusted");
    server.call("/mcp", &agent, "shop_nap", json!({}));
    for name in ["a\"} 1", "b", "shop_c"] {
        server.call("/mcp", &agent, name, json!({}));
    }
    home.call("trusted", "shop_say", json!({})).succeeds();
    home.call("trusted", "shop_fail", json!({})).exits(1);
    home.call("careful", "shop_nap", json!({})).exits(1);
    assert_eq!(scrape(&server, &monitor)["housekey_approvals_waiting"].to_string(), "1");
    home.run(&["reject", &home.pending_approval()]).succeeds();
    for stage in ["PreToolUse", "PostToolUse"] {
        let event = json!({"hook_event_name": stage, "cwd": home.path(""), "tool_use_id": "1",
                           "tool_name": "Read", "tool_input": {"file_path": "notes.txt"}});
        home.run_with_input(&["hook", "claude-code", "--as=trusted"], &event.to_string())
            .succeeds();
        scrape(&server, &monitor);
    }

    let expected = [
        "(none) denied 2",
        "laptop allowed 1",
        "shop denied 1",
        "shop error 1",
        "shop ok 2",
        "shop pending 1",
    ];
    wait_for("the records", || (home.audit(&["--account=trusted"]).len() == 8).then_some(()));
    let last = scrape(&server, &monitor);
    assert_eq!(calls(&last), expected);
    assert!(first.keys().eq(last.keys()), "an agent has added a series");
    let shop = |series: &str| last[&format!("housekey_call_duration_seconds_{series}")];
    assert_eq!(shop(r#"count{service="shop"}"#).to_string(), "5");
    assert!(shop(r#"bucket{service="shop",le="0.02"}"#) < 5.0);
    assert!(shop(r#"sum{service="shop"}"#) >= 0.03);
    assert_eq!(last["housekey_approvals_waiting"].to_string(), "0");

    // As pruning does.
    home.open_store()
        .execute("DELETE FROM audit WHERE id < (SELECT max(id) FROM audit)", [])
        .unwrap();
    assert_eq!(calls(&scrape(&server, &monitor)), expected);
}

#[test]
fn health_is_told_while_a_service_hangs_at_its_start() {
    let home = Home::with(FILE);
    let server = home.listen(&["--limit=start-wait=1h"]);
    let body = get(&server, &home.token("--monitor")).body;
    let health = body.lines().filter_map(|line| line.strip_prefix("housekey_service_up{service="));
    let expected = [r#""broken"} 0"#, r#""laptop"} 1"#, r#""mute"} 0"#, r#""shop"} 1"#];
    assert_eq!(Vec::from_iter(health), expected);
    server.process.signal(rustix::process::Signal::TERM);
    server.process.wait();
}
