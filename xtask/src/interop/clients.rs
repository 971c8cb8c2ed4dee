// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The official clients list and call through `housekey serve`, in both protocol eras.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::bench::listening_hub::{ListeningHub, in_folder};
use crate::cargo::{self, HARNESS, cargo_in};
use crate::process::{CommandExt, command};
use crate::repo;
use crate::suite::Suite;
use crate::tools::{self, NODE};

pub(super) const TYPESCRIPT: Suite = Suite {
    name: "typescript",
    about: "The official TypeScript clients list and call through `housekey serve`",
    install: || typescript_sdk().map(drop),
    run: typescript,
};

pub(super) const RMCP: Suite = Suite {
    name: "rmcp",
    about: "The official Rust client lists and calls through `housekey serve`",
    install: || cargo_in(HARNESS).args(["fetch", "--locked"]).read().map(drop),
    run: rmcp,
};

pub(super) const TYPESCRIPT_CLIENT: &str = "xtask/src/interop/client.ts";

const CONFIG: &str = r#"
services:
  box:
    kind: process
    tools:
      say:
        description: Repeat a text
        argv: [echo, "{text}"]
        params: {text: {type: string}}
        read_only: true
      fail: {description: End with an error, argv: [ls, no-such-file], read_only: true}
      mark: {description: Make a file, argv: [touch, marked]}
      hidden: {description: Make another file, argv: [touch, leaked]}
    roles:
      reader: [say, fail]
      writer: [mark]
service_accounts:
  agent:
    grants:
      box: [reader, "writer:approval"]
"#;

/// It must arrive as one word, and come back unchanged.
const TEXT: &str = "héllo \"$HOME\"; 😀";

pub(super) fn typescript_sdk() -> Result<PathBuf> {
    NODE.path()?;
    tools::npm("typescript-sdk", tools::TYPESCRIPT_SDK)
}

/// `copy` holds the client's source, beside the SDK.
pub(super) fn typescript_client(copy: &Path) -> Result<Command> {
    let mut node = NODE.command()?;
    node.args(["--experimental-strip-types", "--no-warnings"]).arg(copy.join(TYPESCRIPT_CLIENT));
    Ok(node)
}

fn typescript() -> Result<()> {
    let copy = tools::beside_packages(&typescript_sdk()?, &[TYPESCRIPT_CLIENT])?;
    let housekey = cargo::binary("housekey")?;
    for (sdk, stateless) in [(1, false), (2, false), (2, true)] {
        for over in ["stdio", "HTTP"] {
            let house = House::new(&housekey, "typescript")?;
            let listen = || ListeningHub::serve(&housekey, &house.folder, &["--approval-wait=0"]);
            let hub = (over == "HTTP").then(listen).transpose()?;
            let url = hub.as_ref().map(|hub| format!("http://{}/mcp", hub.address));
            let token = hub.as_ref().map(|hub| hub.token("agent")).transpose()?;
            let script = json!({"sdk": sdk, "stateless": stateless, "url": url, "token": token});
            let node = typescript_client(copy.path())?;
            house.visit(&format!("version {sdk} over {over}"), node, script)?;
        }
    }
    Ok(())
}

fn rmcp() -> Result<()> {
    let housekey = cargo::binary("housekey")?;
    let build = ["build", "--locked", "--package", "rmcp-client"];
    let client = cargo::build(cargo_in(HARNESS).args(build), "rmcp-client")?;
    for stateless in [false, true] {
        let house = House::new(&housekey, "rmcp")?;
        house.visit("rmcp over stdio", command(&client), json!({"stateless": stateless}))?;
    }
    Ok(())
}

/// A fresh store with [`CONFIG`] applied.
struct House<'a> {
    housekey: &'a Path,
    folder: PathBuf,
}

/// What a client prints.
#[derive(Debug, Deserialize)]
struct Seen {
    revision: String,
    tools: Value,
    replies: Value,
}

impl<'a> House<'a> {
    fn new(housekey: &'a Path, name: &str) -> Result<Self> {
        let house = Self { housekey, folder: repo::scratch(name)? };
        repo::write(house.folder.join("housekey.yaml"), CONFIG)?;
        house.command(&["apply", "--yes"]).read()?;
        Ok(house)
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = in_folder(self.housekey, &self.folder);
        command.args(args);
        command
    }

    /// Completes `script` with the server and the calls, runs `client` on it, and judges both sides.
    fn visit(&self, label: &str, mut client: Command, mut script: Value) -> Result<()> {
        let stateless = script.get("stateless") == Some(&json!(true));
        let revision = if stateless { "2026-07-28" } else { "2025-11-25" };
        let call = |name, arguments| json!({"name": name, "arguments": arguments});
        let calls = [
            call("box_say", json!({"text": TEXT})),
            call("box_say", json!({"text": 5})),
            call("box_fail", json!({})),
            call("box_mark", json!({})),
            call("box_hidden", json!({})),
        ];
        let args = ["--data-dir", "data", "serve", "--as", "agent", "--approval-wait", "0"];
        script.as_object_mut().context("a script is an object")?.extend([
            ("command".to_owned(), json!(self.housekey)),
            ("args".to_owned(), json!(args)),
            ("calls".to_owned(), json!(calls)),
        ]);

        let printed = client.arg(script.to_string()).current_dir(&self.folder).read()?;
        let seen: Seen = serde_json::from_str(&printed)?;
        self.judge(&seen, revision).with_context(|| format!("{label} saw {printed}"))?;
        println!("{label}, {revision}: ok");
        Ok(())
    }

    fn judge(&self, seen: &Seen, revision: &str) -> Result<()> {
        ensure!(seen.revision == revision, "the revision is not {revision}");
        let tools = seen.tools.as_array().into_iter().flatten();
        let mut names: Vec<_> = tools.filter_map(|tool| tool.get("name")?.as_str()).collect();
        names.sort_unstable();
        ensure!(names == ["box_fail", "box_mark", "box_say"], "the list is not what was granted");

        let at = |pointer: &str| seen.replies.pointer(pointer).unwrap_or(&Value::Null);
        let text = |n: u8| at(&format!("/{n}/content/0/text")).as_str().unwrap_or_default();
        let failed = |n: u8| at(&format!("/{n}/isError")) == true;
        ensure!(!failed(0) && text(0).trim_end() == TEXT, "the text did not come back");
        ensure!(failed(1) && text(1).contains("text"), "the bad argument was not named");
        ensure!(failed(2) && text(2).contains("no-such-file"), "the command's error was lost");
        ensure!(failed(3) && at("/3/_meta/housekey~1approval").is_object(), "nobody was asked");
        ensure!(at("/4/code") == -32602, "the ungranted tool did not answer as an unknown one");

        for file in ["marked", "leaked"] {
            ensure!(!self.folder.join(file).exists(), "the command that makes `{file}` ran");
        }
        // Records of read-only and refused calls are written behind the reply.
        let deadline = Instant::now() + Duration::from_secs(30);
        while let Some(tool) = self.first_unaudited(&["say", "fail", "mark", "hidden"])? {
            ensure!(Instant::now() < deadline, "`{tool}` was not audited");
        }
        Ok(())
    }

    fn first_unaudited<'t>(&self, tools: &[&'t str]) -> Result<Option<&'t str>> {
        let audit = self.command(&["audit", "--json"]).read()?;
        let records = audit.lines().map(serde_json::from_str).collect::<Result<Vec<Value>, _>>()?;
        let named = || records.iter().filter_map(|record| record.get("tool")?.as_str());
        Ok(tools.iter().copied().find(|tool| !named().any(|name| name.ends_with(tool))))
    }
}
