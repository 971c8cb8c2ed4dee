// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! One message a line, in both directions.

use std::sync::Arc;

use mcp_core::internal::{Line, Lines};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use super::Tail;
use crate::incoming::IdScanner;
use crate::router::Router;

/// What a pipe holds by default on Linux.
const BUFFER_BYTES: usize = 64 << 10;

/// Delivers lines until the stream ends. Those that are not MCP go to `noise`.
pub(crate) async fn read_lines(
    router: Arc<Router>,
    mut reader: impl AsyncRead + Unpin,
    noise: Option<Arc<Tail>>,
) {
    let deliver = |line: &[u8]| {
        if router.receive(line, None) {
            return;
        }
        tracing::debug!(
            "skipped a line that is not MCP: {:?}",
            format!("{:.200}", router.secrets.hide(&String::from_utf8_lossy(line)))
        );
        if let Some(tail) = &noise {
            tail.push(line);
            tail.push(b"\n");
        }
    };
    let mut lines = Lines::new(router.options.limits.message_bytes);
    let mut oversized = IdScanner::default();
    while !lines.is_exhausted() {
        // A stream that breaks has ended.
        let count = reader.read(lines.space()).await.unwrap_or(0);
        lines.filled(count);
        while let Some(line) = lines.next_line() {
            match line {
                Line::Whole(line) => deliver(line),
                Line::TooLong { part, is_last, .. } => {
                    oversized.feed(part);
                    if is_last {
                        router.receive_oversized(&std::mem::take(&mut oversized));
                    }
                }
            }
        }
    }
}

/// Writes the outbox until the stream breaks, all that is waiting in one system call.
pub(crate) async fn write_lines(router: Arc<Router>, mut writer: impl AsyncWrite + Unpin) {
    loop {
        let mut batch = router.outbox.take().await.text;
        batch.push('\n');
        while batch.len() < BUFFER_BYTES
            && let Some(message) = router.outbox.try_take()
        {
            batch.push_str(&message.text);
            batch.push('\n');
        }
        if writer.write_all(batch.as_bytes()).await.is_err() || writer.flush().await.is_err() {
            return;
        }
    }
}
