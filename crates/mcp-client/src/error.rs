// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Why a request has no result, and whether the server may have acted on it.

use std::time::Duration;

use mcp_core::code::{
    HEADER_MISMATCH, INTERNAL_ERROR, INVALID_PARAMS, INVALID_REQUEST, PARSE_ERROR,
    UNSUPPORTED_VERSION,
};
use serde_json::Value;

#[cfg(feature = "http")]
use crate::Challenge;
use crate::secrets::Secrets;

/// A failure to connect, or of one request.
///
/// Its text names a server by origin or program alone. It holds no URL's path or query, no
/// argument, and no value of a header or variable that the client was given.
#[derive(Clone, thiserror::Error)]
#[error("{}", .0.message)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    may_have_acted: bool,
    status: Option<u16>,
    is_about_session: bool,
    reply: Option<mcp_catalog::Error>,
    #[cfg(feature = "http")]
    challenge: Option<Challenge>,
    stderr_tail: String,
}

/// What an [`Error`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The caller gave a URL, header or other value that cannot be used.
    Invalid,
    /// The program did not start, or the address did not answer.
    Unreachable,
    /// The connection ended or broke.
    Disconnected,
    /// No reply came in time.
    Timeout,
    /// The server answered with a JSON-RPC error: see [`Error::reply`].
    Reply,
    /// The server answered with an HTTP error and no JSON-RPC one: see [`Error::status`].
    Http,
    /// The server wants credentials, or better ones: see `Error::challenge`.
    Unauthorized,
    /// An OAuth sign-in failed, or could not be stored or read back.
    SignIn,
    /// The server no longer knows the session, and a new one did not help.
    SessionEnded,
    /// The server broke the protocol, or speaks no revision that the client does.
    Protocol,
    /// The server went over one of the [`Limits`](crate::Limits).
    Limit,
    /// The server asked a question that the client could not answer.
    Unanswered,
    /// The [task](crate::Task) was cancelled, by the server or by a client.
    Cancelled,
}

impl Error {
    /// What the error is about.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Whether the server may have carried out some of the request. If not, repeating it is safe.
    pub fn may_have_acted(&self) -> bool {
        self.0.may_have_acted
    }

    /// The server's JSON-RPC error, word for word, ready for a proxy to return. Unlike this
    /// error's own text, it may repeat a credential.
    pub fn reply(&self) -> Option<&mcp_catalog::Error> {
        self.0.reply.as_ref()
    }

    /// The code of the server's JSON-RPC error.
    pub fn code(&self) -> Option<i64> {
        match self.reply()?.kind() {
            mcp_catalog::ErrorKind::Code(code) => Some(code),
            _ => None,
        }
    }

    /// The HTTP status, if the server answered with a failing one.
    pub fn status(&self) -> Option<u16> {
        self.0.status
    }

    /// What the server said of the credentials that it wants.
    #[cfg(feature = "http")]
    pub fn challenge(&self) -> Option<&Challenge> {
        self.0.challenge.as_ref()
    }

    /// The last output of a program that could not be connected to. Once connected, use
    /// [`Client::stderr_tail`](crate::Client::stderr_tail).
    pub fn stderr_tail(&self) -> &str {
        &self.0.stderr_tail
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.into(),
            may_have_acted: false,
            status: None,
            is_about_session: false,
            reply: None,
            #[cfg(feature = "http")]
            challenge: None,
            stderr_tail: String::new(),
        }))
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    pub(crate) fn disconnected(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Disconnected, message)
    }

    pub(crate) fn protocol(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Protocol, message).with_may_have_acted(true)
    }

    pub(crate) fn timeout(limit: Duration) -> Self {
        Self::new(ErrorKind::Timeout, format!("the server did not answer within {limit:?}"))
    }

    pub(crate) fn too_large(limit: usize) -> Self {
        let message = format!("the server's message is over the limit of {limit} bytes");
        Self::new(ErrorKind::Limit, message).with_may_have_acted(true)
    }

    /// Reads the `error` of a response, however malformed.
    pub(crate) fn from_reply(mut error: Value, secrets: &Secrets) -> Self {
        let code = error.get("code").and_then(Value::as_i64).unwrap_or(INTERNAL_ERROR);
        let text = error.get("message").unwrap_or(&error).as_str().unwrap_or("no message");
        let message = format!("the server answered with error {code}: {:.500}", secrets.hide(text));
        let mut reply = mcp_catalog::Error::new(mcp_catalog::ErrorKind::Code(code), text);
        if let Some(data) = error.get_mut("data") {
            reply = reply.with_data(data.take());
        }
        let is_refusal = matches!(
            code,
            PARSE_ERROR | INVALID_PARAMS..=INVALID_REQUEST | UNSUPPORTED_VERSION..=HEADER_MISMATCH
        );
        let mut error = Self::new(ErrorKind::Reply, message).with_may_have_acted(!is_refusal);
        error.0.reply = Some(reply);
        error
    }

    pub(crate) fn with_may_have_acted(mut self, may_have_acted: bool) -> Self {
        self.0.may_have_acted = may_have_acted;
        self
    }

    pub(crate) fn about_session(mut self, is_about_session: bool) -> Self {
        self.0.is_about_session = is_about_session;
        self
    }

    /// Whether the server seems to miss a session, whether or not the request named one.
    pub(crate) fn is_about_session(&self) -> bool {
        self.0.is_about_session
    }

    pub(crate) fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    pub(crate) fn with_status(mut self, status: u16) -> Self {
        self.0.status = Some(status);
        self
    }

    #[cfg(feature = "http")]
    pub(crate) fn with_challenge(mut self, challenge: Challenge) -> Self {
        self.0.challenge = Some(challenge);
        self
    }

    pub(crate) fn with_stderr_tail(mut self, tail: String) -> Self {
        self.0.stderr_tail = tail;
        self
    }
}

/// Leaves out the server's own words, which may repeat a credential.
impl std::fmt::Debug for Error {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Error")
            .field("kind", &self.0.kind)
            .field("message", &self.0.message)
            .field("may_have_acted", &self.0.may_have_acted)
            .finish_non_exhaustive()
    }
}
