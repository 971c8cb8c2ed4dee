// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use mcp_registry::{Call, Registry};
use serde_json::json;
use tracing::{Instrument, Span, dispatcher, info_span};

use crate::support::call;

fn current() -> &'static str {
    Span::current().metadata().map_or("none", |span| span.name())
}

#[tokio::test]
async fn the_host_s_span_is_current_in_a_mutation_and_in_its_blocking_work() {
    let _subscriber = tracing::subscriber::set_default(tracing_subscriber::registry());
    let registry = Registry::new();
    let write = |call: Call| async move {
        let subscriber = dispatcher::get_default(Clone::clone);
        let blocking = call.blocking(move || dispatcher::with_default(&subscriber, current)).await;
        format!("{} {}", current(), blocking.unwrap())
    };
    registry.add("write", write).unwrap();
    let result = call(&registry, "write", json!({})).instrument(info_span!("host")).await;
    assert_eq!(result.to_text(), "host host");
}
