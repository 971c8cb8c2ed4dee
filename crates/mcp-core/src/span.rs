// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A request's `tracing` span, with the names of OpenTelemetry's conventions for MCP.
//!
//! Arguments, results and error messages are never recorded, since they may hold secrets.

use mcp_catalog::{Error, ErrorKind};
use tracing::field::{Empty, display};
use tracing::{Span, info_span};

use crate::id::Id;
use crate::message::Incoming;
use crate::method::Method;
use crate::reply::{Body, error_code};
use crate::session::Shared;
use crate::{Revision, Session};

/// What a client sent is cut to this many bytes. It is W3C's limit for `tracestate`.
const MAX_TEXT_BYTES: usize = 512;

/// Sets `network.transport` for the spans of `session`. A request with HTTP headers has `tcp`.
pub fn set_transport<C>(session: &Session<C>, name: &'static str) {
    session.0.transport.get_or_init(|| name);
}

/// Nothing is computed for a span that no subscriber wants.
pub(crate) fn open<C>(session: &Shared<C>, request: &Incoming, revision: Revision) -> Span {
    let Incoming { id, method, params, headers, .. } = request;
    let name_in = |wanted| params.name().ok().filter(|_| *method == wanted).map(cut);
    let has_uri =
        || matches!(method, Method::ReadResource | Method::Subscribe | Method::Unsubscribe);
    let span = info_span!(
        target: "mcp::server",
        "mcp.server",
        otel.name = match name_in(Method::CallTool).or(name_in(Method::GetPrompt)) {
            Some(target) => format!("{} {target}", method.as_str()),
            None => cut(method.as_str()).to_owned(),
        },
        otel.kind = "server",
        otel.status_code = Empty,
        mcp.method.name = cut(method.as_str()),
        mcp.protocol.version = revision.as_str(),
        mcp.resource.uri = params.text("uri").ok().filter(|_| has_uri()).map(cut),
        gen_ai.operation.name = (*method == Method::CallTool).then_some("execute_tool"),
        gen_ai.tool.name = name_in(Method::CallTool),
        gen_ai.prompt.name = name_in(Method::GetPrompt),
        jsonrpc.request.id = match id {
            Id::Integer(number) => number.to_string(),
            Id::Text(text) => cut(text).to_owned(),
        },
        network.transport = headers.as_ref().map(|_| "tcp").or(session.transport.get().copied()),
        traceparent = params.meta.text("traceparent").map(cut),
        tracestate = params.meta.text("tracestate").map(cut),
        "error.type" = Empty,
        rpc.response.status_code = Empty,
    );
    if let Some(prepare) = session.setup.on_span.as_ref().filter(|_| !span.is_disabled()) {
        prepare(&span, &params.meta.to_object());
    }
    span
}

pub(crate) fn record_outcome(span: &Span, outcome: &Result<Body, Error>, revision: Revision) {
    match outcome {
        _ if span.is_disabled() => {}
        Ok(body) if body.is_tool_error() => {
            span.record("error.type", "tool_error").record("otel.status_code", "error");
        }
        Err(error) if error.kind() != ErrorKind::InputRequired => {
            record_error(span, error, revision);
        }
        _ => {}
    }
}

pub(crate) fn record_error(span: &Span, error: &Error, revision: Revision) {
    let code = display(error_code(error.kind(), revision));
    span.record("error.type", &code).record("rpc.response.status_code", &code);
    span.record("otel.status_code", "error");
}

fn cut(text: &str) -> &str {
    text.get(..text.floor_char_boundary(MAX_TEXT_BYTES)).unwrap_or_default()
}
