// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Tunnels: `housekey tunnel` around a real server, and a client of the bare protocol.

mod links;
mod protocol;
mod roles;
mod wire;

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::harness::{BINARY, Home, Process, Server, column, wait_for};

const FILE: &str = r#"
services:
  laptop: {}
service_accounts:
  trusted: {grants: {laptop: [all]}}
  gated: {grants: {laptop: ["all:approval"]}}
  reader: {grants: {laptop: [reader, later]}}
"#;

/// A listening hub with one tunnel service, and the machine that the service is on.
struct Rig {
    home: Home,
    hub: Server,
    token: String,
    laptop: Home,
}

impl Rig {
    fn new(flags: &[&str]) -> Self {
        let home = Home::with(FILE);
        let token = home.token("--service=laptop");
        let laptop = Home::empty().env("HOUSEKEY_TOKEN", &token);
        Self { hub: home.listen(flags), home, token, laptop }
    }

    /// Offers `wild-server`, and waits until the hub serves it.
    fn connect(&self, flags: &[&str]) -> Process {
        self.connect_to(&self.hub.url, flags)
    }

    fn connect_to(&self, url: &str, flags: &[&str]) -> Process {
        let server = Path::new(BINARY).with_file_name("examples").join("wild-server");
        assert!(server.exists(), "run `cargo build -p housekey --example wild-server` first");
        let command = ["--", server.to_str().unwrap(), "wild.log"];
        let tunnel = self.laptop.start(&[&["tunnel", "--hub", url], flags, &command].concat());
        self.await_connection(&tunnel);
        tunnel
    }

    #[track_caller]
    fn await_connection(&self, tunnel: &Process) {
        tunnel.stderr_line("Connected");
        self.await_status("up");
    }

    /// What another process on the store says.
    fn status(&self) -> Value {
        self.home.json(&["status"])[0].clone()
    }

    #[track_caller]
    fn await_status(&self, wanted: &str) -> Value {
        wait_for(wanted, || Some(self.status()).filter(|status| status["status"] == wanted))
    }

    fn call(&self, account: &str, tool: &str) -> Value {
        self.hub.call("/mcp", &self.home.token(account), tool, json!({})).json()
    }

    fn tools(&self, account: &str) -> Vec<String> {
        let reply = self.hub.request("/mcp", &self.home.token(account), "tools/list", json!({}));
        let reply = reply.json();
        let names = column(reply["result"]["tools"].as_array().unwrap(), "name");
        names.into_iter().map(String::from).collect()
    }

    fn revoke(&self) {
        let tokens = self.home.json(&["token", "list"]);
        let token = tokens.as_array().unwrap().iter().find(|token| token["service"] == "laptop");
        self.home.run(&["token", "revoke", token.unwrap()["id"].as_str().unwrap()]).succeeds();
    }

    fn set_laptop(&self, settings: &str) {
        self.home.apply(&FILE.replace("laptop: {}", &format!("laptop: {{{settings}}}")));
    }

    /// How many messages with this method the server has read, in all its runs.
    fn received(&self, method: &str) -> usize {
        let log = fs::read_to_string(self.laptop.path("wild.log")).unwrap_or_default();
        let messages = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        messages.filter(|message| message["method"] == method).count()
    }
}
