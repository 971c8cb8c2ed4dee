// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Which path leads where.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use http::header::{CACHE_CONTROL, CONTENT_TYPE};
use http::request::Parts;
use http::{Request, StatusCode};
use hub_api::OWNER_SERVICE;
use hyper::body::Incoming;
use mcp_transport_http::{Endpoint, Transport};
use tower_service::Service;

use super::identity::{Agents, Operator};
use super::seats::Seat;
use super::{admin, hooks, identity};
use crate::base::{Caller, HOOK};
use crate::call::Core;
use crate::hub::Hub;

pub(super) struct Routes {
    core: Arc<Core>,
    agents: Endpoint<Caller>,
    hooks: Endpoint<Caller>,
    owner: Endpoint<Operator>,
    others: Router,
}

/// The MCP paths are told apart here rather than by the router, which costs more per request.
pub(super) enum Route<'a> {
    AllServices,
    Service(&'a str),
    Admin,
    Hook,
    Other,
}

impl<'a> Route<'a> {
    pub(super) fn of(path: &'a str) -> Self {
        let path = path.strip_suffix('/').unwrap_or(path);
        match path.strip_prefix("/mcp/") {
            Some(OWNER_SERVICE) => Self::Admin,
            Some(slug) => Self::Service(slug),
            None if path == "/mcp" => Self::AllServices,
            None if path.strip_prefix('/') == Some(HOOK) => Self::Hook,
            None => Self::Other,
        }
    }
}

impl Routes {
    pub(super) fn new(hub: &Hub, transport: &Transport, others: Router) -> Self {
        let core = hub.core().clone();
        let for_owner = core.clone();
        let owner = move |request: &Parts| identity::operator(&for_owner, request);
        let admin = admin::server(hub.admin_catalog().clone());
        let own = Router::new().route("/health", get(health)).route("/healthz", get(health));
        Self {
            agents: transport.clone().endpoint(hub.server(), Agents(core.clone())),
            hooks: transport.clone().endpoint(hooks::server(core.clone()), Agents(core.clone())),
            owner: transport.clone().endpoint(admin, owner),
            others: own.with_state(core.clone()).merge(others),
            core,
        }
    }

    pub(super) async fn answer(
        &self,
        request: Request<Incoming>,
        peer: SocketAddr,
        seat: &Arc<Seat>,
    ) -> Response {
        let watch = |request: Request<Incoming>| request.map(|body| seat.watch_request(body));
        let watched = |response: http::Response<mcp_transport_http::Body>| {
            if is_turned_away(response.status()) {
                return response.map(Body::new);
            }
            response.map(|body| Body::new(seat.watch_response(body)))
        };
        let response = match Route::of(request.uri().path()) {
            Route::AllServices | Route::Service(_) => {
                watched(self.agents.handle(watch(request)).await)
            }
            Route::Admin => watched(Box::pin(self.owner.handle(watch(request))).await),
            Route::Hook => watched(Box::pin(self.hooks.handle(watch(request))).await),
            Route::Other => self.others.clone().call(request).await.into_response(),
        };
        if is_turned_away(response.status()) {
            tracing::info!(%peer, status = response.status().as_u16(), "a request was turned away");
        }
        response
    }

    /// Starts new services, and ends the sessions and streams of tokens that have stopped working.
    pub(super) async fn follow_changes(&self) -> Infallible {
        let mut changes = self.core.state.watch();
        loop {
            if let Ok(snapshot) = self.core.snapshot() {
                for service in snapshot.services.values() {
                    service.start();
                }
                let is_dead = |hash: &Arc<str>| snapshot.token(hash).is_none();
                for endpoint in [&self.agents, &self.hooks] {
                    endpoint.disconnect(|caller| caller.token.as_ref().is_some_and(is_dead));
                }
            }
            changes.next().await;
        }
    }

    pub(super) async fn shutdown(&self) {
        tokio::join!(self.agents.shutdown(), self.hooks.shutdown(), self.owner.shutdown());
    }
}

fn is_turned_away(status: StatusCode) -> bool {
    matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
}

/// Says nothing of the services, since anybody may ask.
async fn health(State(core): State<Arc<Core>>) -> impl IntoResponse {
    let is_well = !core.is_closing() && core.snapshot().is_ok() && !core.shared.log.is_failing();
    let (status, body) = if is_well {
        (StatusCode::OK, r#"{"status":"ok"}"#)
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, r#"{"status":"unavailable"}"#)
    };
    (status, [(CONTENT_TYPE, "application/json"), (CACHE_CONTROL, "no-store")], body)
}
