// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `/metrics`, for Prometheus.
//!
//! Many processes make calls on one store, so calls are counted from the trail when a scrape comes.
//! A call itself pays nothing for that.

mod exposition;
mod tally;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use http::header::{CACHE_CONTROL, CONTENT_TYPE};
use http::request::Parts;
use hub_api::{Health, Result};
use mcp_transport_http::Rejection;
use tokio::sync::Mutex;

use self::exposition::Exposition;
use self::tally::Tally;
use super::identity;
use crate::call::Core;

struct Metrics {
    core: Arc<Core>,
    /// Held throughout a scrape, so that two at once count nothing twice.
    counted: Mutex<Counted>,
}

struct Counted {
    tally: Tally,
    /// The last entry that has been counted.
    last_id: i64,
}

/// Counts from now on. To start from the whole trail would look like a burst of calls after a restart.
pub(super) fn route(core: Arc<Core>) -> Result<Router> {
    let last_id = core.shared.store.newest_entry_id()?;
    let metrics =
        Metrics { core, counted: Mutex::new(Counted { tally: Tally::default(), last_id }) };
    Ok(Router::new().route("/metrics", get(scrape)).with_state(Arc::new(metrics)))
}

/// `Host` and `Origin` are not checked: a browser never adds a bearer token by itself.
async fn scrape(State(metrics): State<Arc<Metrics>>, request: Parts) -> Response {
    let refuse = |rejection: Rejection| rejection.into_response().map(Body::new);
    if let Err(rejection) = identity::operator(&metrics.core, &request) {
        return refuse(rejection);
    }
    match metrics.read().await {
        Ok(text) => {
            let headers = [(CONTENT_TYPE, exposition::MEDIA_TYPE), (CACHE_CONTROL, "no-store")];
            (headers, text).into_response()
        }
        Err(error) => {
            tracing::error!(%error, "cannot read the metrics");
            refuse(Rejection::unavailable("the hub cannot read its store"))
        }
    }
}

impl Metrics {
    async fn read(&self) -> Result<String> {
        let (store, snapshot) = (&self.core.shared.store, self.core.snapshot()?);
        let mut services = self.core.state.health(&snapshot, Duration::ZERO).await;
        services.retain(|it| it.status != Health::Archived);

        let mut counted = self.counted.lock().await;
        for it in &services {
            counted.tally.expect(it.service.slug());
        }
        let newest = store.newest_entry_id()?;
        while counted.last_id < newest {
            let stretch = store.calls_after(counted.last_id, newest).await?;
            stretch.calls.iter().for_each(|call| counted.tally.add(call));
            counted.last_id = stretch.last_id;
        }

        let mut text = Exposition::default();
        counted.tally.write(&mut text);
        text.family("housekey_approvals_waiting", "gauge", "Calls that wait for the owner.");
        text.sample("", &[], store.count_waiting_approvals().await?);
        text.family("housekey_service_up", "gauge", "Whether a service takes calls.");
        for it in services {
            text.sample("", &[("service", it.service.slug())], u8::from(it.status == Health::Up));
        }
        Ok(text.finish())
    }
}
