// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A load driver for MCP servers on Streamable HTTP. It checks every reply and prints one JSON line.
//!
//! One thread keeps one call in flight on each connection and visits them in turn, so that the
//! driver takes little of the machine. Requests are made before the clock starts, and replies are
//! parsed after it stops.

mod connection;

use std::env;
use std::net::SocketAddr;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;

use crate::connection::{Connection, reply_in};

const USAGE: &str = "usage: http-load ADDRESS PATH --token TOKEN... --tool NAME... [--calls N] \
                     [--connections N] [--stateless N]";

struct Work {
    address: SocketAddr,
    path: String,
    /// Connections take these in turn.
    tokens: Vec<String>,
    /// Calls take these in turn. Each takes `{text}` and returns it as one text block.
    tools: Vec<String>,
    calls: usize,
    connections: usize,
    /// How many of the connections speak 2026-07-28.
    stateless: usize,
}

fn main() -> Result<()> {
    let work = parse(env::args().skip(1))?;
    let open = |at: usize| {
        let token = &work.tokens[at % work.tokens.len()];
        Connection::open(work.address, &work.path, token, at < work.stateless)
    };
    let mut connections: Vec<_> = (0..work.connections).map(open).collect::<Result<_>>()?;
    let text = |id: usize| format!("{id:064}");
    let request = |id: usize| {
        let tool = &work.tools[(id + id / work.connections) % work.tools.len()];
        connections[id % work.connections].call(id, tool, json!({"text": text(id)}))
    };
    let requests: Vec<_> = (0..work.calls).map(request).collect();

    let (mut sent, mut bodies, mut latencies) = (Vec::<Instant>::new(), Vec::new(), Vec::new());
    let started = Instant::now();
    for turn in 0..work.calls + work.connections {
        let connection = &mut connections[turn % work.connections];
        if let Some(id) = turn.checked_sub(work.connections) {
            bodies.push(connection.receive()?);
            latencies.push(sent[id].elapsed());
        }
        if let Some(request) = requests.get(turn) {
            sent.push(Instant::now());
            connection.send(request)?;
        }
    }
    let elapsed = started.elapsed();
    connections.into_iter().try_for_each(Connection::close)?;

    let mut failed = 0;
    for (id, body) in bodies.iter().enumerate() {
        let reply = reply_in(body)?;
        let is_failure = reply["result"]["isError"] == true;
        let is_echo = reply["result"]["content"] == json!([{"type": "text", "text": text(id)}]);
        ensure!(reply["id"] == id && (is_echo || is_failure), "wrong reply to {id}: {reply}");
        failed += usize::from(is_failure);
    }
    latencies.sort_unstable();
    let percentile = |p: usize| latencies[(latencies.len() - 1) * p / 100].as_secs_f64() * 1e6;
    let figures = json!({
        "calls_per_s": work.calls as f64 / elapsed.as_secs_f64(),
        "p50_us": percentile(50),
        "p99_us": percentile(99),
        "failed": failed,
    });
    println!("{figures}");
    Ok(())
}

fn parse(mut args: impl Iterator<Item = String>) -> Result<Work> {
    let mut work = Work {
        address: args.next().context(USAGE)?.parse()?,
        path: args.next().context(USAGE)?,
        tokens: Vec::new(),
        tools: Vec::new(),
        calls: 10_000,
        connections: 1,
        stateless: 0,
    };
    while let Some(flag) = args.next() {
        let value = args.next().context(USAGE)?;
        match flag.as_str() {
            "--token" => work.tokens.push(value),
            "--tool" => work.tools.push(value),
            "--calls" => work.calls = value.parse()?,
            "--connections" => work.connections = value.parse()?,
            "--stateless" => work.stateless = value.parse()?,
            _ => bail!(USAGE),
        }
    }
    let counts = [work.tokens.len(), work.tools.len(), work.calls, work.connections];
    ensure!(!counts.contains(&0), USAGE);
    Ok(work)
}
