// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The span of each request.

use std::fmt::Debug;
use std::sync::{Arc, Mutex};

use mcp_catalog::Context as Request;
use mcp_core::Message;
use serde_json::{Value, json};
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Level, Span, Subscriber, info_span};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::client::{Client, LEGACY, MODERN, finish};
use crate::host::Host;

const PARENT: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";

/// The fields of the span that was made last.
#[derive(Clone, Default)]
struct LastSpan(Arc<Mutex<Value>>);

impl LastSpan {
    fn set(&self, field: &Field, value: &dyn Debug) {
        self.0.lock().unwrap()[field.name()] = format!("{value:?}").trim_matches('"').into();
    }

    fn take(&self) -> Value {
        self.0.lock().unwrap().take()
    }
}

impl<S: Subscriber> Layer<S> for LastSpan {
    fn on_new_span(&self, span: &Attributes<'_>, _: &Id, _: Context<'_, S>) {
        self.take();
        span.record(&mut |field: &Field, value: &dyn Debug| self.set(field, value));
    }

    fn on_record(&self, _: &Id, values: &Record<'_>, _: Context<'_, S>) {
        values.record(&mut |field: &Field, value: &dyn Debug| self.set(field, value));
    }
}

/// While a single subscriber exists, `tracing` lets whichever thread first reaches a span decide for
/// all whether it is wanted. Other tests reach ours with no subscriber, so this keeps a second one.
fn subscribe(subscriber: impl Subscriber + Send + Sync) -> impl Sized {
    let second = tracing::Dispatch::new(tracing_subscriber::registry());
    (second, tracing::subscriber::set_default(subscriber))
}

#[test]
fn a_span_has_the_conventional_fields_and_no_arguments() {
    let (last, parents) = (LastSpan::default(), Arc::<Mutex<Vec<Value>>>::default());
    let _subscriber = subscribe(tracing_subscriber::registry().with(last.clone()));
    let seen = parents.clone();
    let server = Arc::<Host>::default()
        .builder()
        .on_span(move |_, meta| seen.lock().unwrap().extend(meta.get("traceparent").cloned()))
        .build();
    let client = Client::open(&server, LEGACY);
    assert_eq!(last.take()["otel.name"], "initialize");

    let meta = json!({"traceparent": PARENT, "baggage": "secret"});
    client
        .result("tools/call", json!({"name": "echo", "arguments": {"a": "secret"}, "_meta": meta}));
    let expected = json!({
        "otel.name": "tools/call echo", "otel.kind": "server", "mcp.method.name": "tools/call",
        "mcp.protocol.version": "2025-11-25", "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "echo", "jsonrpc.request.id": "1", "traceparent": PARENT,
    });
    assert_eq!(last.take(), expected);
    assert_eq!(*parents.lock().unwrap(), [PARENT]);

    client.request("resources/read", json!({"uri": "note://1"}));
    let span = last.take();
    assert_eq!([&span["otel.name"], &span["mcp.resource.uri"]], ["resources/read", "note://1"]);

    let client = Client::open(&server, MODERN);
    for (tool, kind, code) in [
        ("absent", json!("-32602"), json!("-32602")),
        ("rich", json!("tool_error"), Value::Null),
        ("ask", Value::Null, Value::Null),
    ] {
        client.request("tools/call", json!({"name": tool}));
        let span = last.take();
        assert_eq!([&span["error.type"], &span["rpc.response.status_code"]], [&kind, &code]);
        assert_eq!(span["otel.status_code"] == "error", !kind.is_null());
    }
}

#[test]
fn a_handler_runs_in_its_request_s_span_or_else_in_the_host_s() {
    let current = |_: Value, _: Request| async {
        Ok(json!({"span": Span::current().metadata().map(|span| span.name())}))
    };
    let server = Arc::<Host>::default().builder().method("acme/span", current).unwrap().build();
    for (level, expected) in [(Level::INFO, "mcp.server"), (Level::WARN, "host")] {
        let filter = Targets::new().with_default(Level::INFO).with_target("mcp", level);
        let _subscriber = subscribe(tracing_subscriber::registry().with(filter));
        let client = Client::open(&server, MODERN);
        let message = Message::parse(client.message("acme/span", json!({})).to_string().as_bytes());
        let mut work = info_span!("host").in_scope(|| client.handle(message)).unwrap();
        assert_eq!(finish(&mut work).unwrap()["result"]["span"], expected);
    }
}
