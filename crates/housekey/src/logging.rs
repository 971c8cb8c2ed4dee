// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The log on stderr. A thread of its own writes it, so a reader that stalls holds up nothing.

use std::io::{self, Write};
use std::mem::take;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use anstream::ColorChoice;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

const LAST_WAIT: Duration = Duration::from_secs(1);

static BACKLOG: Mutex<Backlog> =
    Mutex::new(Backlog { lines: Vec::new(), dropped: 0, has_writer: false, is_writing: false });
static CHANGED: Condvar = Condvar::new();

/// What waits for the writing thread.
struct Backlog {
    lines: Vec<u8>,
    dropped: u64,
    has_writer: bool,
    is_writing: bool,
}

/// Adds lines to the backlog, and counts those that do not fit.
struct Log {
    backlog_bytes: usize,
}

pub(crate) fn start(level: LevelFilter, backlog_bytes: usize) {
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(move || Log { backlog_bytes })
        .with_ansi(anstream::AutoStream::choice(&std::io::stderr()) != ColorChoice::Never)
        .with_target(false)
        .log_internal_errors(false);
    tracing_subscriber::registry().with(lines).with(log_filter(level)).init();
}

/// Gives the lines that are left a moment to be written, before the process ends.
pub(crate) fn finish() {
    let is_busy = |backlog: &mut Backlog| backlog.is_writing || backlog.has_news();
    drop(CHANGED.wait_timeout_while(backlog(), LAST_WAIT, is_busy));
}

impl Write for Log {
    /// Takes one whole line.
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let mut backlog = backlog();
        if !backlog.has_writer {
            thread::Builder::new().spawn(write_backlog)?;
            backlog.has_writer = true;
        }
        if backlog.lines.len() + line.len() > self.backlog_bytes {
            backlog.dropped += 1;
        } else {
            backlog.lines.extend_from_slice(line);
        }
        CHANGED.notify_all();
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Backlog {
    fn has_news(&self) -> bool {
        !self.lines.is_empty() || self.dropped > 0
    }
}

fn backlog() -> MutexGuard<'static, Backlog> {
    BACKLOG.lock().unwrap_or_else(PoisonError::into_inner)
}

fn write_backlog() {
    while let Ok(mut waiting) = CHANGED.wait_while(backlog(), |backlog| !backlog.has_news()) {
        let (mut lines, dropped) = (take(&mut waiting.lines), take(&mut waiting.dropped));
        waiting.is_writing = true;
        drop(waiting);
        if dropped > 0 {
            let _ = writeln!(lines, "log lines dropped because stderr was not read: {dropped}");
        }
        let _ = io::stderr().write_all(&lines);
        backlog().is_writing = false;
        CHANGED.notify_all();
    }
}

/// Only Housekey's own crates log at `level`. At their finer levels, HTTP and WebSocket libraries
/// log headers and whole messages.
fn log_filter(level: LevelFilter) -> Targets {
    // Each stands for every crate whose name starts with it.
    let ours = [
        "authority",
        "client_config",
        "command_prefix",
        "console",
        "house_",
        "housekey",
        "hub",
        "mcp_",
        "planner",
        "process_tree",
        "sandbox",
        "tls_config",
        "tunnel",
        "wording",
    ];
    let filter = Targets::new().with_default(level.min(LevelFilter::WARN));
    filter.with_targets(ours.map(|target| (target, level)))
}

#[cfg(test)]
mod tests {
    use tracing::Level;

    use super::*;

    #[test]
    fn the_log_level_applies_to_every_crate_of_the_workspace_and_to_no_other() {
        let filter = log_filter(LevelFilter::TRACE);
        for folder in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/..")).unwrap() {
            let name = folder.unwrap().file_name().into_string().unwrap().replace('-', "_");
            assert!(filter.would_enable(&format!("{name}::module"), &Level::TRACE), "{name}");
        }
        for name in ["hyper", "hyper_util", "rustls", "tungstenite"] {
            assert!(!filter.would_enable(name, &Level::INFO), "{name}");
        }
    }
}
