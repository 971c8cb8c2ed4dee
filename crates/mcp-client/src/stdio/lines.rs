// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! One message a line, in both directions.

use std::sync::Arc;

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};

use super::Tail;
use crate::incoming::IdScanner;
use crate::router::Router;

/// What a pipe holds by default on Linux.
const BUFFER_BYTES: usize = 64 << 10;

/// Delivers lines until the stream ends. Those that are not MCP go to `noise`.
pub(crate) async fn read_lines(
    router: Arc<Router>,
    reader: impl AsyncRead + Unpin,
    noise: Option<Arc<Tail>>,
) {
    let limit = router.options.limits.message_bytes;
    let deliver = |line: &[u8]| {
        if line.trim_ascii().is_empty() || router.receive(line, None) {
            return;
        }
        tracing::debug!(
            "skipped a line that is not MCP: {:?}",
            format!("{:.200}", router.secrets.hide(&String::from_utf8_lossy(line)))
        );
        if let Some(tail) = &noise {
            tail.push(line);
        }
    };
    let mut reader = BufReader::with_capacity(BUFFER_BYTES, reader);
    let mut unfinished = Vec::new();
    let mut oversized: Option<IdScanner> = None;
    while let Ok(buffer @ [_, ..]) = reader.fill_buf().await {
        let end = memchr::memchr(b'\n', buffer);
        let piece = end.and_then(|end| buffer.get(..=end)).unwrap_or(buffer);
        if oversized.is_some() || unfinished.len() + end.unwrap_or(piece.len()) > limit {
            let scanner = oversized.get_or_insert_default();
            scanner.feed(&std::mem::take(&mut unfinished));
            scanner.feed(piece);
            if let Some(scanner) = oversized.take_if(|_| end.is_some()) {
                router.receive_oversized(&scanner);
            }
        } else if end.is_some() && unfinished.is_empty() {
            deliver(piece);
        } else {
            unfinished.extend_from_slice(piece);
            if end.is_some() {
                deliver(&std::mem::take(&mut unfinished));
            }
        }
        let length = piece.len();
        reader.consume(length);
    }
    deliver(&unfinished);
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
