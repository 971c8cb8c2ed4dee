// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `/connect`: lets a tunnel in, and upgrades its connection.

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::response::Response;
use axum::routing::get;
use http::header::{SEC_WEBSOCKET_VERSION, UPGRADE};
use http::{HeaderValue, StatusCode};
use hyper_util::rt::TokioIo;
use mcp_transport_http::Rejection;
use tokio_tungstenite::tungstenite::handshake::server::create_response_with_body;
use tunnel::{Socket, TunnelLimits};

use super::identity::Bearer;
use super::tunnel_session::Session;
use crate::backends::tunnel::Tunnel;
use crate::call::Core;

/// `url` is where this hub listens.
pub(super) fn route(core: Arc<Core>, limits: TunnelLimits, url: Arc<str>) -> Router {
    let answer = move |request: Request| {
        let upgraded = upgrade(core, limits, url, request);
        std::future::ready(upgraded.unwrap_or_else(|no| no.into_response().map(Body::new)))
    };
    Router::new().route(tunnel::PATH, get(answer))
}

/// `Host` and `Origin` are not checked: no page can put a bearer token on a WebSocket, and a
/// tunnel reads 403 as "archived".
fn upgrade(
    core: Arc<Core>,
    limits: TunnelLimits,
    url: Arc<str>,
    mut request: Request,
) -> Result<Response, Rejection> {
    let Bearer { token, snapshot } = Bearer::of(&core, request.headers())?;
    let service = token.about.service.as_ref().and_then(|slug| snapshot.services.get(slug));
    let other_kind = || Rejection::unauthorized("this path takes a tunnel's token");
    let service = service.ok_or_else(other_kind)?;
    if service.declared.archived {
        return Err(Rejection::new(StatusCode::FORBIDDEN, "the service is archived"));
    }
    let tunnel = Tunnel::of(service.backend()).ok_or_else(other_kind)?;
    let response = create_response_with_body(&request, Body::empty).map_err(|_| {
        Rejection::new(StatusCode::UPGRADE_REQUIRED, "this path takes a WebSocket")
            .with_header(UPGRADE, HeaderValue::from_static("websocket"))
            .with_header(SEC_WEBSOCKET_VERSION, HeaderValue::from_static("13"))
    })?;
    if core.is_closing() {
        return Err(Rejection::unavailable("the hub is stopping"));
    }
    let unregistered = tunnel.admit(limits.max_unregistered).ok_or_else(|| {
        Rejection::unavailable("too many sockets of this service are waiting to register")
    })?;

    let upgrading = hyper::upgrade::on(&mut request);
    let max_message_bytes = core.shared.config.max_upstream_message_bytes;
    let session = Session {
        core,
        tunnel,
        token_hash: token.hash.clone(),
        token_id: token.id.clone(),
        limits,
        url,
    };
    tokio::spawn(async move {
        if let Ok(stream) = upgrading.await {
            let socket = Socket::accepted(TokioIo::new(stream), max_message_bytes).await;
            session.run(socket, unregistered).await;
        }
    });
    Ok(response)
}
