// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A load driver for stdio MCP servers, on Linux. It checks every reply and prints one JSON line.

mod client;
mod work;

use std::fs::{self, File};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Command;
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{env, io, thread};

use anyhow::{Context, Result};
use serde::Serialize;

use crate::client::Client;
use crate::work::Work;

const TIME_LIMIT: Duration = Duration::from_secs(120);

#[derive(Serialize)]
struct Figures {
    calls_per_s: f64,
    p50_us: f64,
    p99_us: f64,
    reply_bytes: usize,
    /// From starting the process to reading its first reply.
    startup_ms: f64,
    /// After each round.
    resident_kib: Vec<u64>,
    peak_kib: u64,
}

fn main() -> Result<()> {
    let work = Work::parse(env::args().skip(1))?;
    let (its_input, to_server) = channel(work.sockets)?;
    let (from_server, its_output) = channel(work.sockets)?;
    let (program, args) = work.server.split_first().context("no server")?;
    let spawned = Instant::now();
    let server = Command::new(program).args(args).stdin(its_input).stdout(its_output).spawn();
    let mut server = server.with_context(|| format!("cannot start `{program}`"))?;
    let pid = server.id();

    // Ends the server when the run is over, or at the time limit, which frees a blocked client.
    let (running, finished) = mpsc::channel::<()>();
    let watchdog = thread::spawn(move || {
        let _ = finished.recv_timeout(TIME_LIMIT);
        let _ = server.kill().and_then(|()| server.wait());
    });
    let client = Client::new(&work, File::from(to_server), File::from(from_server));
    let figures = measure(&work, client, pid, spawned);
    drop(running);
    let _ = watchdog.join();
    println!("{}", serde_json::to_string(&figures?)?);
    Ok(())
}

fn measure(work: &Work, mut client: Client, pid: u32, spawned: Instant) -> Result<Figures> {
    client.greet()?;
    let startup = spawned.elapsed();
    let first_timed = 1 + work.calls.div_ceil(5);
    client.round(1..first_timed)?;

    let (mut elapsed, mut latencies, mut resident_kib) = (Duration::ZERO, Vec::new(), Vec::new());
    for first in (first_timed..).step_by(work.calls).take(work.rounds) {
        let round = client.round(first..first + work.calls)?;
        elapsed += round.elapsed;
        latencies.extend(round.latencies);
        resident_kib.push(status_kib(pid, "VmRSS:")?);
    }
    latencies.sort_unstable();
    let percentile = |p: usize| latencies[(latencies.len() - 1) * p / 100].as_secs_f64() * 1e6;
    Ok(Figures {
        calls_per_s: latencies.len() as f64 / elapsed.as_secs_f64(),
        p50_us: percentile(50),
        p99_us: percentile(99),
        reply_bytes: client.reply_bytes,
        startup_ms: startup.as_secs_f64() * 1e3,
        resident_kib,
        peak_kib: status_kib(pid, "VmHWM:")?,
    })
}

fn status_kib(pid: u32, field: &str) -> Result<u64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
    let mut words = status.split_whitespace().skip_while(|word| *word != field);
    Ok(words.nth(1).context("the server has exited")?.parse()?)
}

/// The reading and the writing end of a new channel.
fn channel(sockets: bool) -> io::Result<(OwnedFd, OwnedFd)> {
    if sockets {
        UnixStream::pair().map(|(reader, writer)| (reader.into(), writer.into()))
    } else {
        io::pipe().map(|(reader, writer)| (reader.into(), writer.into()))
    }
}
