// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `serve --listen`: tokens, endpoints, limits and its end.

use std::io::Read;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{Home, Response, Server, WORKSHOP, column, is_error, text_of, wait_for};

/// `hold` runs until there is a file named `release`.
const SLOW: &str = r#"
services:
  slow:
    kind: process
    tools:
      hold: {argv: [sh, -c, "touch began; until [ -e release ]; do sleep 0.05; done; echo done"]}
      ping: {argv: [echo, pong], read_only: true}
service_accounts:
  busy: {grants: {slow: [all]}}
  other: {grants: {slow: [all]}}
  careful: {grants: {slow: ["all:approval"]}}
"#;

fn list(server: &Server, path: &str, token: &str) -> Response {
    server.request(path, token, "tools/list", json!({}))
}

fn names(response: &Response) -> Vec<String> {
    let reply = response.json();
    column(reply["result"]["tools"].as_array().unwrap(), "name")
        .into_iter()
        .map(String::from)
        .collect()
}

fn message(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
}

fn open_session(server: &Server, token: &str) -> String {
    let info = json!({"name": "test", "version": "1"});
    let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": info});
    let opened = Response::read(server.post("/mcp", token, &[], message("initialize", params)));
    opened.header("mcp-session-id").unwrap().to_owned()
}

#[test]
fn each_path_takes_its_own_kind_of_token_and_no_other() {
    let home = Home::with(&WORKSHOP.replace("services:\n", "services:\n  laptop:\n"));
    let server = home.listen(&[]);
    let tokens = ["trusted", "--owner", "--service=laptop"].map(|holder| home.token(holder));
    for (path, expected) in [
        ("/mcp", [200, 403, 403]),
        ("/mcp/shop", [200, 403, 403]),
        ("/mcp/housekey", [403, 200, 403]),
    ] {
        assert_eq!(tokens.each_ref().map(|token| list(&server, path, token).status), expected);
        assert_eq!(list(&server, path, "hk_wrong").status, 401);
        for method in ["POST", "GET", "DELETE"] {
            let in_query = format!("{method} {path}?access_token={}", tokens[0]);
            let refused = Response::read(server.send(&in_query, &[], ""));
            assert_eq!((refused.status, refused.header("www-authenticate")), (401, Some("Bearer")));
        }
    }
    let health = Response::read(server.send("GET /health", &[], ""));
    assert_eq!((health.status, health.json()), (200, json!({"status": "ok"})));
}

#[test]
fn a_service_has_a_path_of_its_own_with_the_same_grants_and_audit() {
    let home = Home::with(&WORKSHOP.replace("services:\n", "services:\n  laptop:\n"));
    let (server, token) = (home.listen(&[]), home.token("reader"));
    assert_eq!(names(&list(&server, "/mcp", &token)), ["shop_say"]);
    assert_eq!(names(&list(&server, "/mcp/shop/", &token)), ["say"]);
    let said = server.call("/mcp/shop", &token, "say", json!({"text": "hi"})).json();
    assert_eq!(text_of(&said).trim(), "hi");
    let made = server.call("/mcp/shop", &token, "make", json!({"name": "x"})).json();
    assert_eq!(made["error"]["code"], -32602);

    let [ungranted, unknown] =
        ["/mcp/laptop", "/mcp/nothing"].map(|path| list(&server, path, &token));
    assert_eq!((ungranted.status, ungranted.body), (404, unknown.body));
    let records =
        wait_for("records", || Some(home.audit(&["--account=reader"])).filter(|r| r.len() == 2));
    assert_eq!(column(&records, "tool"), ["shop_say", "shop_make"]);
    assert_eq!(column(&records, "outcome"), ["ok", "denied"]);
}

#[test]
fn a_session_is_its_accounts_own_and_ends_with_its_token() {
    let home = Home::with(WORKSHOP);
    let server = home.listen(&[]);
    let (token, other) = (home.token("trusted"), home.token("reader"));
    let session = open_session(&server, &token);
    let in_session = [("Mcp-Session-Id", session.as_str())];
    let status = |token| {
        Response::read(server.post("/mcp", token, &in_session, message("ping", json!({})))).status
    };
    assert_eq!((status(&token), status(&other)), (200, 404));

    let bearer = format!("Bearer {token}");
    let headers = [in_session[0], ("Authorization", &bearer), ("Accept", "text/event-stream")];
    let mut stream = server.send("GET /mcp", &headers, "");
    let mut start = [0; 12];
    stream.read_exact(&mut start).unwrap();
    assert!(start.ends_with(b"200"));

    home.run(&["token", "revoke", &token]).succeeds();
    assert_eq!(status(&token), 401);
    wait_for("the stream to end", || (stream.read(&mut [0; 4096]).unwrap() == 0).then_some(()));
}

