// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `serve --listen`: no client can use up the connections or the room for bodies.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::json;

use crate::harness::{Home, PATIENCE, Process, Response, Server, text_of, wait_for};

const HOUSE: &str = r#"
services:
  shop:
    kind: process
    tools:
      hold: {argv: [sh, -c, "touch began; until [ -e release ]; do sleep 0.05; done; echo done"]}
      ping: {argv: [echo, pong], read_only: true}
      flood: {argv: [sh, -c, "yes | head -c 12000000"], read_only: true}
service_accounts:
  greedy: {grants: {shop: [all]}}
  other: {grants: {shop: [all]}}
"#;

/// Far longer than a test waits, so that no connection ends by itself.
const PATIENT: &str = "--limit=http-header-wait=1h,http-body-wait=1h";

/// Starts a hub after the shell command `limit`.
fn listen_under(home: &Home, limit: &str) -> Server {
    let script = format!("{limit} && exec \"$0\" serve --listen 0 {PATIENT}");
    let mut command = home.command_of("sh");
    let process = Process::start(command.args(["-c", &script, env!("CARGO_BIN_EXE_housekey")]));
    let url = process.stderr_line("Listening on").split_whitespace().last().unwrap().to_owned();
    Server { process, url }
}

fn connect(server: &Server) -> TcpStream {
    let stream = TcpStream::connect(server.address()).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream
}

/// Sends `sent` bytes of a body of `length`, on a connection that is kept alive.
fn upload(server: &Server, token: &str, sent: usize, length: usize) -> TcpStream {
    let mut stream = connect(server);
    let request = format!(
        "POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n\
         Content-Type: application/json\r\nContent-Length: {length}\r\n\r\n{}",
        " ".repeat(sent)
    );
    stream.write_all(request.as_bytes()).unwrap();
    stream
}

fn idle_after_a_request(server: &Server, token: &str) -> TcpStream {
    let mut stream = upload(server, token, 1, 1);
    stream.read_exact(&mut [0; 12]).unwrap();
    stream
}

fn is_open(mut stream: &TcpStream) -> bool {
    stream.set_nonblocking(true).unwrap();
    let ended = stream.read_to_end(&mut Vec::new());
    ended.is_err_and(|error| error.kind() == std::io::ErrorKind::WouldBlock)
}

#[track_caller]
fn assert_is_served(server: &Server, token: &str) {
    let reply = server.call("/mcp", token, "shop_ping", json!({})).json();
    assert_eq!(text_of(&reply).trim(), "pong");
}

#[test]
fn a_full_listener_closes_strangers_then_the_idle_then_uploads_and_never_a_call() {
    let home = Home::with(HOUSE);
    let (greedy, other) = (home.token("greedy"), home.token("other"));
    let server = home.listen(&[PATIENT, "--limit=http-connections=4"]);
    let hold = || server.begin("/mcp", &greedy, "tools/call", json!({"name": "shop_hold"}));
    let mut calls = vec![hold()];
    wait_for("the call", || home.path("began").exists().then_some(()));
    let uploading = upload(&server, &greedy, 1, 2);
    let idle = idle_after_a_request(&server, &greedy);
    let stranger = idle_after_a_request(&server, "hk_wrong");
    // Until none of them is too new to give way.
    std::thread::sleep(std::time::Duration::from_secs(1));

    let mut open = vec![&uploading, &idle, &stranger];
    while let Some(first_to_go) = open.pop() {
        assert_is_served(&server, &other);
        wait_for("the connection's end", || (!is_open(first_to_go)).then_some(()));
        assert!(open.iter().all(|stream| is_open(stream)));
        calls.push(hold());
    }
    home.write("release", "");
    for call in calls {
        assert_eq!(text_of(&Response::read(call).json()).trim(), "done");
    }
}

#[test]
fn more_idle_connections_than_open_files_stop_no_call() {
    let home = Home::with(HOUSE);
    let token = home.token("other");
    for limit in ["ulimit -n 100", "ulimit -S -n 100"] {
        let server = listen_under(&home, limit);
        let idle: Vec<_> = (0..120).map(|_| connect(&server)).collect();
        assert_is_served(&server, &token);
        assert_eq!(idle.iter().all(is_open), limit.contains("-S"));
    }
}

#[test]
fn stalled_uploads_use_up_only_their_own_accounts_share() {
    let home = Home::with(HOUSE);
    let server = home.listen(&[PATIENT, "--limit=http-requests-size=400000"]);
    let status = |token: &str| {
        server.request("/mcp", token, "tools/list", json!({"pad": "x".repeat(80_000)})).status
    };
    let _stalled: Vec<_> =
        (0..6).map(|_| upload(&server, &home.token("greedy"), 66_000, 70_000)).collect();
    let greedy = home.token("greedy");
    wait_for("a refusal", || (status(&greedy) == 503).then_some(()));
    assert_eq!(status(&home.token("other")), 200);
}

#[test]
fn a_connection_that_reads_nothing_is_closed() {
    let home = Home::with(HOUSE);
    let server = home.listen(&["--limit=write-wait=200ms,output-size=16MiB,http-connections=1"]);
    let token = home.token("greedy");
    let mut stalled = server.begin("/mcp", &token, "tools/call", json!({"name": "shop_flood"}));
    stalled.read_exact(&mut [0; 12]).unwrap();
    assert_is_served(&server, &token);
    let mut received = Vec::new();
    let _reset = stalled.read_to_end(&mut received);
    assert!(received.len() < 12_000_000, "{}", received.len());
}

#[test]
fn children_get_the_limit_on_open_files_that_the_hub_began_with() {
    let home = Home::with(
        r#"
services:
  shop: {kind: process, tools: {limit: {argv: [sh, -c, "ulimit -S -n"]}}}
  server: {kind: stdio, command: [sh, -c, "ulimit -S -n >draft; mv draft limit"]}
service_accounts:
  other: {grants: {shop: [all]}}
"#,
    );
    let server = listen_under(&home, "ulimit -S -n 100");
    let reply = server.call("/mcp", &home.token("other"), "shop_limit", json!({})).json();
    assert_eq!(text_of(&reply).trim(), "100");
    let limit = wait_for("the server", || std::fs::read_to_string(home.path("limit")).ok());
    assert_eq!(limit.trim(), "100");
}
