// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What each HTTP method does, and which era a request belongs to.

use std::hash::BuildHasher;
use std::sync::Arc;
use std::time::SystemTime;

use http::header::ALLOW;
use http::{HeaderMap, HeaderValue, Method, Request, Response, StatusCode};
use mcp_core::headers::{PROTOCOL_VERSION, SESSION_ID};
use mcp_core::internal::excess_bytes;
use mcp_core::{Caller, Message, Outbox, Revision, Session, meta};

use crate::channel::Channel;
use crate::endpoint::Shared;
use crate::exchange::Exchange;
use crate::load::Ticket;
use crate::request::{Accepts, is_json, read_body};
use crate::response::{self, Events, StreamOwner, parse_event_id};
use crate::sessions::{STANDALONE, SessionUse};
use crate::{Body, Rejection, worker};

type Outcome = Result<Response<Body>, Rejection>;

impl<C: Caller> Shared<C> {
    pub(crate) async fn route(&self, request: Request<impl http_body::Body>) -> Outcome {
        let (request, body) = request.into_parts();
        self.limits.guard.check(&request.uri, &request.headers)?;
        let caller = self.identify.caller(&request).await?;
        let headers = &request.headers;
        match request.method {
            Method::POST => self.post(headers, body, caller).await,
            _ if names_stateless_revision(headers) => Err(not_allowed("POST")),
            Method::GET => self.get(headers, &caller),
            Method::DELETE => self.delete(headers, &caller),
            _ => Err(not_allowed("GET, POST, DELETE")),
        }
    }

    async fn post(&self, headers: &HeaderMap, body: impl http_body::Body, caller: C) -> Outcome {
        let accepts = Accepts::of(headers);
        if !accepts.json && !accepts.events {
            return Err(not_acceptable("`application/json` and `text/event-stream`"));
        }
        if !is_json(headers) {
            return Err(Rejection::new(
                StatusCode::UNSUPPORTED_MEDIA_TYPE,
                "`Content-Type` must be `application/json`",
            ));
        }
        let reservation = self.body_bytes.open(self.holder(&caller));
        let (body, reservation) = read_body(body, headers, &self.limits, reservation).await?;
        let caller_hash = self.hasher.hash_one(&caller);
        let ticket =
            self.load.admit(caller_hash, reservation, &self.limits).ok_or_else(shutting_down)?;

        let (message, body, mut ticket) =
            worker::parse(body, self.limits.max_parsed_bytes, ticket).await?;
        let pairs = headers.iter().map(|(name, value)| (name.as_str(), value.as_bytes()));
        let message = message.with_headers(pairs.collect());
        ticket.add_body_bytes(excess_bytes(&message));
        if message.is_handshake() {
            return self.handshake(message, caller, accepts, ticket).await;
        }
        let stands_alone = message.is_stateless()
            || names_stateless_revision(headers)
            || (!headers.contains_key(SESSION_ID)
                && (message.is_malformed() || is_stateless_notification(&body)));
        drop(body);
        let (session, session_use) = if stands_alone {
            (Session::new(&self.server, caller, self.nowhere.clone(), SystemTime::now), None)
        } else {
            self.use_session(headers, &caller)
                .map(|(session, session_use)| (session, Some(session_use)))?
        };
        Exchange { shared: self, session, session_use, accepts }.run(message, ticket).await
    }

    async fn handshake(
        &self,
        message: Message,
        caller: C,
        accepts: Accepts,
        ticket: Ticket<C>,
    ) -> Outcome {
        let caller_hash = self.hasher.hash_one(&caller);
        let standalone = Channel::for_changes(self.limits.max_backlog_bytes);
        let outbox: Arc<dyn Outbox> = standalone.clone();
        let session = Session::new(&self.server, caller, outbox, SystemTime::now);
        let exchange =
            Exchange { shared: self, session: session.clone(), session_use: None, accepts };
        let mut response = exchange.run(message, ticket).await?;
        if session.revision().is_some() {
            response
                .headers_mut()
                .insert(SESSION_ID, self.sessions.open(session, caller_hash, standalone)?);
        }
        Ok(response)
    }

