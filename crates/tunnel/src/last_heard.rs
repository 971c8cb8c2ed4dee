// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! When the other end was last heard. Bytes count, not messages: a large one may take minutes.

use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::{Instant, sleep};

/// The time of the last read from a stream. Clones share it.
#[derive(Clone)]
pub(super) struct LastHeard(Arc<Mutex<Instant>>);

/// A stream that sets its [`LastHeard`] on each read.
pub(super) struct Monitored<S> {
    stream: S,
    last_heard: LastHeard,
}

impl LastHeard {
    pub(super) fn monitor<S>(stream: S) -> (Self, Monitored<S>) {
        let last_heard = Self(Arc::new(Mutex::new(Instant::now())));
        (last_heard.clone(), Monitored { stream, last_heard })
    }

    /// Ends once nothing has been heard for `span`, counting from now at the earliest.
    pub(super) async fn silent_for(&self, span: Duration) {
        let mut left = span;
        while !left.is_zero() {
            sleep(left).await;
            left = span.saturating_sub(self.time().elapsed());
        }
    }

    fn time(&self) -> MutexGuard<'_, Instant> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Monitored<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let read = Pin::new(&mut self.stream).poll_read(context, buffer);
        if read.is_ready() {
            *self.last_heard.time() = Instant::now();
        }
        read
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Monitored<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
