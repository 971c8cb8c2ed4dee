// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The webhook's notices, at a real Home Assistant and a real ntfy server. Both listen on loopback.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::Command;
use std::thread;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::home_assistant::server::{self, Server};
use super::home_assistant::{eventually, has, lacks};
use crate::process::{CommandExt, command};
use crate::service::{Service, free_address};
use crate::suite::Suite;
use crate::{cargo, repo, tools};

pub(super) const HOME_ASSISTANT: Suite = Suite {
    name: "notices-house",
    about: "A notice triggers an automation of a real Home Assistant",
    install: || server::install().map(drop),
    run: home_assistant,
};

pub(super) const NTFY: Suite = Suite {
    name: "notices-ntfy",
    about: "A notice is published on a real ntfy server",
    install: || ntfy_program().map(drop),
    run: ntfy,
};

const FILE: &str = "
services: {shop: {kind: process, tools: {make: {argv: [echo]}}}}
service_accounts: {claude: {grants: {shop: ['all:approval']}}}
";
const CONSOLE: &str = "https://hub.test";
const DOUBT: &str = "does not show that the notice reached you";

/// The trigger and the templates are those of docs/console.md. A note stands in for the phone.
const AUTOMATION: &str = r#"
webhook:
automation notices:
  - triggers:
      - {trigger: webhook, webhook_id: near, allowed_methods: [POST]}
      - {trigger: webhook, webhook_id: far, allowed_methods: [POST], local_only: false}
    actions:
      - action: input_text.set_value
        entity_id: input_text.test_notice
        data: {value: "{{ trigger.json.title }}|{{ trigger.json.message }}|{{ trigger.json.url }}"}
input_text:
  test_notice: {initial: none, max: 255}
logger: {logs: {homeassistant.components.webhook: info}}
"#;

/// A store in which `claude` must ask.
struct Hub {
    binary: PathBuf,
    folder: PathBuf,
}

fn home_assistant() -> Result<()> {
    let hub = Hub::new(HOME_ASSISTANT.name)?;
    let configuration = repo::read(server::file("configuration.yaml"))? + AUTOMATION;
    let house = Server::launch_with(&hub.folder.join("house"), &configuration)?;
    let notice = || house.state("input_text.test_notice");
    let log = || repo::read(hub.folder.join("house/output.log"));
    let outside = from_outside(house.url().replace("http://", ""))?;

    // Neither of these arrives, and the answer is the same as for one that does.
    for (url, logged) in [
        (format!("{}/api/webhook/mistyped", house.url()), "unregistered webhook mistyped"),
        (format!("{outside}/api/webhook/near"), "remote request for local webhook near"),
    ] {
        hub.set(&url, "json")?;
        // The automation may not have registered its webhooks yet.
        eventually(|| hub.test().and_then(|_| has(&log()?, &[logged])))?;
        has(&hub.test()?, &["answered 200", DOUBT, "`local_only`"])?;
        ensure!(notice()? == "none", "{url} triggered the automation");
    }

    hub.set(&format!("{outside}/api/webhook/far"), "json")?;
    has(&hub.test()?, &["answered 200", DOUBT])?;
    eventually(|| has(&notice()?, &["Housekey|This is a test.", CONSOLE]))?;

    hub.set(&format!("{}/api/webhook/near", house.url()), "json")?;
    let link = hub.ask()?;
    let told = "claude needs your approval|claude asks to call shop_make (risk: write).|";
    eventually(|| has(&notice()?, &[told, &link]))
}

/// Starts a reverse proxy for `house` that gives each request an address from outside the home.
/// Returns its URL.
fn from_outside(house: String) -> Result<String> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let url = format!("http://{}", listener.local_addr()?);
    let relay = move |mut client: TcpStream| -> io::Result<()> {
        let (mut request, mut line) = (BufReader::new(client.try_clone()?), String::new());
        request.read_line(&mut line)?;
        let mut onward = TcpStream::connect(&house)?;
        write!(onward, "{line}X-Forwarded-For: 203.0.113.9\r\n")?;
        let mut answer = onward.try_clone()?;
        thread::spawn(move || io::copy(&mut request, &mut onward));
        thread::spawn(move || io::copy(&mut answer, &mut client));
        Ok(())
    };
    thread::spawn(move || listener.incoming().try_for_each(|client| relay(client?)));
    Ok(url)
}

