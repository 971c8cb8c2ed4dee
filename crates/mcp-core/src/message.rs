// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Reading one JSON-RPC message.

use mcp_catalog::{Error, ErrorKind};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::arguments::Unread;
use crate::code;
use crate::density::{PARSED_BYTES, TooDense, cost_of, excess};
use crate::headers::RequestHeaders;
use crate::id::Id;
use crate::method::Method;
use crate::params::{Params, Text};

/// What costs less than this to build is built at once, whoever sent it.
const CHEAP_BYTES: usize = 1 << 20;
/// Each pass over values that cost more than this takes some milliseconds.
const COSTLY_BYTES: usize = 4 << 20;

/// What a client sent, sorted by what it asks of the server. Give it to
/// [`Session::handle`](crate::Session::handle), whatever it is.
#[derive(Debug)]
pub struct Message {
    pub(crate) kind: Kind,
    excess_bytes: usize,
    is_costly: bool,
}

#[derive(Debug)]
pub(crate) enum Kind {
    Request(Incoming),
    Cancellation(Id),
    Response(Id, Result<Value, Value>),
    /// Its members are read once the session has agreed to that many.
    Batch(Box<str>),
    Malformed(Option<Id>, Error),
    /// An unknown notification, or a response to nothing that we could have asked.
    Ignored,
}

#[derive(Debug)]
pub(crate) struct Incoming {
    pub(crate) id: Id,
    pub(crate) method: Method,
    /// Boxed, because a message is moved several times on its way.
    pub(crate) params: Box<Params>,
    pub(crate) headers: Option<Box<RequestHeaders>>,
    /// Roughly the memory that the message takes.
    pub(crate) bytes: usize,
    /// Why the request will not be served, if that is known already.
    pub(crate) refusal: Option<Error>,
}

impl Message {
    /// Reads one message or batch. Bad input becomes a message that is answered with its error.
    ///
    /// It is [`parse_within`](Self::parse_within) 64 MiB.
    pub fn parse(bytes: &[u8]) -> Self {
        Self::parse_within(bytes, PARSED_BYTES)
    }

    /// Reads one message or batch, unless its values would take too much memory. Many small ones
    /// take up to 100 times their text.
    ///
    /// The arguments of a tool call may take `allowance` bytes, or 17 times their text if that is
    /// more. Large ones are built only once the tool is found. The rest of a message, or a whole
    /// batch, may take a quarter of `allowance`. Long strings, and texts of up to 16 KiB, are free.
    pub fn parse_within(bytes: &[u8], allowance: usize) -> Self {
        let json = match str::from_utf8(bytes) {
            Ok(text) => text.trim_start_matches('\u{feff}').trim_ascii(),
            Err(error) => return Self::of(not_json(error)),
        };
        let cost = cost_of(json.as_bytes(), allowance);
        // What is over the allowance is never built.
        let most = allowance.saturating_add(allowance / 4);
        let excess_bytes = if cost <= most { excess(json.len(), cost) } else { 0 };
        let is_costly = cost > COSTLY_BYTES;
        let mut kind = if cost > CHEAP_BYTES.min(allowance / 4)
            && let Some((rest, rest_cost, unread)) = Unread::cut_from(json, cost, allowance)
        {
            let mut kind = parse_unless_too_dense(&rest, rest_cost, allowance);
            if let Kind::Request(request) = &mut kind {
                request.params.unread = Some(unread);
            }
            kind
        } else {
            parse_unless_too_dense(json, cost, allowance)
        };
        if let Kind::Request(request) = &mut kind {
            request.bytes = json.len() + excess_bytes;
        }
        Self { kind, excess_bytes, is_costly }
    }

    /// Stands for a message that the transport dropped because it was over `limit` bytes.
    pub fn too_large(limit: usize) -> Self {
        Self::of(invalid(None, format!("the message is over the limit of {limit} bytes")))
    }

