// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The span of each request, and the trace context that goes with it.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::{Arc, Mutex};

use mcp_client::{Client, Request};
use serde_json::{Value, json};
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id, Record};
use tracing::subscriber::DefaultGuard;
use tracing::{Instrument, Span};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::Registry;

use crate::mock::Mock;
use crate::wire::Wire;
use crate::{discovered, options, text};

/// The client's spans that have closed.
#[derive(Clone, Default)]
struct Closed(Arc<Mutex<Vec<Value>>>);

#[derive(Default)]
struct Fields(BTreeMap<&'static str, String>);

impl Visit for Fields {
    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.0.insert(field.name(), format!("{value:?}").trim_matches('"').to_owned());
    }
}

impl Layer<Registry> for Closed {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, Registry>) {
        let (span, mut fields) = (context.span(id).unwrap(), Fields::default());
        attributes.record(&mut fields);
        fields.0.extend(span.parent().map(|parent| ("parent", parent.name().to_owned())));
        span.extensions_mut().insert(fields);
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, context: Context<'_, Registry>) {
        values.record(context.span(id).unwrap().extensions_mut().get_mut::<Fields>().unwrap());
    }

    fn on_close(&self, id: Id, context: Context<'_, Registry>) {
        let span = context.span(&id).unwrap();
        if span.name() == "mcp.client" {
            self.0.lock().unwrap().push(json!(span.extensions().get::<Fields>().unwrap().0));
        }
    }
}

impl Closed {
    fn record() -> (Self, DefaultGuard) {
        // While there is only one subscriber, a thread without it can turn a span off for all.
        static OTHER: std::sync::OnceLock<tracing::Dispatch> = std::sync::OnceLock::new();
        OTHER.get_or_init(|| Registry::default().into());
        let closed = Self::default();
        (closed.clone(), tracing::subscriber::set_default(Registry::default().with(closed)))
    }

    fn last(&self) -> Value {
        self.0.lock().unwrap().last().unwrap().clone()
    }
}

#[tokio::test]
async fn a_span_names_its_request_and_holds_no_argument() {
    let (closed, _guard) = Closed::record();
    let server = Mock::start(|seen| match seen.what().as_str() {
        "server/discover" => seen.result(discovered()),
        _ => seen.result(text("canary")),
    })
    .await;
    let client = Client::connect(server.endpoint(), options()).await.unwrap();
    let call = client.call_tool("get_page", json!({"key": "canary"}));
    call.instrument(tracing::info_span!("host")).await.unwrap();
    let expected = json!({
        "parent": "host",
        "otel.name": "tools/call get_page",
        "otel.kind": "client",
        "mcp.method.name": "tools/call",
        "mcp.protocol.version": "2026-07-28",
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "get_page",
        "jsonrpc.request.id": "2",
        "network.transport": "tcp",
        "server.address": "127.0.0.1",
        "server.port": server.origin.rsplit(':').next(),
    });
    assert_eq!(closed.last(), expected);

    client.send(Request::read_resource("file:///a")).await.unwrap();
    assert_eq!(closed.last()["otel.name"], "resources/read");
    assert_eq!(closed.last()["mcp.resource.uri"], "file:///a");
    client.send(Request::get_prompt("plan", json!({}))).await.unwrap();
    assert_eq!(closed.last()["otel.name"], "prompts/get plan");
    assert_eq!(closed.last()["gen_ai.prompt.name"], "plan");
}

#[tokio::test]
async fn a_span_says_how_its_request_failed() {
    let (closed, _guard) = Closed::record();
    let (client, mut wire) = Wire::legacy(options()).await;
    let call = || client.call_tool("t", json!({}));
    let failure = || {
        let span = closed.last();
        assert!(!span.to_string().contains("canary"), "{span}");
        assert_eq!(span["mcp.protocol.version"], "2025-06-18");
        json!([span["otel.status_code"], span["error.type"], span["rpc.response.status_code"]])
    };

    let _ =
        tokio::join!(call(), wire.answer("tools/call", json!({"content": [], "isError": true})));
    assert_eq!(failure(), json!(["error", "tool_error", null]));
    let _ = tokio::join!(call(), async {
        let request = wire.expect("tools/call").await;
        wire.send(crate::error(&request, -32602, "canary")).await;
    });
    assert_eq!(failure(), json!(["error", "-32602", "-32602"]));
    tokio::select! { _ = call() => panic!(), _ = wire.expect("tools/call") => {} }
    assert_eq!(failure(), json!(["error", "Cancelled", null]));
    let _ = tokio::join!(call(), async { drop(wire) });
    assert_eq!(failure(), json!(["error", "Disconnected", null]));
}

#[tokio::test]
async fn the_context_of_the_requests_own_span_goes_in_meta() {
    let (_closed, _guard) = Closed::record();
    let options = options().with_trace_context(|keys| {
        let span = Span::current().metadata().unwrap().name();
        for (key, value) in [("traceparent", span), ("tracestate", ""), ("progressToken", "x")] {
            keys.insert(key.to_owned(), value.to_owned());
        }
    });
    let (client, mut wire) = Wire::legacy(options).await;
    let relayed = Request::new("ping").with_meta("traceparent", "old").with_meta("baggage", "a=1");
    for (request, meta) in [
        (Request::new("ping"), json!({"traceparent": "mcp.client"})),
        (relayed, json!({"traceparent": "mcp.client", "baggage": "a=1"})),
    ] {
        let (_, sent) = tokio::join!(client.send(request), wire.answer("ping", json!({})));
        assert_eq!(sent["params"]["_meta"], meta);
    }
}
