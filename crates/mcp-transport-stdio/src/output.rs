// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Gathers outgoing messages, so that many leave in one write.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use mcp_core::{Outbox, Reply};
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::Notify;

use crate::KEPT_CAPACITY;

/// What waits to be written. Only the connection's own task touches it.
pub(crate) struct Output {
    bytes: Vec<u8>,
    written: usize,
    needs_flush: bool,
    pub(crate) notices: Arc<Notices>,
}

/// Notifications and questions from any task, on their way to the [`Output`].
pub(crate) struct Notices {
    lines: Mutex<Vec<u8>>,
    limit: usize,
    pub(crate) arrived: Notify,
}

impl Output {
    pub(crate) fn new(limit: usize) -> Self {
        let notices = Arc::new(Notices { lines: Mutex::default(), limit, arrived: Notify::new() });
        Self { bytes: Vec::new(), written: 0, needs_flush: false, notices }
    }

    pub(crate) fn backlog(&self) -> usize {
        self.bytes.len() - self.written
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.backlog() == 0 && !self.needs_flush
    }

    pub(crate) fn take_notices(&mut self) {
        let lines = std::mem::take(&mut *self.notices.lines());
        self.bytes.extend(lines);
    }

    pub(crate) fn push(&mut self, reply: Reply) {
        // A request's progress must come before its reply.
        self.take_notices();
        if self.bytes.is_empty() && reply.json().len() > 64 << 10 {
            self.bytes = reply.into_json();
        } else {
            self.bytes.extend_from_slice(reply.json());
        }
        self.bytes.push(b'\n');
    }

    /// Writes once, and flushes if that was all. Nothing is lost if the future is dropped.
    pub(crate) async fn write(&mut self, writer: &mut (impl AsyncWrite + Unpin)) -> io::Result<()> {
        if let Some(rest @ [_, ..]) = self.bytes.get(self.written..) {
            match writer.write(rest).await? {
                0 => return Err(io::ErrorKind::WriteZero.into()),
                count => self.written += count,
            }
            self.needs_flush = true;
        }
        if self.backlog() == 0 {
            self.bytes.clear();
            self.bytes.shrink_to(KEPT_CAPACITY);
            self.written = 0;
            writer.flush().await?;
            self.needs_flush = false;
        } else if self.written > self.backlog().max(KEPT_CAPACITY) {
            // A client that never quite catches up must not make the buffer grow for ever.
            self.bytes.drain(..std::mem::take(&mut self.written));
        }
        Ok(())
    }
}

impl Notices {
    fn lines(&self) -> MutexGuard<'_, Vec<u8>> {
        self.lines.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Outbox for Notices {
    fn send(&self, json: Vec<u8>) -> bool {
        let mut lines = self.lines();
        if lines.len() >= self.limit {
            return false;
        }
        lines.extend(json);
        lines.push(b'\n');
        self.arrived.notify_one();
        true
    }
}
