// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Being told to stop.

use crate::failure::{Exit, Result};

/// Runs `work` until it ends or the process is told to stop, and then drops it.
///
/// Tools run in process groups of their own, out of a terminal's reach: only dropping their calls
/// and closing the hub ends them.
pub(crate) async fn unless_stopped<T>(work: impl Future<Output = T>) -> Result<T> {
    tokio::select! {
        () = stopped() => Err(Exit::Interrupted.into()),
        done = work => Ok(done),
    }
}

/// Ends at SIGINT, SIGTERM or SIGHUP. From this call on, they no longer kill the process.
#[cfg(unix)]
pub(crate) fn stopped() -> impl Future<Output = ()> {
    use std::task::Poll;

    use tokio::signal::unix::{SignalKind, signal};

    let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];
    let mut streams: Vec<_> = kinds.into_iter().filter_map(|kind| signal(kind).ok()).collect();
    std::future::poll_fn(move |context| {
        let has_come = streams.iter_mut().any(|stream| stream.poll_recv(context).is_ready());
        if has_come { Poll::Ready(()) } else { Poll::Pending }
    })
}

/// Ends at Ctrl-C.
#[cfg(not(unix))]
pub(crate) async fn stopped() {
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending().await
    }
}
