// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The hub reaches the official TypeScript SDK's example servers: behind OAuth, and over HTTP+SSE.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::process::{CommandExt, command};
use crate::service::{self, Service};
use crate::suite::Suite;
use crate::tools::{self, NODE};
use crate::{cargo, repo};

pub(super) const SUITE: Suite = Suite {
    name: "remote",
    about: "`housekey login` and calls, against the TypeScript SDK's OAuth and HTTP+SSE servers",
    install: || examples().map(drop),
    run,
};

fn examples() -> Result<PathBuf> {
    NODE.path()?;
    let packages = tools::npm("typescript-sdk", tools::TYPESCRIPT_SDK)?;
    Ok(packages.join("node_modules/@modelcontextprotocol/sdk/dist/esm/examples/server"))
}

fn run() -> Result<()> {
    let folder = repo::scratch("remote")?;
    let [guarded, issuer, old] = [(); 3].map(|()| service::free_address());
    let (guarded, issuer, old) = (guarded?, issuer?, old?);

    let mut server = example("simpleStreamableHttp.js")?;
    server.args(["--oauth", "--oauth-strict"]);
    server.env("MCP_PORT", guarded.port().to_string());
    server.env("MCP_AUTH_PORT", issuer.port().to_string());
    let mut guarded_server = Service::start(&mut server, &folder.join("oauth.log"))?;
    let mut server = example("simpleSseServer.js")?;
    server.env("LOOPBACK_PORT", old.port().to_string());
    let mut old_server = Service::start(&mut server, &folder.join("sse.log"))?;
    guarded_server.wait_for_port(guarded)?;
    guarded_server.wait_for_port(issuer)?;
    old_server.wait_for_port(old)?;

    let port = guarded.port();
    let config = format!(
        "services:
  guarded: {{kind: proxy, endpoint: 'http://localhost:{port}/mcp', auth: oauth}}
  old: {{kind: proxy, endpoint: 'http://{old}/mcp'}}
service_accounts:
  agent: {{grants: {{guarded: [all], old: [all]}}}}
"
    );
    repo::write(folder.join("housekey.yaml"), config)?;
    let program = cargo::binary("housekey")?;
    let housekey = |args: &[&str]| {
        let mut command = command(&program);
        command.args(["--data-dir", "data"]).args(args).current_dir(&folder);
        command
    };
    housekey(&["apply", "--yes"]).read()?;
    log_in(&mut housekey(&["login", "guarded", "--no-browser"]), &folder)?;

    for (tool, arguments, expected) in [
        ("guarded_greet", r#"{"name": "Ada"}"#, "Hello, Ada!"),
        ("old_start-notification-stream", r#"{"interval": 1, "count": 2}"#, "Completed sending 2"),
    ] {
        let printed = housekey(&["call", "--as", "agent", tool, arguments]).read()?;
        ensure!(printed.contains(expected), "`{tool}` gave {printed}");
        println!("{tool}: ok");
    }
    Ok(())
}

fn example(file: &str) -> Result<Command> {
    let mut node = NODE.command()?;
    node.args(["--import", "./xtask/src/conformance/loopback.mjs"]).arg(examples()?.join(file));
    Ok(node)
}

/// Node plays the browser. The example's authorization server redirects at once.
fn log_in(login: &mut Command, folder: &Path) -> Result<()> {
    let mut login = Service::start(login, &folder.join("login.log"))?;
    let page = login.wait_for("printing the page's address", |log| {
        let mut whole_lines = log.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        Some(whole_lines.find(|line| line.contains("/authorize?"))?.trim().to_owned())
    })?;
    NODE.command()?.args(["--eval", "fetch(process.argv[1])", &page]).read()?;
    login.wait_for("logging in", |log| log.contains("Logged in").then_some(()))
}