    /// Attaches the HTTP headers that the message came with, to be checked against its body.
    #[must_use]
    pub fn with_headers(mut self, headers: RequestHeaders) -> Self {
        if let Kind::Request(request) = &mut self.kind {
            request.headers = Some(Box::new(headers));
        }
        self
    }

    /// Has a request or batch answered with `error` instead of being served, as when the transport
    /// is full. The host still hears of a refused tool call. Other messages are not affected.
    #[must_use]
    pub fn refused(mut self, error: Error) -> Self {
        match &mut self.kind {
            Kind::Request(request) => request.refusal = Some(error),
            Kind::Batch(_) => self.kind = Kind::Malformed(None, error),
            _ => {}
        }
        self
    }

    /// Whether this is a request that needs no session, by its `_meta` or its headers.
    pub fn is_stateless(&self) -> bool {
        matches!(&self.kind, Kind::Request(request) if request.is_stateless())
    }

    /// Whether this is the `initialize` that opens a session.
    pub fn is_handshake(&self) -> bool {
        matches!(&self.kind, Kind::Request(request) if request.is_handshake())
    }

    /// Whether this is a stateless request without a key that its `_meta` must have. Over HTTP its
    /// error has the status 400, unlike others with the same code.
    pub fn lacks_required_meta(&self) -> bool {
        let Kind::Request(request) = &self.kind else { return false };
        request.is_stateless() && request.params.meta.required().is_err()
    }

    /// Whether this is not JSON, or not a JSON-RPC message.
    pub fn is_malformed(&self) -> bool {
        matches!(self.kind, Kind::Malformed(..))
    }

    pub(crate) fn of(kind: Kind) -> Self {
        Self { kind, excess_bytes: 0, is_costly: false }
    }
}

/// What a transport must count for `message` beside its text, because its values are so many.
pub fn excess_bytes(message: &Message) -> usize {
    message.excess_bytes
}

/// Whether `message` has so many values that its work would hold up the thread that polls it.
pub fn is_costly(message: &Message) -> bool {
    message.is_costly
}

/// Whether `message` polls, answers or cancels a task. Such a request never waits.
pub fn is_about_task(message: &Message) -> bool {
    matches!(&message.kind, Kind::Request(request) if request.method.is_about_task())
}

impl Incoming {
    pub(crate) fn is_stateless(&self) -> bool {
        self.params.meta.version.is_some()
            || self.headers.as_ref().is_some_and(|headers| headers.is_stateless())
    }

    pub(crate) fn is_handshake(&self) -> bool {
        self.method == Method::Initialize && !self.is_stateless()
    }
}

/// With `M` and `P` as raw JSON, any object fits.
#[derive(Deserialize)]
struct Envelope<'a, M, P> {
    #[serde(borrow)]
    jsonrpc: Option<&'a RawValue>,
    #[serde(borrow, default, deserialize_with = "even_if_null")]
    id: Option<&'a RawValue>,
    method: Option<M>,
    params: Option<P>,
    #[serde(borrow, default, deserialize_with = "even_if_null")]
    result: Option<&'a RawValue>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
}

fn even_if_null<'de, D: Deserializer<'de>>(field: D) -> Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(field).map(Some)
}

fn parse_unless_too_dense(json: &str, cost: usize, allowance: usize) -> Kind {
    let too_dense = (cost > allowance / 4).then_some(TooDense { bytes: json.len(), cost });
    match (json.as_bytes().first(), too_dense) {
        (Some(b'['), Some(error)) => invalid(None, format!("the batch {error}")),
        (Some(b'['), None) => match serde_json::from_str::<&RawValue>(json) {
            Ok(_) => Kind::Batch(json.into()),
            Err(error) => not_json(error),
        },
        (Some(b'{'), Some(error)) => parse_broken(json, &format!("the message {error}"), false),
        _ => parse_single(json),
    }
}

