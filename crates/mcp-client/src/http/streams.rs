// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Streams of events: a reply's own, a session's, and the one that HTTP+SSE shares.

use std::sync::Arc;
use std::time::Duration;

use http::header::ACCEPT;
use http::{HeaderValue, Method};
use mcp_catalog::BoxFuture;
use tokio::time::sleep;

use super::client::Response;
use super::events::{Decoder, Event};
use super::net;
use super::response::is_event_stream;
use super::transport::{HttpTransport, Session};
use crate::turn::Turn;
use crate::{Error, ErrorKind};

/// How much of a stream is decoded in one step.
const PIECE_BYTES: usize = 16 << 10;
const DEFAULT_RETRY: Duration = Duration::from_secs(1);
const SHORTEST_RETRY: Duration = Duration::from_millis(10);
/// Attempts in a row to resume a stream that may fail to reach the server.
const MAX_FAILED_RESUMES: usize = 2;

impl HttpTransport {
    /// Opens a legacy session's stream, for messages that belong to no request.
    pub(crate) async fn open_stream(
        self: &Arc<Self>,
        session: &Session,
    ) -> Result<BoxFuture<'static, ()>, Error> {
        let response = self.get(session, None).await?;
        let (http, session) = (self.clone(), session.clone());
        Ok(Box::pin(async move { drop(http.follow(response, None, Some(&session)).await) }))
    }

    /// Opens the stream of HTTP+SSE, which carries every reply and is the connection.
    pub(crate) async fn open_shared_stream(self: &Arc<Self>) -> Result<(), Error> {
        let mut response = self.get(&Session::default(), None).await?;
        let mut decoder = Decoder::new(self.router.options.limits.message_bytes);
        let mut first = None;
        while first.is_none()
            && let Ok(Some(chunk)) = response.chunk().await
        {
            decoder.feed(&chunk, |event| _ = first.get_or_insert(event));
        }
        let Some(Event::Endpoint(path)) = first else {
            return Err(Error::new(ErrorKind::Http, "the stream did not begin with `endpoint`"));
        };
        let url = response.url.join(String::from_utf8_lossy(&path).trim()).ok();
        let url = url.filter(|url| url.origin() == self.endpoint.url.origin());
        let url =
            url.ok_or_else(|| Error::protocol("the server's `endpoint` is at another origin"))?;
        self.message_url.get_or_init(|| url);
        let http = self.clone();
        self.router.spawn(async move {
            let end = http.read_events(&mut response, &mut decoder, None).await;
            http.router.close(end);
        });
        Ok(())
    }

    /// Reads a stream to its end. In a `session`, one that has ids is resumed until `request` has
    /// its reply. Returns how it ended.
    pub(super) async fn follow(
        &self,
        mut response: Response,
        request: Option<u64>,
        session: Option<&Session>,
    ) -> Error {
        let mut decoder = Decoder::new(self.router.options.limits.message_bytes);
        loop {
            let end = self.read_events(&mut response, &mut decoder, request).await;
            decoder.restart();
            let last_id = decoder.last_id.as_ref().and_then(|id| HeaderValue::from_bytes(id).ok());
            let (Some(session), Some(last_id)) = (session, last_id) else { return end };
            let mut failures = 0;
            response = loop {
                let is_wanted = || request.is_none_or(|id| self.router.is_waiting(id));
                if !is_wanted() {
                    return end;
                }
                sleep(decoder.retry.unwrap_or(DEFAULT_RETRY).max(SHORTEST_RETRY)).await;
                match self.get(session, Some(last_id.clone())).await {
                    Ok(response) => break response,
                    Err(error) if error.status().is_none() && failures < MAX_FAILED_RESUMES => {
                        failures += 1;
                    }
                    Err(_) => return end,
                }
            };
        }
    }

    async fn read_events(
        &self,
        response: &mut Response,
        decoder: &mut Decoder,
        request: Option<u64>,
    ) -> Error {
        let mut turn = Turn::default();
        loop {
            match response.chunk().await {
                Ok(Some(chunk)) => {
                    for piece in chunk.chunks(PIECE_BYTES) {
                        self.deliver(decoder, piece, request).await;
                        turn.spend(piece.len()).await;
                    }
                }
                Ok(None) => break,
                Err(error) => return error,
            }
        }
        // Some servers leave the blank line off their last event. One that is cut short is not JSON,
        // and would fail a request that can still be resumed.
        if decoder.last_id.is_none() {
            self.deliver(decoder, b"\n\n\n", request).await;
        }
        Error::disconnected(format!("{} ended the stream", net::origin(&response.url)))
            .with_may_have_acted(true)
    }

    async fn deliver(&self, decoder: &mut Decoder, bytes: &[u8], request: Option<u64>) {
        let mut events = Vec::new();
        decoder.feed(bytes, |event| events.push(event));
        for event in events {
            match event {
                Event::Message(data) => _ = self.router.receive(&data, request).await,
                Event::Oversized(scanner) => self.router.receive_oversized(&scanner),
                Event::Endpoint(_) => {}
            }
        }
    }

    async fn get(
        &self,
        session: &Session,
        last_id: Option<HeaderValue>,
    ) -> Result<Response, Error> {
        let mut headers = self.headers(session);
        headers.insert(ACCEPT, HeaderValue::from_static("text/event-stream"));
        if let Some(last_id) = last_id {
            headers.insert("last-event-id", last_id);
        }
        let response = self.send(Method::GET, &self.endpoint.url, headers, String::new()).await?;
        if !is_event_stream(&response) {
            let error = Error::new(ErrorKind::Http, "the server offers no stream of events");
            return Err(error.with_status(response.status.as_u16()));
        }
        Ok(response)
    }
}
