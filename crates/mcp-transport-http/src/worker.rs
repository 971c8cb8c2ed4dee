// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Keeps large messages off the threads that serve everybody.

use std::sync::OnceLock;
use std::thread;

use http::StatusCode;
use mcp_catalog::BoxFuture;
use mcp_core::internal::work_from;
use mcp_core::{Caller, Message, Work};
use tokio::runtime::Handle;
use tokio::sync::{mpsc, oneshot};
use tokio::task::{LocalSet, spawn_blocking, spawn_local};

use crate::Rejection;
use crate::load::Ticket;

/// Reading a shorter body takes a few milliseconds at most.
const LONG_BODY_BYTES: usize = 256 << 10;
/// The worker's stack is as large as that of a program's main thread.
const STACK_BYTES: usize = 8 << 20;

type Jobs = mpsc::UnboundedSender<BoxFuture<'static, ()>>;

/// One thread for the requests with very many values, started by the first of them.
///
/// The blocking pool would not do. A request may wait for minutes, and Linux signals the child of a
/// handler when the thread that started it ends.
#[derive(Default)]
pub(crate) struct Worker(OnceLock<Option<Jobs>>);

impl Worker {
    /// Has the thread run `work`, and returns work that waits for it. If the system refuses a
    /// thread, `work` itself is returned.
    pub(crate) fn take_over(&self, work: Work) -> Work {
        let Some(jobs) = self.0.get_or_init(start) else { return work };
        let cancellation = work.cancellation().clone();
        let (reply, replied) = oneshot::channel();
        // If either send fails, the request ends without a reply, as a cancelled one does.
        let _ = jobs.send(Box::pin(async { drop(reply.send(work.await)) }));
        work_from(Box::pin(async { replied.await.ok().flatten() }), cancellation)
    }
}

/// The thread uses the caller's runtime. It ends when the sender is dropped and its jobs are done.
fn start() -> Option<Jobs> {
    let runtime = Handle::try_current().ok()?;
    let (jobs, mut waiting): (Jobs, _) = mpsc::unbounded_channel();
    let run = move || {
        let tasks = LocalSet::new();
        tasks.spawn_local(async move {
            while let Some(job) = waiting.recv().await {
                spawn_local(job);
            }
        });
        runtime.block_on(tasks);
    };
    let thread = thread::Builder::new().name("mcp-costly".to_owned()).stack_size(STACK_BYTES);
    thread.spawn(run).ok().map(|_| jobs)
}

/// Parses `body`, in the blocking pool if it is long. `ticket` goes along, so that the body still
/// counts if its client hangs up meanwhile.
pub(crate) async fn parse<C: Caller>(
    body: Vec<u8>,
    allowance: usize,
    ticket: Ticket<C>,
) -> Result<(Message, Vec<u8>, Ticket<C>), Rejection> {
    let is_long = body.len() >= LONG_BODY_BYTES;
    let parse = move || (Message::parse_within(&body, allowance), body, ticket);
    if !is_long {
        return Ok(parse());
    }
    let failed = |_| Rejection::new(StatusCode::INTERNAL_SERVER_ERROR, "the message was not read");
    spawn_blocking(parse).await.map_err(failed)
}
