// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The loop that reads requests, runs them and writes replies, on one task.

use std::collections::HashMap;
use std::io;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::thread::available_parallelism;
use std::time::{Duration, SystemTime};

use mcp_catalog::Error;
use mcp_core::internal::{Line, Lines, excess_bytes, set_transport, withhold};
use mcp_core::{Caller, Message, Outbox, Reply, Server, Session};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};
use tokio::task::{self, JoinError, JoinSet};
use tokio::time::{Instant, sleep, sleep_until};

use crate::output::Output;
use crate::{KEPT_CAPACITY, Transport};

/// How long reading pauses for a request to end, when no more may run.
const WAIT_FOR_ROOM: Duration = Duration::from_secs(1);

/// A write for each reply is slow. One for a whole burst leaves the client idle while we work, and
/// then us idle while it does.
const MESSAGES_PER_WRITE: usize = 24;
/// On one core the client cannot work meanwhile, and each write only costs two switches.
const MESSAGES_PER_WRITE_ON_ONE_CORE: usize = 256;

pub(crate) struct Connection<C> {
    limits: Transport,
    session: Session<C>,
    outbox: Arc<dyn Outbox>,
    lines: Lines,
    output: Output,
    running: JoinSet<Option<Reply>>,
    /// The calls that run on as MCP tasks. The server limits those.
    tasks: JoinSet<()>,
    request_sizes: HashMap<task::Id, usize>,
    running_bytes: usize,
    messages_per_write: usize,
    phase: Phase,
    /// Since when serving has waited for a client that reads nothing.
    stalled_since: Option<Instant>,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Reading,
    /// No more requests may run. Reading resumes when one ends, or at this time.
    Full(Instant),
    /// Still none has ended. Reading goes on, and requests are refused.
    Refusing,
    /// The input has ended. What still runs at this time is cancelled.
    Draining(Option<Instant>),
}

/// What must come before more requests are started.
#[derive(PartialEq)]
enum WaitFor {
    Input,
    Write,
    /// A limit is reached, or the input has ended.
    Room,
}

impl<C: Caller> Connection<C> {
    pub(crate) fn new(limits: Transport, server: &Server<C>, caller: C) -> Self {
        let output = Output::new(limits.max_backlog_bytes);
        let outbox: Arc<dyn Outbox> = output.notices.clone();
        let session = Session::new(server, caller, outbox.clone(), SystemTime::now);
        set_transport(&session, "pipe");
        Self {
            session,
            outbox,
            lines: Lines::new(limits.max_message_bytes).keeping(KEPT_CAPACITY),
            output,
            running: JoinSet::new(),
            tasks: JoinSet::new(),
            request_sizes: HashMap::new(),
            running_bytes: 0,
            messages_per_write: match available_parallelism().map(usize::from) {
                Ok(1) => MESSAGES_PER_WRITE_ON_ONE_CORE,
                _ => MESSAGES_PER_WRITE,
            },
            phase: Phase::Reading,
            stalled_since: None,
            limits,
        }
    }

    pub(crate) async fn run(
        mut self,
        mut reader: impl AsyncRead + Unpin,
        mut writer: impl AsyncWrite + Unpin,
    ) -> io::Result<()> {
        let outcome = self.exchange(&mut reader, &mut writer).await;
        self.session.abort();
        while let Some(ended) = self.running.join_next().await {
            if let Ok(Some(mut reply)) = ended {
                self.start_task(&mut reply);
            }
        }
        while self.tasks.join_next().await.is_some() {}
        outcome.or_else(|error| match error.kind() {
            io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset => Ok(()),
            _ => Err(error),
        })
    }

    async fn exchange(
        &mut self,
        reader: &mut (impl AsyncRead + Unpin),
        writer: &mut (impl AsyncWrite + Unpin),
    ) -> io::Result<()> {
        let (notices, shutdown) = (self.output.notices.clone(), self.limits.shutdown.clone());
        let (mut notice, mut stopped) =
            (pin!(notices.arrived.notified()), pin!(shutdown.cancelled()));
        while !shutdown.is_cancelled() {
            let wait_for = self.start_requests();
            let deadline = match self.phase {
                Phase::Draining(_) if self.running.is_empty() && self.output.is_idle() => break,
                Phase::Draining(deadline) => deadline,
                Phase::Full(deadline) => Some(deadline),
                Phase::Reading | Phase::Refusing => None,
            };
            let (has_room, give_up) = (self.has_room(), self.write_deadline());
            tokio::select! {
                biased;
                Some(ended) = self.running.join_next_with_id(), if !self.running.is_empty() => {
                    self.finish(ended);
                }
                written = self.output.write(writer), if !self.output.is_idle() => {
                    written?;
                    self.stalled_since = None;
                }
                () = &mut notice, if has_room => {
                    notice.set(notices.arrived.notified());
                    self.output.take_notices();
                }
                read = read_once(reader, &mut self.lines), if wait_for == WaitFor::Input => read?,
                () = std::future::ready(()), if wait_for == WaitFor::Write => {}
                () = wait_until(deadline) => self.time_out(),
                () = wait_until(give_up) => {
                    return Err(io::Error::new(io::ErrorKind::TimedOut, "it has stopped reading"));
                }
                () = &mut stopped => break,
            }
        }
        Ok(())
    }

