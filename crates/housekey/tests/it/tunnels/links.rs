// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey tunnel`, through all that can happen to its link.

use rustix::process::{Pid, Signal, test_kill_process};
use serde_json::{Value, json};

use super::Rig;
use super::wire::Wire;
use crate::harness::{BINARY, Home, Response, WORKSHOP, is_error, text_of, wait_for};

#[test]
fn the_server_is_told_who_calls_and_is_not_given_the_token() {
    let rig = Rig::new(&[]);
    let _tunnel = rig.connect(&[]);
    let forged = json!({"hub/principal": "owner", "hub/roles": ["admin"], "trace": "kept"});
    let call = json!({"name": "laptop_echo", "arguments": {"text": "a\nb"}, "_meta": forged});
    let reply = rig.hub.request("/mcp", &rig.home.token("trusted"), "tools/call", call).json();
    let received = &reply["result"]["received"];
    assert_eq!(received["arguments"], json!({"text": "a\nb"}), "{reply}");
    assert_eq!(received["_meta"]["hub/principal"], "trusted");
    assert_eq!(received["_meta"]["hub/roles"], json!(["all"]));
    assert_eq!(received["_meta"]["trace"], "kept");

    let variables = rig.call("trusted", "laptop_env");
    assert!(text_of(&variables).contains("HOUSEKEY_DATA_DIR"), "{variables}");
    assert!(!text_of(&variables).contains(&rig.token));
}

#[test]
fn a_link_cut_during_a_call_leaves_its_outcome_unknown_and_does_not_replay_it() {
    let rig = Rig::new(&[]);
    let wire = Wire::to(rig.hub.address());
    let tunnel = rig.connect_to(&wire.url, &[]);
    let hang = json!({"name": "laptop_hang", "arguments": {}});
    let call = rig.hub.begin("/mcp", &rig.home.token("trusted"), "tools/call", hang);
    wait_for("the call to arrive", || (rig.received("tools/call") == 1).then_some(()));

    wire.cut();
    let reply = Response::read(call).json();
    assert!(is_error(&reply) && text_of(&reply).contains("outcome is unknown"), "{reply}");
    rig.await_connection(&tunnel);
    assert!(!is_error(&rig.call("trusted", "laptop_echo")));
    assert_eq!(rig.received("tools/call"), 2);
    assert_eq!(rig.received("initialize"), 2);
}

#[test]
fn both_ends_notice_a_link_that_has_gone_silent() {
    let rig = Rig::new(&["--limit=tunnel-silence=3s"]);
    let wire = Wire::to(rig.hub.address());
    let tunnel = rig.connect_to(&wire.url, &["--limit=tunnel-silence=3s"]);
    wire.set_mute(true);
    rig.await_status("down");
    tunnel.stderr_line("silent");
    wire.set_mute(false);
    rig.await_connection(&tunnel);
    assert!(!is_error(&rig.call("trusted", "laptop_echo")));
}

#[test]
fn an_offline_tunnel_keeps_its_tools_and_roles_across_a_restart_and_fails_at_once() {
    let mut rig = Rig::new(&[]);
    rig.laptop.write("roles.yaml", "reader: [echo]");
    let tunnel = rig.connect(&["--roles=roles.yaml"]);
    tunnel.signal(Signal::STOP);
    let address = rig.hub.address().to_owned();
    rig.hub.process.signal(Signal::KILL);
    rig.await_status("down");
    rig.hub = rig.home.listen_on(&address, &[]);

    assert_eq!(rig.tools("reader"), ["laptop_echo"]);
    let reply = rig.call("gated", "laptop_echo");
    assert!(is_error(&reply) && text_of(&reply).contains("offline"), "{reply}");
    assert_eq!(rig.home.json(&["approvals"]), json!([]));

    tunnel.signal(Signal::CONT);
    rig.await_connection(&tunnel);
    assert!(!is_error(&rig.call("reader", "laptop_echo")));
    rig.hub.process.signal(Signal::TERM);
    tunnel.stderr_line("the hub is stopping");
    rig.hub.process.wait().succeeds();
}

#[test]
fn other_processes_follow_its_tools_and_say_where_it_is() {
    let rig = Rig::new(&[]);
    let mut agent = rig.home.serve("trusted", &[]);
    assert!(agent.tool_names().is_empty());
    let _tunnel = rig.connect(&[]);
    assert!(rig.status()["notes"][0].as_str().unwrap().contains(&rig.hub.url));
    assert!(agent.tool_names().contains(&"laptop_echo".to_owned()));
    rig.call("trusted", "laptop_grow");
    wait_for("a new tool", || agent.tool_names().contains(&"laptop_grown".into()).then_some(()));

    let reply = agent.call("laptop_echo", json!({}));
    assert!(is_error(&reply) && text_of(&reply).contains(&rig.hub.url), "{reply}");
    rig.home.call("gated", "laptop_echo", json!({})).exits(1).prints("housekey bridge");
    assert_eq!(rig.home.json(&["approvals"]), json!([]));
}

