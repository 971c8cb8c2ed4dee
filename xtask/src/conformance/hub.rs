// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The server scenarios once more, through the hub at `/mcp/SLUG`, with the fixture as its upstream.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::thread;

use anyhow::Result;
use serde_json::json;

use super::server::{self, Tasks};
use crate::bench::listening_hub::ListeningHub;
use crate::suite::Suite;
use crate::{cargo, repo};

pub(super) const SUITE: Suite = Suite {
    name: "hub",
    about: "The server scenarios, through the hub as a proxy",
    install: super::install,
    run,
};

fn run() -> Result<()> {
    let scratch = repo::scratch("conformance-hub")?;
    let (_fixture, endpoint) = server::start_fixture(&scratch)?;
    let capabilities = ["tools", "prompts", "resources", "completions"];
    let config = json!({
        "services": {"fixture": {"kind": "proxy", "endpoint": endpoint, "capabilities": capabilities}},
        "service_accounts": {"suite": {"grants": {"fixture": ["all"]}}},
    });
    let hub = ListeningHub::start(&cargo::binary("housekey")?, &scratch, &config)?;
    let relay = relay_with_token(hub.address, hub.token("suite")?)?;
    server::check_all(&format!("http://{relay}/mcp/fixture"), &scratch, Tasks::Absent)
}

/// The suite cannot send a token, so it talks to a relay that adds one and changes nothing else.
fn relay_with_token(hub: SocketAddr, token: String) -> Result<SocketAddr> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let address = listener.local_addr()?;
    thread::spawn(move || {
        for suite in listener.incoming().flatten() {
            let token = token.clone();
            thread::spawn(move || relay(&suite, &TcpStream::connect(hub)?, &token));
        }
    });
    Ok(address)
}

fn relay(mut suite: &TcpStream, mut hub: &TcpStream, token: &str) -> io::Result<()> {
    // No JSON body holds a raw line break, and a client writes its request line in one piece.
    const LINE_END: &[u8] = b" HTTP/1.1\r\n";
    suite.set_nodelay(true)?;
    hub.set_nodelay(true)?;
    let (mut replies, mut to_suite) = (hub.try_clone()?, suite.try_clone()?);
    thread::spawn(move || {
        let _ = io::copy(&mut replies, &mut to_suite);
        to_suite.shutdown(Shutdown::Both)
    });
    let mut buffer = vec![0; 64 << 10];
    while let Ok(count @ 1..) = suite.read(&mut buffer) {
        for line in buffer.get(..count).unwrap_or_default().split_inclusive(|&byte| byte == b'\n') {
            hub.write_all(line)?;
            if line.ends_with(LINE_END) {
                write!(hub, "Authorization: Bearer {token}\r\n")?;
            }
        }
    }
    hub.shutdown(Shutdown::Both)
}