    fn has_room(&self) -> bool {
        self.output.backlog() < self.limits.max_backlog_bytes
    }

    /// When to give up on the client, if nothing can go on until it reads.
    fn write_deadline(&mut self) -> Option<Instant> {
        let is_draining = matches!(self.phase, Phase::Draining(_));
        if self.output.is_idle() || (self.has_room() && !is_draining) {
            return None;
        }
        self.stalled_since.get_or_insert_with(Instant::now).checked_add(self.limits.write_timeout)
    }

    fn start_task(&mut self, reply: &mut Reply) {
        let Some(task) = reply.take_task() else { return };
        while self.tasks.try_join_next().is_some() {}
        self.tasks.spawn(task.run(sleep));
    }

    fn send(&mut self, mut reply: Reply) {
        self.start_task(&mut reply);
        let is_behind = self.output.backlog() >= self.limits.max_unread_bytes;
        self.output.push(if is_behind { withhold(reply) } else { reply });
    }

    /// Starts some of the lines that were read, as the limits allow.
    fn start_requests(&mut self) -> WaitFor {
        for _ in 0..self.messages_per_write {
            if !matches!(self.phase, Phase::Reading | Phase::Refusing) || !self.has_room() {
                return WaitFor::Room;
            }
            let (message, size) = match self.lines.next_line() {
                Some(Line::Whole(line)) => {
                    (Message::parse_within(line, self.limits.max_parsed_bytes), line.len())
                }
                Some(Line::TooLong { is_first: true, .. }) => {
                    (Message::too_large(self.limits.max_message_bytes), 0)
                }
                Some(Line::TooLong { .. }) => continue,
                None => return self.on_no_more_lines(),
            };
            self.start(message, size);
        }
        WaitFor::Write
    }

    /// Starts to drain if the input has ended.
    fn on_no_more_lines(&mut self) -> WaitFor {
        if !self.lines.is_exhausted() {
            return WaitFor::Input;
        }
        self.session.close();
        self.phase = Phase::Draining(Instant::now().checked_add(self.limits.drain_timeout));
        WaitFor::Room
    }

    fn start(&mut self, mut message: Message, size: usize) {
        if self.phase == Phase::Refusing {
            message = message.refused(Error::internal("too many requests are running: try later"));
        }
        let size = size + excess_bytes(&message);
        let Some(mut work) = self.session.handle(message, &self.outbox) else { return };
        // Most requests are ready at once, and spawning would cost more than they do.
        match Pin::new(&mut work).poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(Some(reply)) => self.send(reply),
            Poll::Ready(None) => {}
            Poll::Pending => {
                self.request_sizes.insert(self.running.spawn(work).id(), size);
                self.running_bytes += size;
                if self.is_full() {
                    self.phase = Phase::Full(Instant::now() + WAIT_FOR_ROOM);
                }
            }
        }
    }

    fn finish(&mut self, ended: Result<(task::Id, Option<Reply>), JoinError>) {
        let (task, reply) = ended.unwrap_or_else(|error| (error.id(), None));
        self.running_bytes -= self.request_sizes.remove(&task).unwrap_or_default();
        if let Some(reply) = reply {
            self.send(reply);
        }
        if matches!(self.phase, Phase::Full(_) | Phase::Refusing) && !self.is_full() {
            self.phase = Phase::Reading;
        }
    }

    fn is_full(&self) -> bool {
        self.running.len() >= self.limits.max_in_flight
            || self.running_bytes >= self.limits.max_in_flight_bytes
    }

    fn time_out(&mut self) {
        if let Phase::Full(_) = self.phase {
            self.phase = Phase::Refusing;
        } else {
            self.session.abort();
            self.phase = Phase::Draining(None);
        }
    }
}

/// Nothing is lost if the future is dropped.
async fn read_once(reader: &mut (impl AsyncRead + Unpin), lines: &mut Lines) -> io::Result<()> {
    let count = reader.read(lines.space()).await?;
    lines.filled(count);
    Ok(())
}

async fn wait_until(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => sleep_until(deadline).await,
        None => std::future::pending().await,
    }
}