#[test]
fn a_second_tunnel_replaces_the_first_for_good() {
    let rig = Rig::new(&[]);
    let first = rig.connect(&[]);
    let _second = rig.connect(&[]);
    first.wait().exits(1).says("replaced");
    assert!(!is_error(&rig.call("trusted", "laptop_echo")));

    let mistyped = rig.laptop.run(&["tunnel", "--hub", &rig.hub.url, "--", "no-such-server"]);
    mistyped.exits(1).says("cannot start `no-such-server`");
    assert!(!is_error(&rig.call("trusted", "laptop_echo")));
}

#[test]
fn it_waits_while_archived_and_stops_with_all_it_started_when_revoked() {
    let rig = Rig::new(&[]);
    let tunnel = rig.connect(&[]);
    rig.set_laptop("archived: true");
    tunnel.stderr_line("was archived");
    tunnel.stderr_line("is archived");
    rig.set_laptop("");
    rig.await_connection(&tunnel);

    let pids: Vec<i32> =
        serde_json::from_str(text_of(&rig.call("trusted", "laptop_spawn"))).unwrap();
    rig.revoke();
    assert!(text_of(&rig.call("trusted", "laptop_echo")).contains("not run"));
    tunnel.wait().exits(1).says("revoked");
    for pid in pids {
        let is_zombie = || {
            std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|it| it.contains(") Z "))
        };
        let is_gone = || test_kill_process(Pid::from_raw(pid).unwrap()).is_err() || is_zombie();
        wait_for("the server's processes to end", || is_gone().then_some(()));
    }
    rig.laptop
        .run(&["tunnel", "--hub", &rig.hub.url, "--", "cat"])
        .exits(1)
        .says("refused the token");
}

#[test]
fn a_server_that_crashes_is_started_again_and_a_signal_ends_the_tunnel() {
    let rig = Rig::new(&[]);
    let tunnel = rig.connect(&[]);
    assert!(text_of(&rig.call("trusted", "laptop_crash")).contains("outcome is unknown"));
    tunnel.stderr_line("exited with status 3");
    rig.await_connection(&tunnel);
    tunnel.signal(Signal::TERM);
    tunnel.wait().succeeds();
    rig.await_status("down");
}

#[test]
fn a_server_that_exits_on_the_probe_is_not_probed_again() {
    let rig = Rig::new(&[]);
    rig.laptop.write(
        "notes.sh",
        include_str!("../../data/notes-server.sh")
            .replace("  case $line in", "  case $line in\n    *server/discover*) exit 1 ;;"),
    );
    let _tunnel = rig.laptop.start(&["tunnel", "--hub", &rig.hub.url, "--", "sh", "notes.sh"]);
    assert_eq!(rig.await_status("up")["tools"], 4);
}

#[test]
fn a_stateless_server_is_reached_over_tls_that_is_trusted() {
    let mut rig = Rig::new(&[]);
    let certify = || rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let made = certify();
    rig.home.write("key.pem", made.signing_key.serialize_pem());
    rig.home.write("cert.pem", made.cert.pem());
    rig.hub = rig.home.listen(&["--tls-cert=cert.pem", "--tls-key=key.pem"]);
    let laptop =
        Home::with(WORKSHOP).env("HOUSEKEY_TOKEN", &rig.token).env("SSL_CERT_FILE", "ca.pem");
    let url = format!("wss://{}/connect", rig.hub.address());
    let start = || laptop.start(&["tunnel", "--hub", &url, "--", BINARY, "serve", "--as=reader"]);

    laptop.write("ca.pem", certify().cert.pem());
    start().stderr_line("certificate");
    laptop.write("ca.pem", made.cert.pem());
    let tunnel = start();
    rig.await_connection(&tunnel);

    let desk = Home::empty().env("HOUSEKEY_TOKEN", &rig.home.token("trusted"));
    let desk = desk.env("SSL_CERT_FILE", laptop.path("ca.pem").to_str().unwrap());
    let mut agent = crate::harness::Session::open(desk.start(&["bridge", "--hub", &rig.hub.url]));
    let reply: Value = agent.call("laptop_shop_say", json!({"text": "hello"}));
    assert_eq!(text_of(&reply).trim(), "hello");
}