pub(crate) fn parse_single(json: &str) -> Kind {
    if !json.starts_with('{') {
        let parsed = serde_json::from_str::<&RawValue>(json);
        return parsed.map_or_else(not_json, |_| invalid(None, "a message must be a JSON object"));
    }
    match serde_json::from_str::<Envelope<'_, Method, Box<Params>>>(json) {
        Ok(mut envelope) => {
            let (method, params) = (envelope.method.take(), envelope.params.take());
            envelope.classify(method, params.unwrap_or_default(), None)
        }
        Err(error) => parse_broken(json, &error.to_string(), true),
    }
}

/// Reads a broken message again, without looking inside its parts, so that the error can go to its
/// id and the host can hear which tool was meant. Unless `may_build`, a response counts as an error.
fn parse_broken(json: &str, cause: &str, may_build: bool) -> Kind {
    #[derive(Deserialize)]
    struct Named {
        name: String,
    }

    let envelope = match serde_json::from_str::<Envelope<'_, &RawValue, &RawValue>>(json) {
        Ok(envelope) => envelope,
        Err(error) if error.is_data() => return invalid(None, error.to_string()),
        Err(error) => return not_json(error),
    };
    let method = envelope.method.and_then(|raw| Method::deserialize(raw).ok());
    if !may_build && method.is_none() && envelope.result.or(envelope.error).is_some() {
        let error = json!({"code": code::INVALID_REQUEST, "message": cause});
        return Id::from_raw(envelope.id)
            .map_or(Kind::Ignored, |id| Kind::Response(id, Err(error)));
    }
    let named = envelope.params.and_then(|raw| Named::deserialize(raw).ok());
    let params = Params { name: named.map(|named| named.name).into(), ..Params::default() };
    let refusal = match envelope.params.and_then(|raw| raw.get().bytes().next()) {
        Some(b'{') => Error::invalid_params(format!("`params` cannot be read: {cause}")),
        Some(b'[') => Error::invalid_params("`params` must be an object"),
        _ => Error::new(ErrorKind::Code(code::INVALID_REQUEST), "`params` must be an object"),
    };
    envelope.classify(method, Box::new(params), Some(refusal))
}

impl<M, P> Envelope<'_, M, P> {
    fn classify(
        &self,
        method: Option<Method>,
        params: Box<Params>,
        refusal: Option<Error>,
    ) -> Kind {
        let id = Id::from_raw(self.id);
        let Some(method) = method else {
            let read = |raw| Value::deserialize(raw).unwrap_or_default();
            // A response is never answered, however wrong: two peers would trade errors for ever.
            return match (id, self.result, self.error) {
                (id, None, None) => invalid(id, "`method` must be a string"),
                (Some(id), _, Some(error)) => Kind::Response(id, Err(read(error))),
                (Some(id), Some(result), None) => Kind::Response(id, Ok(read(result))),
                (None, ..) => Kind::Ignored,
            };
        };
        if !self.jsonrpc.is_some_and(is_version_two) {
            return invalid(id, r#"`jsonrpc` must be "2.0""#);
        }
        match (id, self.id) {
            (Some(id), _) => {
                Kind::Request(Incoming { id, method, params, headers: None, bytes: 0, refusal })
            }
            (None, Some(_)) => invalid(None, "`id` must be a string or an integer"),
            (None, None) if method == Method::Cancelled => {
                let target = params.rest.get("requestId").and_then(Id::from_value);
                target.map_or(Kind::Ignored, Kind::Cancellation)
            }
            (None, None) => Kind::Ignored,
        }
    }
}

fn is_version_two(raw: &RawValue) -> bool {
    raw.get() == r#""2.0""# || Text::deserialize(raw).is_ok_and(|Text(version)| version == "2.0")
}

fn not_json(cause: impl std::fmt::Display) -> Kind {
    let error = Error::new(ErrorKind::Code(code::PARSE_ERROR), format!("not JSON: {cause}"));
    Kind::Malformed(None, error)
}

pub(crate) fn invalid(id: Option<Id>, problem: impl Into<String>) -> Kind {
    Kind::Malformed(id, Error::new(ErrorKind::Code(code::INVALID_REQUEST), problem))
}
