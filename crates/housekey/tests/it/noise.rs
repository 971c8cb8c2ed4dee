// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A server that prints too much, and a log that nobody reads.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use serde_json::json;

use crate::harness::{Home, PATIENCE, text_of, wait_for};

const SERVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/noisy-server.sh");

/// A service `noisy`, and an account `a` that may use it.
pub fn noisy_home() -> Home {
    Home::with(&format!(
        "services: {{noisy: {{kind: stdio, cwd: ., command: [sh, {SERVER:?}]}}}}\n\
         service_accounts: {{a: {{grants: {{noisy: [all]}}}}}}"
    ))
}

#[test]
fn a_servers_faults_are_logged_once_and_without_its_words() {
    let home = noisy_home();
    home.run_with_input(&["secret", "set", "noisy", "API_KEY"], "hunter2-hunter2\n").succeeds();
    let mut session = home.serve("a", &["--log", "trace"]);
    assert_eq!(text_of(&session.call("noisy_echo", json!({}))), "done");
    wait_for("more lists", || fs::read(home.path("lists")).ok().filter(|lists| lists.len() > 3));
    let log = session.process.finish().succeeds().stderr;
    assert_eq!(log.matches("cannot be used").count(), 1, "{log}");
    assert_eq!(log.matches("not MCP").count(), 1, "{log}");
    assert!(!log.contains("hunter2"), "{log}");
}

#[test]
fn a_tunnel_passes_on_a_reply_that_follows_other_text() {
    let home = Home::with("services: {far: {}}\nservice_accounts: {a: {grants: {far: [all]}}}");
    let hub = home.listen(&[]);
    let laptop = Home::empty()
        .env("HOUSEKEY_TOKEN", &home.token("--service=far"))
        .env("API_KEY", "hunter2-hunter2");
    let tunnel = laptop.start(&["tunnel", "--hub", &hub.url, "--", "sh", SERVER]);
    tunnel.stderr_line("Connected");
    wait_for("the tunnel", || (home.json(&["status"])[0]["status"] == "up").then_some(()));
    assert_eq!(text_of(&hub.call("/mcp", &home.token("a"), "far_echo", json!({})).json()), "done");
}

struct KillOnDrop(Child);

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn a_hub_whose_log_is_not_read_goes_on_and_says_how_many_lines_it_dropped() {
    let home = Home::with("services: {}");
    let args = ["serve", "--listen=127.0.0.1:0", "--log=info", "--limit=log-backlog-size=1KiB"];
    let mut hub = KillOnDrop(home.command(&args).stderr(Stdio::piped()).spawn().unwrap());
    let mut log = BufReader::new(hub.0.stderr.take().unwrap()).lines().map(Result::unwrap);
    let listening = log.find(|line| line.contains("Listening on")).unwrap();
    let address = listening.split_once("://").unwrap().1;

    // Each is logged, and together they are more than a pipe holds.
    for _ in 0..1500 {
        let mut stream = TcpStream::connect(address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let request = format!("POST /mcp HTTP/1.0\r\nHost: {address}\r\n\r\n");
        stream.write_all(request.as_bytes()).unwrap();
        stream.read_to_end(&mut Vec::new()).unwrap();
    }
    let notice = std::thread::spawn(move || log.find(|line| line.contains("log lines dropped")));
    wait_for("the count of dropped lines", || notice.is_finished().then_some(()));
    let notice = notice.join().unwrap().unwrap();
    assert!(notice.rsplit(' ').next().unwrap().parse::<u32>().unwrap() > 0, "{notice}");
}
