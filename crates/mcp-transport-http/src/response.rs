// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Writing HTTP responses: plain JSON, streams of events, and refusals.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use http::header::{CACHE_CONTROL, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderName, HeaderValue, Response, StatusCode};
use http_body::{Frame, SizeHint};
use mcp_catalog::Cancellation;
use mcp_core::{Revision, code};
use serde_json::json;
use tokio::time::{Sleep, sleep};

use crate::budget::ALWAYS_PASSES;
use crate::channel::Reader;
use crate::sessions::SessionUse;

const COMMENT: Bytes = Bytes::from_static(b":\n\n");
const END_OF_EVENT: Bytes = Bytes::from_static(b"\n\n");
/// How soon a client should come back for a stream that broke.
const RETRY_MS: u32 = 1000;

/// The body of an endpoint's response.
#[derive(Default)]
pub struct Body(Kind);

#[derive(Default)]
enum Kind {
    #[default]
    Empty,
    Whole(Bytes),
    Events(Box<Events>),
}

/// A request that is turned away before it is read as MCP. Its body is a JSON-RPC error with no id.
#[derive(Clone, Debug)]
#[must_use]
pub struct Rejection {
    status: StatusCode,
    message: String,
    headers: Vec<(HeaderName, HeaderValue)>,
}

/// Server-sent events, from a channel.
pub(crate) struct Events {
    reader: Reader,
    owner: StreamOwner,
    /// What goes out before the next message.
    queued: VecDeque<Bytes>,
    keep_alive: Duration,
    silence: Pin<Box<Sleep>>,
}

/// What a stream of events belongs to. That decides what happens when its connection breaks.
pub(crate) enum StreamOwner {
    /// A stateless request, which is cancelled if the client hangs up.
    Request(Cancellation),
    /// The stream of this number in a session. Its events have ids, so that it can be resumed.
    Session { stream: u64, _session_use: SessionUse },
}

impl Rejection {
    /// A refusal with this status. The client reads `message`.
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), headers: Vec::new() }
    }

    /// 401, asking for a bearer token.
    pub fn unauthorized(message: impl Into<String>) -> Self {
        Self::new(StatusCode::UNAUTHORIZED, message)
            .with_header(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))
    }

    /// 503, asking the client to try again in a second.
    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, message).with_header(RETRY_AFTER, 1.into())
    }

    /// Sets a header of the response, in place of any of that name.
    pub fn with_header(mut self, name: HeaderName, value: HeaderValue) -> Self {
        self.headers.push((name, value));
        self
    }

    /// The response's status.
    pub fn status(&self) -> StatusCode {
        self.status
    }

    /// The whole response.
    pub fn into_response(self) -> Response<Body> {
        let code = if self.status.is_server_error() {
            code::INTERNAL_ERROR
        } else {
            code::INVALID_REQUEST
        };
        let error = json!({"jsonrpc": "2.0", "error": {"code": code, "message": self.message}});
        let mut response = json(self.status, error.to_string().into());
        for (name, value) in self.headers {
            response.headers_mut().insert(name, value);
        }
        response
    }
}

impl fmt::Display for Rejection {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Rejection {}

pub(crate) fn empty(status: StatusCode) -> Response<Body> {
    let mut response = Response::default();
    *response.status_mut() = status;
    response
}

pub(crate) fn json(status: StatusCode, json: Bytes) -> Response<Body> {
    let mut response = empty(status).map(|_| Body(Kind::Whole(json)));
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

impl Events {
    pub(crate) fn new(reader: Reader, owner: StreamOwner, keep_alive: Duration) -> Self {
        // Some proxies hold the headers back until there is a body.
        let queued = reader.channel().is_empty().then_some(COMMENT).into_iter().collect();
        Self { reader, owner, queued, keep_alive, silence: Box::pin(sleep(keep_alive)) }
    }

    /// Opens with an id to resume from. Clients of earlier revisions fail on an event with no data.
    pub(crate) fn with_resume_id(mut self, revision: Option<Revision>) -> Self {
        if let StreamOwner::Session { stream, .. } = self.owner
            && revision >= Some(Revision::V2025_11_25)
        {
            let Reader { position, serial, .. } = self.reader;
            let opening = format!("id: {stream}-{position}-{serial}\nretry: {RETRY_MS}\ndata:\n\n");
            self.queued = [opening.into()].into();
        }
        self
    }

    pub(crate) fn into_response(self) -> Response<Body> {
        let mut response = Response::new(Body(Kind::Events(Box::new(self))));
        let headers = [
            (CONTENT_TYPE, "text/event-stream"),
            (CACHE_CONTROL, "no-cache, no-transform"),
            (HeaderName::from_static("x-accel-buffering"), "no"),
        ];
        response
            .headers_mut()
            .extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    }

    fn poll_next(&mut self, task: &mut Context<'_>) -> Poll<Option<Bytes>> {
        if let Some(queued) = self.queued.pop_front() {
            return Poll::Ready(Some(queued));
        }
        let next = match self.reader.poll_next(task) {
            Poll::Ready(json) => json.map(|json| self.event(json)),
            Poll::Pending => {
                ready!(self.silence.as_mut().poll(task));
                Some(COMMENT)
            }
        };
        self.silence.set(sleep(self.keep_alive));
        Poll::Ready(next)
    }

    /// The event for `json`, or its start. A large message is not copied, so that it counts as
    /// unread until it is written.
    fn event(&mut self, json: Bytes) -> Bytes {
        let id = match self.owner {
            StreamOwner::Session { stream, .. } => {
                format!("id: {stream}-{}\n", self.reader.position)
            }
            StreamOwner::Request(_) => String::new(),
        };
        if json.len() > ALWAYS_PASSES {
            self.queued.extend([json, END_OF_EVENT]);
            return (id + "data: ").into();
        }
        [id.as_bytes(), b"data: ", &json, &END_OF_EVENT].concat().into()
    }
}

/// The stream and the message that an event's id stands for.
pub(crate) fn parse_event_id(id: &HeaderValue) -> Option<(u64, u64)> {
    let mut numbers = id.to_str().ok()?.split('-').map(|number| number.parse().ok());
    numbers.next()?.zip(numbers.next()?)
}

impl Drop for Events {
    fn drop(&mut self) {
        if let StreamOwner::Request(cancellation) = &self.owner
            && !self.reader.channel().is_finished()
        {
            cancellation.cancel();
        }
    }
}

impl http_body::Body for Body {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        task: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let data = match &mut self.0 {
            Kind::Empty => None,
            Kind::Events(events) => ready!(events.poll_next(task)),
            Kind::Whole(bytes) => {
                let bytes = std::mem::take(bytes);
                self.0 = Kind::Empty;
                Some(bytes)
            }
        };
        Poll::Ready(data.map(|data| Ok(Frame::data(data))))
    }

    fn is_end_stream(&self) -> bool {
        matches!(self.0, Kind::Empty)
    }

    fn size_hint(&self) -> SizeHint {
        match &self.0 {
            Kind::Empty => SizeHint::with_exact(0),
            Kind::Whole(bytes) => SizeHint::with_exact(bytes.len() as u64),
            Kind::Events(_) => SizeHint::default(),
        }
    }
}

impl fmt::Debug for Body {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Body").finish_non_exhaustive()
    }
}
