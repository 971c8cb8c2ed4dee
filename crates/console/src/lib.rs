// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

#![doc = include_str!("../README.md")]

mod access;
mod activity;
mod approvals;
mod assets;
mod audit;
mod draft;
mod exact;
mod guard;
mod page;
mod session;
mod sign_in;
mod status;
mod zone;

use std::sync::Arc;
use std::time::Duration;

use axum::routing::{get, post};
use axum::{Router, middleware};
use hub::{Hub, Listener};
use hub_api::request::Request;
use mcp_transport_http::OriginGuard;

use self::draft::Drafts;
use self::page::{Problem, Result};

/// The console's bounds. Each has a row in docs/console.md.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// How long a browser stays signed in.
    pub session_lifetime: Duration,
    /// How many sessions may be open. One more ends the oldest.
    pub sessions: usize,
    /// How many tools or records a page lists.
    pub rows: u32,
    /// The size of a form.
    pub form_bytes: usize,
    /// How long a form may take to arrive.
    pub form_wait: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            session_lifetime: Duration::from_hours(30 * 24),
            sessions: 64,
            rows: 100,
            form_bytes: 16 << 10,
            form_wait: Duration::from_secs(30),
        }
    }
}

/// What every request shares.
struct Console {
    hub: Hub,
    hosts: OriginGuard,
    /// Whether browsers are known to reach it over TLS.
    has_tls: bool,
    drafts: Drafts,
    limits: Limits,
}

type State = axum::extract::State<Arc<Console>>;

/// The console's routes, for `listener` to serve. `has_tls` says that browsers reach it over TLS,
/// perhaps through a proxy.
pub fn routes(hub: &Hub, listener: &Listener, has_tls: bool, limits: Limits) -> Router {
    let console = Arc::new(Console {
        hub: hub.clone(),
        hosts: listener.origin_guard(),
        has_tls,
        drafts: Drafts::new(limits.sessions),
        limits,
    });
    Router::new()
        .route("/", get(approvals::all))
        .route("/approvals", get(approvals::all))
        .route("/approvals/{id}", get(approvals::one).post(approvals::decide))
        .route("/live/pending", get(approvals::pending_ids))
        .route("/live/cards", get(approvals::cards))
        .route("/live/standings", get(approvals::standings))
        .route("/live/rule/{id}", get(approvals::rule))
        .route("/access", get(access::overview))
        .route("/rules", get(access::rules).post(access::revoke_rule))
        .route("/proposals", get(access::proposals).post(access::dismiss_proposal))
        .route("/activity", get(activity::summary))
        .route("/audit", get(audit::records))
        .route("/status", get(status::services).post(status::restart))
        .route("/sign-in", get(sign_in::form).post(sign_in::sign_in))
        .route("/sign-out", post(sign_in::sign_out))
        .route("/assets/{name}", get(assets::file))
        .fallback(async || Problem::not_found("there is no such page"))
        .layer(middleware::from_fn(page::lead_back))
        .layer(middleware::from_fn_with_state(console.clone(), session::name_token))
        .layer(middleware::from_fn_with_state(console.clone(), guard::protect))
        .with_state(console)
}

impl Console {
    async fn admin<R: Request>(&self, request: R) -> Result<R::Reply> {
        Ok(self.hub.admin_without_waiting().send(request).await?)
    }
}
