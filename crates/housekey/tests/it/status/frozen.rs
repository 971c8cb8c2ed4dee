// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Servers of each kind that are stopped with SIGSTOP.

use std::fs;

use rustix::process::Signal;
use serde_json::json;

use super::{
    QUICK, Running, SERVER, await_call, await_end, home_for_server, home_with_server, reason,
    signal, start,
};
use crate::harness::{Home, Response, WORKSHOP, text_of, wait_for};

#[test]
fn an_idle_server_that_freezes_is_found_and_replaced_though_it_has_just_had_a_call() {
    let home = home_with_server();
    let (running, token) = (Running::on(&home, &[QUICK]), home.token("a"));
    let call = || running.hub.call("/mcp", &token, "s_t", json!({})).json();
    assert_eq!(text_of(&call()), "done");

    let first = start(&home, 1);
    signal(first, Signal::STOP);
    assert!(reason(&running.await_status("down")).contains("stopped answering"));
    await_end(first);
    running.await_status("up");
    assert_eq!(text_of(&call()), "done");
}

#[test]
fn a_server_that_freezes_in_a_call_is_down_for_every_process_and_finishes_when_it_thaws() {
    let home = home_with_server();
    home.write("block", "");
    let mut session = home.serve("a", &[QUICK]);
    let call = session.send_call("s_t", json!({}));
    let server = start(&home, 1);
    await_call(&home);
    signal(server, Signal::STOP);

    // This command's own copy of the server is well.
    let check = |code| Some(home.run(&["status", "--check"])).filter(|it| it.code == Some(code));
    let process = format!("in the Housekey process {}", session.process.pid().as_raw_nonzero());
    wait_for("down", || check(1)).prints(&process).prints("stopped by a signal");

    fs::remove_file(home.path("block")).unwrap();
    signal(server, Signal::CONT);
    assert_eq!(text_of(&session.reply(call)), "done");
    wait_for("up", || check(0));
}

#[test]
fn a_server_that_one_call_holds_up_for_long_is_down_but_keeps_that_call() {
    let home = home_with_server();
    home.write("block", "");
    let (running, token) = (Running::on(&home, &[QUICK]), home.token("a"));
    let call = running.hub.begin("/mcp", &token, "tools/call", json!({"name": "s_t"}));
    assert!(reason(&running.await_status("down")).contains("one long call"));
    fs::remove_file(home.path("block")).unwrap();
    assert_eq!(text_of(&Response::read(call).json()), "done");
    running.await_status("up");
}

#[test]
fn a_report_of_progress_excuses_the_silence_before_it_and_not_that_after_it() {
    let home = home_with_server();
    home.write("block", "");
    let (running, token) = (Running::on(&home, &[QUICK]), home.token("a"));
    let params = json!({"name": "s_t", "_meta": {"progressToken": 1}});
    let _call = running.hub.begin("/mcp", &token, "tools/call", params);
    running.await_status("down");
    home.write("report", "");
    running.await_status("up");
    assert!(reason(&running.await_status("down")).contains("one long call"));
    fs::remove_file(home.path("block")).unwrap();
}

#[test]
fn a_server_that_work_of_its_own_holds_up_is_down_well_before_it_is_ended() {
    let home = home_with_server();
    home.write("chore", "");
    let (running, token) = (Running::on(&home, &[QUICK]), home.token("a"));
    assert_eq!(text_of(&running.hub.call("/mcp", &token, "s_t", json!({})).json()), "done");
    assert!(reason(&running.await_status("down")).contains("work of its own"));
    fs::remove_file(home.path("chore")).unwrap();
    running.await_status("up");
    assert_eq!(fs::read_to_string(home.path("starts")).unwrap().lines().count(), 1);
}

#[test]
fn a_frozen_http_server_is_down_until_it_thaws() {
    let far = Home::with(WORKSHOP);
    let upstream = far.listen(&[]);
    let home = Home::empty().env("KEY", &far.token("trusted"));
    home.apply(&format!(
        "services: {{far: {{kind: proxy, endpoint: '{}/mcp', \
         headers: {{Authorization: 'Bearer ${{env:KEY}}'}}}}}}",
        upstream.url
    ));
    let running = Running::on(&home, &[QUICK]);
    running.await_status("up");
    upstream.process.signal(Signal::STOP);
    assert!(reason(&running.await_status("down")).contains("stopped answering"));
    upstream.process.signal(Signal::CONT);
    running.await_status("up");
}

#[test]
fn a_frozen_tunnel_is_down_until_it_thaws_and_a_frozen_server_behind_one_is_replaced() {
    let home = Home::with("services: {laptop: {}}");
    let running = Running::on(&home, &[QUICK, "--limit=tunnel-silence=6s"]);
    let laptop = home_for_server().env("HOUSEKEY_TOKEN", &home.token("--service=laptop"));
    let tunnel = laptop.start(&["tunnel", "--hub", &running.hub.url, "--", "sh", SERVER]);
    running.await_status("up");

    let first = start(&laptop, 1);
    signal(first, Signal::STOP);
    assert!(reason(&running.await_status("down")).contains("stopped answering"));
    await_end(first);
    running.await_status("up");

    tunnel.signal(Signal::STOP);
    running.await_status("down");
    tunnel.signal(Signal::CONT);
    running.await_status("up");
}
