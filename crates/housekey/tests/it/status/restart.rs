// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey restart`

use std::fs;

use rustix::process::Signal;
use serde_json::json;

use super::{
    Running, SERVER, await_call, await_end, home_for_server, home_with_server, signal, start,
};
use crate::harness::{Home, column, text_of, wait_for};

#[test]
fn every_running_process_restarts_the_one_service_and_the_trail_says_so() {
    let home = home_with_server();
    let running = Running::on(&home, &[]);
    let mut session = home.serve("a", &[]);
    assert_eq!(text_of(&session.call("s_t", json!({}))), "done");
    running.await_status("up");

    assert_eq!(home.json(&["restart", "s"]), json!({"service": "s", "processes": 2}));
    await_end(start(&home, 1));
    await_end(start(&home, 2));
    assert_eq!(text_of(&session.call("s_t", json!({}))), "done");
    running.await_status("up");
    let second = [start(&home, 3), start(&home, 4)];

    running.run(&["restart", "s"]).succeeds().prints("Told 2 running hubs");
    second.into_iter().for_each(await_end);
    let records = home.audit(&["--tool", "restart"]);
    assert_eq!(column(&records, "outcome"), ["ok", "ok"]);
    assert_eq!(records[0]["arguments"], json!({"service": "s"}));
}

#[test]
fn a_call_under_way_finishes_on_the_old_server() {
    let home = home_with_server();
    home.write("block", "");
    let mut session = home.serve("a", &[]);
    let call = session.send_call("s_t", json!({}));
    let old = start(&home, 1);
    await_call(&home);

    home.run(&["restart", "s"]).succeeds().prints("Told the running hub");
    let later = session.send_call("s_t", json!({}));
    start(&home, 2);
    fs::remove_file(home.path("block")).unwrap();
    for id in [call, later] {
        assert_eq!(text_of(&session.reply(id)), "done");
    }
    await_end(old);
}

#[test]
fn a_frozen_server_is_ended_even_with_a_call_under_way() {
    let home = home_with_server();
    home.write("block", "");
    let mut session = home.serve("a", &["--limit=ping-interval=1h"]);
    let call = session.send_call("s_t", json!({}));
    let old = start(&home, 1);
    await_call(&home);
    signal(old, Signal::STOP);
    fs::remove_file(home.path("block")).unwrap();

    home.run(&["restart", "s"]).succeeds();
    assert!(text_of(&session.reply(call)).contains("outcome is unknown"));
    await_end(old);
    assert_eq!(text_of(&session.call("s_t", json!({}))), "done");
}

#[test]
fn a_server_that_has_failed_is_tried_at_once_and_no_other_is_touched() {
    let home = home_for_server();
    home.apply(&format!(
        "services:\n  fails: {{kind: stdio, cwd: ., command: [sh, -c, 'echo >> tries; exit 1']}}\n  \
         s: {{kind: stdio, cwd: ., command: [sh, {SERVER:?}]}}"
    ));
    let running = Running::on(&home, &[]);
    let tries = || fs::read(home.path("tries")).unwrap_or_default().len();
    wait_for("a pause of seconds", || (tries() >= 5).then_some(()));
    let before = tries();
    running.run(&["restart", "fails"]).succeeds();
    // It waits for a first start, and never for a pause to end.
    running.run(&["status"]).prints("down");
    assert!(tries() > before);
    assert_eq!(fs::read_to_string(home.path("starts")).unwrap().lines().count(), 1);
}

#[test]
fn a_tunnel_dials_again_with_a_new_server() {
    let home = Home::with("services: {laptop: {}}");
    let running = Running::on(&home, &[]);
    let laptop = home_for_server().env("HOUSEKEY_TOKEN", &home.token("--service=laptop"));
    let _tunnel = laptop.start(&["tunnel", "--hub", &running.hub.url, "--", "sh", SERVER]);
    running.await_status("up");
    let old = start(&laptop, 1);
    signal(old, Signal::STOP);
    home.run(&["restart", "laptop"]).succeeds();
    await_end(old);
    running.await_status("up");
}

#[test]
fn it_says_when_there_is_no_such_service_or_no_hub() {
    let home = Home::with("services: {laptop: {}, old: {archived: true}}");
    home.run(&["restart", "labtop"]).exits(1).says("no service `labtop`; did you mean `laptop`?");
    home.run(&["restart", "old"]).exits(1).says("`old` is archived");

    let killed = Running::on(&home, &[]);
    killed.run(&["restart", "laptop"]).succeeds().prints("Told the running hub");
    drop(killed);
    home.run(&["restart", "laptop"]).succeeds().prints("No hub is running");

    // The next hub clears away what the killed one has left, and then its own file.
    home.apply("services: {laptop: {}}\nservice_accounts: {a: {}}");
    home.serve("a", &[]).process.finish().succeeds();
    let mut files = fs::read_dir(home.data_dir()).unwrap().map(|it| it.unwrap().file_name());
    assert!(!files.any(|name| name.to_string_lossy().contains("serving")));
}