fn ntfy_program() -> Result<PathBuf> {
    Ok(tools::conda("ntfy", &["ntfy=2.21.0"])?.join("bin/ntfy"))
}

fn ntfy() -> Result<()> {
    let (hub, address, program) = (Hub::new(NTFY.name)?, free_address()?, ntfy_program()?);
    let settings = json!({
        "listen-http": address.to_string(),
        "auth-file": hub.folder.join("users.db"),
        "auth-default-access": "read-only",
    });
    repo::write(hub.folder.join("server.yml"), settings.to_string())?;
    let ntfy = |args: &[&str]| {
        let mut ntfy = command(&program);
        ntfy.args(args).current_dir(&hub.folder).env_clear().env("HOME", &hub.folder);
        ntfy.env("NTFY_CONFIG_FILE", "server.yml").env("NTFY_PASSWORD", "open-sesame");
        ntfy
    };
    let mut server = Service::start(&mut ntfy(&["serve"]), &hub.folder.join("ntfy.log"))?;
    server.wait_for_port(address)?;
    ntfy(&["user", "add", "--role=admin", "owner"]).read()?;
    let added = printed(&mut ntfy(&["token", "add", "owner"]))?;
    let token = added.split_whitespace().find(|word| word.starts_with("tk_"));
    let token = token.with_context(|| format!("no token in: {added}"))?;

    hub.set(&format!("http://{address}/home"), "ntfy")?;
    let refused = hub.test()?;
    has(&refused, &["answered 403"])?;
    lacks(&refused, &[DOUBT])?;
    hub.set(&format!("http://owner:open-sesame@{address}/home"), "ntfy")?;
    has(&hub.test()?, &["answered 200", DOUBT, "nobody subscribes"])?;
    hub.set(&format!("http://:{token}@{address}/home"), "ntfy")?;
    let link = hub.ask()?;

    let polled = ntfy(&["subscribe", "--poll", &format!("http://{address}/home")]).read()?;
    let messages = polled.lines().map(str::parse).collect::<Result<Vec<Value>, _>>()?;
    let [test, approval] = &messages[..] else { anyhow::bail!("not two messages:\n{polled}") };
    has(&test.to_string(), &["This is a test.", CONSOLE])?;
    let expected = [
        ("title", json!("Housekey: claude needs your approval")),
        ("message", json!("claude asks to call shop_make (risk: write).")),
        ("click", json!(link)),
        ("tags", json!(["key"])),
    ];
    for (key, value) in expected {
        ensure!(approval.get(key) == Some(&value), "`{key}` is not {value} in {approval}");
    }
    Ok(())
}

impl Hub {
    fn new(suite: &str) -> Result<Self> {
        let hub = Self { binary: cargo::binary("housekey")?, folder: repo::scratch(suite)? };
        repo::write(hub.folder.join("housekey.yaml"), FILE)?;
        hub.housekey(&["apply", "--yes"]).read()?;
        Ok(hub)
    }

    fn housekey(&self, args: &[&str]) -> Command {
        let mut housekey = command(&self.binary);
        housekey.args(args).current_dir(&self.folder).env("HOUSEKEY_DATA_DIR", "data");
        housekey
    }

    fn set(&self, url: &str, format: &str) -> Result<()> {
        let args = ["webhook", "set", url, "--format", format, "--console", CONSOLE];
        self.housekey(&args).read().map(drop)
    }

    fn test(&self) -> Result<String> {
        printed(&mut self.housekey(&["webhook", "test"]))
    }

    /// Makes a call that must wait, and returns the link to its approval.
    fn ask(&self) -> Result<String> {
        let call = ["--json", "--approval-wait=0", "call", "--as=claude", "shop_make"];
        let result: Value = serde_json::from_slice(&self.housekey(&call).output()?.stdout)?;
        let id = result.pointer("/_meta/housekey~1approval/id").and_then(Value::as_str);
        Ok(format!("{CONSOLE}/approvals/{}", id.context("the call opened no approval")?))
    }
}

/// Both outputs, whatever the exit status.
fn printed(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    Ok(String::from_utf8([output.stdout, output.stderr].concat())?)
}