    /// Opens the stream for what belongs to no request, or resumes any stream.
    fn get(&self, headers: &HeaderMap, caller: &C) -> Outcome {
        let (session, session_use) = self.use_session(headers, caller)?;
        if !Accepts::of(headers).events {
            return Err(not_acceptable("`text/event-stream`"));
        }
        let lost = || {
            Rejection::new(
                StatusCode::BAD_REQUEST,
                "`Last-Event-ID` names no stream that can be resumed",
            )
        };
        let last_event = headers.get("last-event-id").filter(|id| !id.is_empty());
        let resumed = last_event.map(|id| parse_event_id(id).ok_or_else(lost)).transpose()?;
        let (stream, after) =
            resumed.map_or((STANDALONE, None), |(stream, after)| (stream, Some(after)));
        // Each holds a connection for good, so a client that leaks them would lock the others out.
        if stream == STANDALONE
            && self.sessions.in_use_by(caller) > self.limits.max_in_flight_per_caller
        {
            return Err(Rejection::unavailable("this caller has too many streams open: try later"));
        }
        let reader = session_use.0.get(stream).ok_or_else(lost)?.read(after);
        if reader.channel().is_finished() && reader.channel().is_empty() {
            // An empty stream would have the client come back for ever.
            return Err(lost());
        }
        let events = Events::new(
            reader,
            StreamOwner::Session { stream, _session_use: session_use },
            self.limits.keep_alive,
        );
        Ok(events.with_resume_id(session.revision()).into_response())
    }

    fn delete(&self, headers: &HeaderMap, caller: &C) -> Outcome {
        self.use_session(headers, caller)?;
        self.sessions.abort(session_id(headers)?);
        Ok(response::empty(StatusCode::NO_CONTENT))
    }

    fn use_session(
        &self,
        headers: &HeaderMap,
        caller: &C,
    ) -> Result<(Session<C>, SessionUse), Rejection> {
        if let Some(date) = headers.get(PROTOCOL_VERSION).filter(|date| revision(date).is_none()) {
            let date = String::from_utf8_lossy(date.as_bytes());
            let known: Vec<_> = Revision::ALL.iter().map(|revision| revision.as_str()).collect();
            let message =
                format!("this server does not speak MCP `{date:.64}`, only {}", known.join(", "));
            return Err(Rejection::new(StatusCode::BAD_REQUEST, message));
        }
        if !self.load.is_serving() {
            return Err(shutting_down());
        }
        self.sessions.use_session(session_id(headers)?, caller)
    }
}

fn revision(date: &HeaderValue) -> Option<Revision> {
    Revision::parse(date.to_str().ok()?.trim())
}

fn names_stateless_revision(headers: &HeaderMap) -> bool {
    headers.get(PROTOCOL_VERSION).and_then(revision).is_some_and(Revision::is_stateless)
}

/// Such a notification need have no headers.
fn is_stateless_notification(body: &[u8]) -> bool {
    let is_small = body.len() <= 16 << 10;
    let message =
        is_small.then(|| serde_json::from_slice::<serde_json::Value>(body).ok()).flatten();
    message.is_some_and(|message| {
        message
            .pointer("/params/_meta")
            .is_some_and(|keys| keys.get(meta::PROTOCOL_VERSION).is_some())
    })
}

fn session_id(headers: &HeaderMap) -> Result<&HeaderValue, Rejection> {
    let message = "the header `Mcp-Session-Id` is missing: send `initialize` first";
    headers.get(SESSION_ID).ok_or_else(|| Rejection::new(StatusCode::BAD_REQUEST, message))
}

fn not_allowed(methods: &'static str) -> Rejection {
    Rejection::new(StatusCode::METHOD_NOT_ALLOWED, format!("use {methods}"))
        .with_header(ALLOW, HeaderValue::from_static(methods))
}

fn not_acceptable(types: &str) -> Rejection {
    Rejection::new(StatusCode::NOT_ACCEPTABLE, format!("`Accept` should list {types}"))
}

fn shutting_down() -> Rejection {
    Rejection::unavailable("the server is shutting down")
}
