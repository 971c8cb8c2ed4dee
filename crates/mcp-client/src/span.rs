// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! One `tracing` span for each request, named as OpenTelemetry's conventions for MCP have it.
//!
//! No argument, result or error text goes into a span: any of them may hold a secret.

use mcp_catalog::Object;
use tracing::field::Empty;
use tracing::{Span, info_span};

use crate::connection::{Connection, OpenTransport};
use crate::options::TraceContext;
use crate::{Error, Request, Revision, lock};

/// The keys of `_meta` that W3C's trace context travels in.
const CONTEXT_KEYS: [&str; 3] = ["traceparent", "tracestate", "baggage"];

impl Connection {
    /// Nothing but the check for a subscriber runs unless there is one.
    pub(crate) fn span(&self, id: u64, request: &Request, stateless: Option<Revision>) -> Span {
        let method = &*request.method;
        let name_if = |wanted| request.name().filter(|_| method == wanted);
        let span = info_span!(
            target: "mcp::client",
            "mcp.client",
            otel.name = match name_if("tools/call").or(name_if("prompts/get")) {
                Some(target) => format!("{method} {target}"),
                None => method.to_owned(),
            },
            otel.kind = "client",
            otel.status_code = Empty,
            mcp.method.name = method,
            mcp.protocol.version = self.revision_of(request, stateless).map(Revision::as_str),
            mcp.resource.uri = resource_of(request),
            gen_ai.operation.name = (method == "tools/call").then_some("execute_tool"),
            gen_ai.tool.name = name_if("tools/call"),
            gen_ai.prompt.name = name_if("prompts/get"),
            jsonrpc.request.id = id.to_string(),
            network.transport = Empty,
            server.address = Empty,
            server.port = Empty,
            "error.type" = Empty,
            rpc.response.status_code = Empty,
        );
        if !span.is_disabled() {
            self.record_transport(&span);
        }
        span
    }

    /// What the host's tracer wants sent with the request of `span`.
    pub(crate) fn trace_context(&self, span: &Span) -> TraceContext {
        let mut context = TraceContext::new();
        if let Some(inject) = &self.router.options.inject_context {
            span.in_scope(|| inject(&mut context));
            context.retain(|key, value| CONTEXT_KEYS.contains(&key.as_str()) && !value.is_empty());
        }
        context
    }

    /// `None` until the handshake has settled it.
    fn revision_of(&self, request: &Request, stateless: Option<Revision>) -> Option<Revision> {
        let is_settled = request.method != "initialize";
        stateless.or_else(|| is_settled.then(|| lock(&self.server).revision()))
    }

    fn record_transport(&self, span: &Span) {
        match &self.transport {
            OpenTransport::Shared => {}
            OpenTransport::Process(_) => _ = span.record("network.transport", "pipe"),
            OpenTransport::Http(http) => {
                let (host, port) = http.address();
                span.record("network.transport", "tcp");
                span.record("server.address", host);
                span.record("server.port", port);
            }
        }
    }
}

fn resource_of(request: &Request) -> Option<&str> {
    request.params.get("uri").filter(|_| request.method.starts_with("resources/"))?.as_str()
}

pub(crate) fn record_reply(span: &Span, reply: &Result<Object, Error>) {
    match reply {
        _ if span.is_disabled() => {}
        Ok(result) if result.get("isError").is_some_and(|it| it == true) => {
            record_failure(span, "tool_error");
        }
        Ok(_) => {}
        Err(error) => record_error(span, error),
    }
}

pub(crate) fn record_error(span: &Span, error: &Error) {
    match error.code() {
        Some(code) => {
            span.record("rpc.response.status_code", code.to_string());
            record_failure(span, &code.to_string());
        }
        None => record_failure(span, &format!("{:?}", error.kind())),
    }
}

pub(crate) fn record_failure(span: &Span, kind: &str) {
    span.record("error.type", kind).record("otel.status_code", "error");
}
