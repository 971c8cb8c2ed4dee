// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! One posted message, from its work to its response.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::Poll;

use http::header::RETRY_AFTER;
use http::{Response, StatusCode};
use mcp_catalog::Error;
use mcp_core::internal::{is_about_task, is_costly};
use mcp_core::{Caller, Message, Outbox, Reply, Session, Work, code};
use tokio::runtime::Handle;
use tokio::time::{sleep, timeout};

use crate::channel::Channel;
use crate::endpoint::Shared;
use crate::load::Ticket;
use crate::request::Accepts;
use crate::response::{self, Events, StreamOwner};
use crate::sessions::SessionUse;
use crate::{Body, Rejection};

/// What keeping an ended stream costs beside its messages, roughly.
const STREAM_OVERHEAD: usize = 2048;

/// One posted message, with the session that will handle it.
pub(crate) struct Exchange<'a, C> {
    pub(crate) shared: &'a Shared<C>,
    pub(crate) session: Session<C>,
    /// `None` if the session exists for this message alone.
    pub(crate) session_use: Option<SessionUse>,
    pub(crate) accepts: Accepts,
}

/// Work that is polled by the future of its HTTP request. If that future is dropped, the work
/// moves to a task of its own.
struct InlineWork<C: Caller> {
    running: Option<(Work, Ticket<C>)>,
    channel: Arc<Channel>,
    cancels_on_drop: bool,
}

impl<C: Caller> Exchange<'_, C> {
    pub(crate) async fn run(
        self,
        mut message: Message,
        ticket: Ticket<C>,
    ) -> Result<Response<Body>, Rejection> {
        let (is_stateless, lacks_meta) = (message.is_stateless(), message.lacks_required_meta());
        // Tasks count as running, so a caller at its limit must still be able to end them.
        let is_exempt = message.is_malformed() || (is_about_task(&message) && !is_costly(&message));
        let is_refused = ticket.is_over_limit && !is_exempt;
        if is_refused {
            message = message.refused(Error::internal("too many requests are running: try later"));
        }
        if is_stateless && !self.accepts.events {
            // A subscription could deliver nothing, and would never end.
            self.session.close();
        }
        let channel = Channel::new(if self.accepts.events {
            self.shared.limits.max_backlog_bytes
        } else {
            0
        });
        let outbox: Arc<dyn Outbox> = channel.clone();
        let needs_worker = is_costly(&message) && !is_refused;
        let Some(work) = self.session.handle(message, &outbox) else {
            return Ok(response::empty(StatusCode::ACCEPTED));
        };
        let work = if needs_worker { self.shared.worker.take_over(work) } else { work };
        let mut inline = InlineWork {
            running: Some((work, ticket)),
            channel: channel.clone(),
            cancels_on_drop: self.session_use.is_none(),
        };
        let reply = match self.wait(&mut inline).await {
            Poll::Ready(Some(reply)) => reply,
            Poll::Ready(None) => return self.unanswered(channel),
            Poll::Pending => return Ok(self.stream(channel, inline.running.take())),
        };
        let status = match reply.error_code() {
            _ if is_refused => StatusCode::SERVICE_UNAVAILABLE,
            Some(code::PARSE_ERROR | code::INVALID_REQUEST) => StatusCode::BAD_REQUEST,
            Some(code) if is_stateless => stateless_status(code, lacks_meta),
            _ => StatusCode::OK,
        };
        let json = self.shared.unread_bytes.hold(self.shared.holder(self.session.caller()), reply);
        if status == StatusCode::OK && !(self.accepts.json && channel.is_empty()) {
            channel.finish(Some(json));
            return Ok(self.stream(channel, None));
        }
        let mut response = response::json(status, json);
        if is_refused {
            response.headers_mut().insert(RETRY_AFTER, 1.into());
        }
        Ok(response)
    }

    /// The work's end, or `Pending` as soon as there is a reason to stream.
    async fn wait(&self, inline: &mut InlineWork<C>) -> Poll<Option<Reply>> {
        let Some((work, ticket)) = &mut inline.running else { return Poll::Ready(None) };
        let mut ended = poll_fn(|task| Poll::Ready(Pin::new(&mut *work).poll(task))).await;
        if ended.is_pending() {
            ticket.register_for_shutdown(&self.session);
            ended = if self.accepts.events {
                let news = poll_fn(|task| match Pin::new(&mut *work).poll(task) {
                    Poll::Pending => inline.channel.poll_has_message(task).map(|()| Poll::Pending),
                    ended => Poll::Ready(ended),
                });
                timeout(self.shared.limits.keep_alive, news).await.unwrap_or(Poll::Pending)
            } else {
                Poll::Ready(work.await)
            };
        }
        if let Poll::Ready(reply) = &mut ended
            && let Some((_, ticket)) = inline.running.take()
        {
            start_task(reply, ticket, &self.session);
        }
        ended
    }

    /// The response to a request that was cancelled.
    fn unanswered(self, channel: Arc<Channel>) -> Result<Response<Body>, Rejection> {
        match &self.session_use {
            _ if !self.shared.load.is_serving() => Err(Rejection::new(
                StatusCode::SERVICE_UNAVAILABLE,
                "the server shut down during the request, whose outcome is unknown",
            )),
            None => Err(Rejection::new(
                StatusCode::INTERNAL_SERVER_ERROR,
                "the server ended the request, whose outcome is unknown",
            )),
            Some(session_use) if session_use.0.has_ended() => Err(Rejection::new(
                StatusCode::GONE,
                "the session ended during the request, whose outcome is unknown",
            )),
            Some(_) if !self.accepts.events => Ok(response::empty(StatusCode::ACCEPTED)),
            Some(_) => {
                // With no event id, so that the client does not come back for a reply.
                channel.finish(None);
                let owner = StreamOwner::Request(Default::default());
                Ok(Events::new(channel.read(None), owner, self.shared.limits.keep_alive)
                    .into_response())
            }
        }
    }

    /// Responds with the channel's events. The work moves to a task, so that it does not wait for
    /// a slow reader, and in a session survives a broken connection.
    fn stream(self, channel: Arc<Channel>, running: Option<(Work, Ticket<C>)>) -> Response<Body> {
        let limits = &self.shared.limits;
        let reader = channel.read(None);
        let cancellation = running.as_ref().map(|(work, _)| work.cancellation().clone());
        let resumable = self
            .session_use
            .as_ref()
            .map(|session_use| (session_use.0.clone(), session_use.0.add(channel.clone())));
        let owner = match self.session_use.zip(resumable.as_ref()) {
            Some((session_use, (_, stream))) => {
                StreamOwner::Session { stream: *stream, _session_use: session_use }
            }
            None => StreamOwner::Request(cancellation.unwrap_or_default()),
        };
        let holder = self.shared.holder(self.session.caller());
        let (mut reservation, window) =
            (self.shared.resume_bytes.open(holder), limits.resume_window);
        let unread_bytes = self.shared.unread_bytes.clone();
        let session = self.session.clone();
        tokio::spawn(async move {
            if let Some((work, ticket)) = running {
                let mut reply = work.await;
                let ticket = start_task(&mut reply, ticket, &session);
                channel.finish(reply.map(|reply| unread_bytes.hold(holder, reply)));
                drop(ticket);
            }
            drop(session);
            let Some((streams, number)) = resumable else { return };
            if reservation.add(channel.held_bytes() + STREAM_OVERHEAD) {
                sleep(window).await;
            }
            streams.remove(number);
        });
        Events::new(reader, owner, limits.keep_alive)
            .with_resume_id(self.session.revision())
            .into_response()
    }
}

