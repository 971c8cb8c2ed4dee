// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The timed loop.
//!
//! While the clock runs it only writes prepared requests and notes when each line comes back. It
//! parses and checks the replies afterwards, so that its own JSON work is not what is measured.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::mem;
use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::work::Work;

const PIPE_BYTES: usize = 64 << 10;

/// How a notification starts. A hub sends one when it first learns an upstream's tools.
const NOTIFICATION: &[u8] = br#"{"jsonrpc":"2.0","method":"notifications/"#;

pub struct Client<'a> {
    work: &'a Work,
    to_server: File,
    from_server: BufReader<File>,
    /// The size of a reply in the last round.
    pub reply_bytes: usize,
}

pub struct Round {
    pub elapsed: Duration,
    pub latencies: Vec<Duration>,
}

impl<'a> Client<'a> {
    pub fn new(work: &'a Work, to_server: File, from_server: File) -> Self {
        let from_server = BufReader::with_capacity(PIPE_BYTES, from_server);
        Self { work, to_server, from_server, reply_bytes: 0 }
    }

    pub fn greet(&mut self) -> Result<()> {
        self.to_server.write_all(self.work.greeting().as_bytes())?;
        let mut line = String::new();
        self.from_server.read_line(&mut line)?;
        let agreed = line.contains(self.work.revision()) && line.contains(r#""result":"#);
        ensure!(agreed, "the server did not accept the greeting: {line:.300}");
        if !self.work.stateless {
            let ready = b"{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n";
            self.to_server.write_all(ready)?;
        }
        Ok(())
    }

    /// Sends one request for each id, a window at a time, and checks the replies.
    pub fn round(&mut self, ids: Range<usize>) -> Result<Round> {
        let (window, count) = (self.work.window, ids.len());
        let (mut requests, mut offsets) = (Vec::new(), vec![0]);
        for id in ids.clone() {
            requests.extend_from_slice(self.work.request(id).as_bytes());
            offsets.push(requests.len());
        }
        // Otherwise the driver and the server could both be stuck writing.
        let fits = window == 1 || window * (requests.len() / count) <= PIPE_BYTES / 2;
        ensure!(fits, "a window of requests may hold 32 KiB: lower --window or --bytes");

        // Filled now, to keep page faults out of the timed part.
        let mut replies = vec![1; count * (self.reply_bytes + 16)];
        replies.clear();
        let (mut sent, mut received) = (Vec::with_capacity(count), Vec::with_capacity(count));

        let started = Instant::now();
        while received.len() < count {
            let limit = count.min(received.len() + window);
            if sent.len() < limit && self.from_server.buffer().is_empty() {
                let batch = &requests[offsets[sent.len()]..offsets[limit]];
                sent.resize(limit, Instant::now());
                self.to_server.write_all(batch)?;
            }
            let read = self.from_server.read_until(b'\n', &mut replies)?;
            ensure!(read > 0, "the server stopped after {} replies", received.len());
            let line_at = replies.len() - read;
            if replies[line_at..].starts_with(NOTIFICATION) {
                replies.truncate(line_at);
            } else {
                received.push(Instant::now());
            }
        }
        let elapsed = started.elapsed();
        self.reply_bytes = replies.len() / count;

        let (mut answered, mut latencies) = (vec![false; count], Vec::with_capacity(count));
        for (line, arrived) in str::from_utf8(&replies)?.lines().zip(received) {
            let reply: Value = serde_json::from_str(line)?;
            let id = reply["id"].as_u64().and_then(|id| usize::try_from(id).ok());
            let id = id.filter(|id| ids.contains(id) && self.work.accepts(*id, &reply["result"]));
            let index = id.with_context(|| format!("wrong reply: {line:.300}"))? - ids.start;
            ensure!(!mem::replace(&mut answered[index], true), "second reply: {line:.300}");
            latencies.push(arrived - sent[index]);
        }
        Ok(Round { elapsed, latencies })
    }
}
