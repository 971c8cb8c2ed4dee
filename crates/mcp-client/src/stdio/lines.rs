// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! One message a line, in both directions.

use std::sync::Arc;

use mcp_core::internal::{Line, Lines};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use super::Tail;
use crate::incoming::IdScanner;
use crate::outbox::{Kind, Outgoing};
use crate::router::Router;
use crate::turn::Turn;

/// What a pipe holds by default on Linux.
const BUFFER_BYTES: usize = 64 << 10;

/// Delivers lines until the stream ends. What is not MCP goes to `tail`.
pub(crate) async fn read_lines(
    router: Arc<Router>,
    mut reader: impl AsyncRead + Unpin,
    tail: Option<Arc<Tail>>,
) {
    let mut lines = Lines::new(router.options.limits.message_bytes);
    let mut oversized = IdScanner::default();
    let mut turn = Turn::default();
    while !lines.is_exhausted() {
        // A stream that breaks has ended.
        let count = reader.read(lines.space()).await.unwrap_or(0);
        lines.filled(count);
        while let Some(line) = lines.next_line() {
            match line {
                Line::Whole(line) => deliver(&router, line, tail.as_deref()).await,
                Line::TooLong { part, is_first, is_last } => {
                    let start = if is_first { memchr::memchr(b'{', part) } else { None };
                    for piece in part.split_at(start.unwrap_or(0)).1.chunks(BUFFER_BYTES) {
                        oversized.feed(piece);
                        turn.spend(piece.len()).await;
                    }
                    if is_last {
                        router.receive_oversized(&std::mem::take(&mut oversized));
                    }
                }
            }
            turn.spend(0).await;
        }
        turn.spend(count).await;
    }
}

async fn deliver(router: &Arc<Router>, line: &[u8], tail: Option<&Tail>) {
    if router.receive(line, None).await {
        return;
    }
    let mut text = line;
    if let Some(message) = router.noise.message_after_text(line) {
        router.receive(message, None).await;
        text = line.trim_ascii_end().strip_suffix(message).unwrap_or_default();
    }
    if let Some(tail) = tail {
        tail.push(text);
        tail.push(b"\n");
    }
}

/// Writes the outbox until the stream breaks, all that is waiting in one system call.
pub(crate) async fn write_lines(router: Arc<Router>, mut writer: impl AsyncWrite + Unpin) {
    let text_of = |message: Outgoing| {
        if message.kind == Kind::Response {
            router.noise.note_sent(&message.text);
        }
        message.text
    };
    loop {
        let mut batch = text_of(router.outbox.take().await);
        batch.push('\n');
        while batch.len() < BUFFER_BYTES
            && let Some(message) = router.outbox.try_take()
        {
            batch.push_str(&text_of(message));
            batch.push('\n');
        }
        if writer.write_all(batch.as_bytes()).await.is_err() || writer.flush().await.is_err() {
            return;
        }
    }
}