/// Runs the MCP task that `reply` announces. It takes over `ticket`, so it counts as running and a
/// shutdown reaches it. With no task, the ticket is returned.
fn start_task<C: Caller>(
    reply: &mut Option<Reply>,
    mut ticket: Ticket<C>,
    session: &Session<C>,
) -> Option<Ticket<C>> {
    let Some(task) = reply.as_mut().and_then(Reply::take_task) else { return Some(ticket) };
    ticket.register_for_shutdown(session);
    tokio::spawn(async move {
        let _ticket = ticket;
        task.run(sleep).await;
    });
    None
}

/// A client tells a stateless server from an older one by these statuses.
fn stateless_status(code: i64, lacks_meta: bool) -> StatusCode {
    match code {
        code::HEADER_MISMATCH | code::MISSING_CAPABILITY | code::UNSUPPORTED_VERSION => {
            StatusCode::BAD_REQUEST
        }
        code::INVALID_PARAMS if lacks_meta => StatusCode::BAD_REQUEST,
        code::METHOD_NOT_FOUND => StatusCode::NOT_FOUND,
        _ => StatusCode::OK,
    }
}

impl<C: Caller> Drop for InlineWork<C> {
    /// The client hung up before the response began.
    fn drop(&mut self) {
        let Some((work, ticket)) = self.running.take() else { return };
        self.channel.finish(None);
        if self.cancels_on_drop {
            work.cancellation().cancel();
        }
        if let Ok(runtime) = Handle::try_current() {
            runtime.spawn(async move {
                let _ticket = ticket;
                work.await
            });
        }
    }
}