#[test]
fn an_expired_token_is_refused() {
    let home = Home::with(WORKSHOP);
    let token = home.token("trusted");
    home.open_store().execute("UPDATE tokens SET expires_at = 1", []).unwrap();
    assert_eq!(list(&home.listen(&[]), "/mcp", &token).status, 401);
}

#[test]
fn one_account_cannot_take_the_others_turn() {
    let home = Home::with(SLOW);
    let server = home.listen(&["--limit=calls-per-account=1"]);
    let [first, second, other] = ["busy", "busy", "other"].map(|account| home.token(account));
    let held = server.begin("/mcp", &first, "tools/call", json!({"name": "slow_hold"}));
    wait_for("the call to begin", || home.path("began").exists().then_some(()));

    let ping = |token| server.call("/mcp/slow", token, "ping", json!({})).json();
    assert!(text_of(&ping(&second)).starts_with("BUSY"));
    assert!(!is_error(&ping(&other)));
    home.write("release", "");
    assert!(!is_error(&Response::read(held).json()));
    assert!(!is_error(&ping(&second)));
}

#[test]
fn sigterm_lets_running_calls_finish_and_answers_those_that_wait() {
    let home = Home::with(SLOW);
    let server = home.listen(&["--approval-wait=600", "--limit=drain-wait=600"]);
    let begin = |account| {
        server.begin("/mcp", &home.token(account), "tools/call", json!({"name": "slow_hold"}))
    };
    let (running, waiting) = (begin("busy"), begin("careful"));
    let approval = home.pending_approval();
    wait_for("the call to begin", || home.path("began").exists().then_some(()));
    let _idle = std::net::TcpStream::connect(server.address()).unwrap();

    server.process.signal(Signal::TERM);
    assert_eq!(
        Response::read(waiting).json()["result"]["_meta"]["housekey/approval"]["id"],
        approval
    );
    home.write("release", "");
    assert_eq!(text_of(&Response::read(running).json()).trim(), "done");
    server.process.wait().succeeds();
    assert_eq!(column(&home.audit(&["--service=slow"]), "outcome"), ["pending", "ok"]);
}

#[test]
fn foreign_hosts_and_origins_are_turned_away_until_they_are_allowed() {
    let home = Home::with(WORKSHOP);
    let token = home.token("reader");
    let status = |server: &Server, header| {
        Response::read(server.post("/mcp", &token, &[header], message("ping", json!({})))).status
    };
    let (ours, theirs) = (("Host", "hub.example"), ("Host", "other.example"));
    for (flags, refuses) in [
        (&[][..], [true, true]),
        (&["--behind-proxy"], [false, false]),
        (&["--behind-proxy", "--allow-host=hub.example"], [false, true]),
    ] {
        let server = home.listen(flags);
        assert_eq!([ours, theirs].map(|host| status(&server, host) == 403), refuses, "{flags:?}");
        assert_eq!(status(&server, ("Origin", "https://other.example")), 403);
    }
}

#[test]
fn a_listener_that_cannot_work_says_why() {
    let home = Home::with(WORKSHOP);
    let listen = |more: &[&str]| home.run(&[&["serve", "--listen"], more].concat());
    listen(&["0.0.0.0:0"]).exits(2).says("--behind-proxy");
    listen(&["localhost"]).exits(2).says("HOST:PORT");
    listen(&["0", "--as", "reader"]).exits(2);
    listen(&[home.listen(&[]).address()]).exits(1).says("cannot listen");
    home.write("empty.pem", "");
    listen(&["0", "--tls-cert=empty.pem"]).exits(2).says("--tls-key");
    listen(&["0", "--tls-cert=empty.pem", "--tls-key=empty.pem"]).exits(1).says("no certificate");
}
