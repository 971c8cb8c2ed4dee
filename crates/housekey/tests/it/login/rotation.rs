// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A refresh token that has rotated is kept, whatever happens during the refresh.

use std::thread::sleep;
use std::time::Duration;

use rustix::process::Signal;
use serde_json::json;

use super::logged_in;
use super::wiki::Wiki;
use crate::harness::{Home, Process, wait_for};

/// With no wait for the tools, no request keeps it running.
const SERVE: &[&str] = &["serve", "--as", "claude", "--limit", "discovery-wait=0"];

/// Starts a command, and returns once the issuer has rotated the token without saying so yet.
fn start_refreshing(wiki: &Wiki, home: &Home, args: &[&str]) -> Process {
    wiki.state().is_expired = true;
    wiki.state().is_holding = true;
    let mut process = home.start(args);
    // A hub that serves connects when it is first asked for tools.
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let list =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list", "params": {"_meta": meta}});
    process.write(&format!("{list}\n"));
    wait_for("the refresh", || (wiki.state().refreshes == 1).then_some(()));
    process
}

#[track_caller]
fn assert_still_signed_in(wiki: &Wiki, home: &Home) {
    wiki.state().is_expired = true;
    home.call("claude", "wiki_whoami", json!({})).succeeds();
    assert_eq!(wiki.state().refreshes, 2);
}

#[test]
fn a_process_that_is_told_to_end_stores_the_new_token_first() {
    let commands: [&[&str]; 3] = [SERVE, &["call", "--as", "claude", "wiki_whoami"], &["status"]];
    for args in commands {
        let (wiki, home) = logged_in();
        let process = start_refreshing(&wiki, &home, args);
        process.signal(Signal::TERM);
        // Leaves time for a process that does not wait to be gone.
        sleep(Duration::from_millis(300));
        wiki.state().is_holding = false;
        process.finish();
        assert_still_signed_in(&wiki, &home);
    }
}

#[test]
fn a_process_whose_input_ends_stores_the_new_token_first() {
    let (wiki, home) = logged_in();
    let process = start_refreshing(&wiki, &home, SERVE);
    let ending = std::thread::spawn(|| process.finish());
    sleep(Duration::from_millis(300));
    wiki.state().is_holding = false;
    ending.join().unwrap().succeeds();
    assert_still_signed_in(&wiki, &home);
}

#[test]
fn a_new_token_outlasts_a_store_that_is_busy_until_the_process_has_ended() {
    let (wiki, home) = logged_in();
    let process = start_refreshing(&wiki, &home, &["status", "--limit", "store-wait=0"]);
    let store = home.open_store();
    store.execute_batch("BEGIN IMMEDIATE").unwrap();
    wiki.state().is_holding = false;
    process.finish();
    drop(store);

    let waiting = home.data_dir().join("housekey.db-sign-in.wiki");
    assert!(!std::fs::read_to_string(&waiting).unwrap().contains("wiki-refresh"));
    let mut session = home.serve("claude", &[]);
    session.tool_names();
    wait_for("the token to reach the database", || (!waiting.exists()).then_some(()));
    session.process.finish().succeeds();
    assert_still_signed_in(&wiki, &home);
}
