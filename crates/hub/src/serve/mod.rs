// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Serving over HTTP: the listener, its connections, and its end.

mod admin;
mod connect;
mod hooks;
mod identity;
mod metrics;
mod routes;
mod seats;
mod sessions;
mod stall;
mod tls;
mod tunnel_session;

use std::convert::Infallible;
use std::fmt;
use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hub_api::{Error, Result};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use mcp_catalog::{BoxFuture, Cancellation};
use mcp_transport_http::{OriginGuard, Transport};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket, TcpStream, lookup_host};
use tokio::time::{sleep, timeout};
use tunnel::TunnelLimits;

use self::routes::Routes;
use self::seats::{Seat, Seats};
use self::stall::StallGuard;
use self::tls::Tls;
use crate::hub::Hub;

/// How long connections have to send their last replies, once every call has ended.
const LAST_WRITES: Duration = Duration::from_secs(2);

/// How many connections the system holds until they are accepted. With the usual 128, a burst makes
/// other clients try again a second later.
const BACKLOG: u32 = 4096;
/// How often a full listener looks again for a connection that may be closed.
const LOOK_FOR_ROOM: Duration = Duration::from_millis(20);

/// How to serve over HTTP. Start from the default and set the fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HttpConfig {
    /// The PEM files of a certificate chain and of its key. They are read again when they change.
    pub tls: Option<(PathBuf, PathBuf)>,
    /// Whether a proxy in front adds TLS, so that plain HTTP may be served beyond loopback.
    pub behind_proxy: bool,
    /// The names that the hub is reached under, besides local ones. With none, a hub that is meant
    /// to be reached from elsewhere takes any.
    pub hosts: Vec<String>,
    /// How many connections may be open: 4,096. A further one takes the place of one that has shown
    /// no token, is idle, or is slow to upload. If there is none, it waits. Keep this well under the
    /// process's limit on open files.
    pub max_connections: usize,
    /// How long a connection may take over its handshake, or its next request's headers: 60 s.
    pub header_timeout: Duration,
    /// How long a client may read nothing of a response before its connection is closed: 30 s.
    pub write_timeout: Duration,
    /// The limits on messages, sessions and streams. Its origin guard is replaced.
    pub transport: Transport,
    /// The limits on tunnels.
    pub tunnel: TunnelLimits,
    /// Whether `/metrics` is served: false, which leaves that path to [`Listener::with_routes`].
    pub metrics: bool,
}

/// A bound socket, and what will be served on it.
///
/// | Path | For |
/// |---|---|
/// | `/mcp`, `/mcp/SLUG` | An account's token |
/// | `/mcp/housekey` | The owner's token, or for `status` a monitor's |
/// | `/metrics` | Either of those, if [`HttpConfig::metrics`] is set |
/// | `/hook` | An account's token, from `housekey hook --hub` |
/// | `/connect` | A tunnel's token |
/// | `/health` | Anybody |
pub struct Listener {
    hub: Hub,
    socket: TcpListener,
    address: SocketAddr,
    tls: Option<Tls>,
    config: HttpConfig,
    others: Router,
}

impl Default for HttpConfig {
    fn default() -> Self {
        Self {
            tls: None,
            behind_proxy: false,
            hosts: Vec::new(),
            max_connections: 4096,
            header_timeout: Duration::from_secs(60),
            write_timeout: Duration::from_secs(30),
            // Well under the number of connections, since each open request holds one.
            transport: Transport::new().max_in_flight_per_caller(512).shares(4),
            tunnel: TunnelLimits::default(),
            metrics: false,
        }
    }
}

impl Listener {
    /// Binds `address`, which is `HOST:PORT`. Port 0 picks a free one.
    ///
    /// # Errors
    ///
    /// If it cannot be bound, if the certificate cannot be used, or if tokens would cross a network
    /// unencrypted.
    pub async fn bind(hub: &Hub, address: &str, config: HttpConfig) -> Result<Self> {
        let cannot = |cause| Error::Network(format!("cannot listen on `{address}`: {cause}"));
        let candidates: Vec<_> = lookup_host(address).await.map_err(cannot)?.collect();
        if config.tls.is_none() && !config.behind_proxy && !candidates.iter().all(is_loopback) {
            return Err(Error::Unencrypted(address.to_owned()));
        }
        let tls = config.tls.clone().map(|(chain, key)| Tls::load(chain, key)).transpose()?;
        let socket = listen(&candidates).map_err(cannot)?;
        let address = socket.local_addr().map_err(cannot)?;
        let others =
            if config.metrics { metrics::route(hub.core().clone())? } else { Router::new() };
        Ok(Self { hub: hub.clone(), socket, address, tls, config, others })
    }

    /// Where it listens, as a URL without a path.
    pub fn url(&self) -> String {
        format!("{}://{}", if self.tls.is_some() { "https" } else { "http" }, self.address)
    }

    /// The check of `Host` and `Origin` that the MCP routes make.
    pub fn origin_guard(&self) -> OriginGuard {
        let guard = self.config.hosts.iter().fold(OriginGuard::new(), OriginGuard::allow_host);
        if is_loopback(&self.address) && !self.config.behind_proxy {
            guard
        } else if self.config.hosts.is_empty() {
            guard.allow_ip_hosts().allow_any_host()
        } else {
            guard.allow_ip_hosts()
        }
    }

    /// Also serves these routes, which may upgrade their connections. Nothing is checked for them:
    /// see [`Hub::authenticate`] and [`Self::origin_guard`].
    #[must_use]
    pub fn with_routes(self, routes: Router) -> Self {
        Self { others: self.others.merge(routes), ..self }
    }

    /// Starts every service and serves until `stop` ends. Then it takes no more requests, and
    /// returns once those that are running have been answered. [`Hub::close`] is still to be called.
    pub async fn serve(self, stop: impl Future<Output = ()>) {
        let stopped = Cancellation::new();
        let stop = async {
            stop.await;
            stopped.cancel();
        };
        tokio::join!(stop, self.boxed_until(&stopped));
    }

    /// Boxed, so that the path of a call is compiled in this crate alone.
    fn boxed_until(self, stopped: &Cancellation) -> BoxFuture<'_, ()> {
        Box::pin(self.serve_until(stopped))
    }

    async fn serve_until(self, stopped: &Cancellation) {
        let transport = self.config.transport.clone().origin_guard(self.origin_guard());
        let tunnels =
            connect::route(self.hub.core().clone(), self.config.tunnel, self.url().into());
        let Self { hub, socket, mut tls, config, others, .. } = self;
        hub.start();
        let site = Arc::new(Site {
            routes: Routes::new(&hub, &transport, others.merge(tunnels)),
            header_timeout: config.header_timeout,
            write_timeout: config.write_timeout,
            closing: Cancellation::new(),
        });
        let mut connections = Seats::default();
        // Accepted, but without a seat yet.
        let mut waiting = None;
        let (mut stop, mut upkeep) =
            (pin!(stopped.cancelled()), pin!(site.routes.follow_changes()));
        loop {
            tokio::select! {
                () = &mut stop => break,
                never = &mut upkeep => match never {},
                Some(()) = connections.one_left() => {}
                () = sleep(LOOK_FOR_ROOM), if waiting.is_some() => {}
                accepted = socket.accept(), if waiting.is_none() => match accepted {
                    Ok(accepted) => waiting = Some(accepted),
                    // Most often the process is out of descriptors.
                    Err(error) => {
                        tracing::warn!(%error, "cannot accept a connection");
                        connections.make_room();
                        sleep(Duration::from_millis(200)).await;
                    }
                },
            }
            let has_room = connections.len() < config.max_connections;
            if let Some((stream, peer)) = waiting.take_if(|_| has_room) {
                let tls = tls.as_mut().map(Tls::acceptor);
                connections.add(|seat| site.clone().accept(stream, peer, tls, seat));
            } else if waiting.is_some() {
                connections.make_room();
            }
        }

        tracing::info!("stopping");
        drop((socket, waiting));
        hub.core().begin_closing();
        site.closing.cancel();
        site.routes.shutdown().await;
        let all_left = async { while connections.one_left().await.is_some() {} };
        let _ = timeout(LAST_WRITES, all_left).await;
    }
}

impl fmt::Debug for Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Listener").field(&self.url()).finish()
    }
}

/// What all connections share.
struct Site {
    routes: Routes,
    header_timeout: Duration,
    write_timeout: Duration,
    closing: Cancellation,
}

impl Site {
    async fn accept(
        self: Arc<Self>,
        stream: TcpStream,
        peer: SocketAddr,
        tls: Option<tokio_rustls::TlsAcceptor>,
        seat: Arc<Seat>,
    ) {
        let _ = stream.set_nodelay(true);
        let stream = StallGuard::new(stream, seat.clone(), self.write_timeout);
        let Some(tls) = tls else {
            return Box::pin(self.serve_connection(stream, peer, seat)).await;
        };
        let handshake = Box::pin(timeout(self.header_timeout, tls.accept(stream)));
        match self.closing.unless_cancelled(handshake).await {
            Some(Ok(Ok(stream))) => Box::pin(self.serve_connection(stream, peer, seat)).await,
            Some(Ok(Err(error))) => tracing::info!(%peer, %error, "the TLS handshake failed"),
            Some(Err(_)) | None => {}
        }
    }

    async fn serve_connection(
        self: Arc<Self>,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        peer: SocketAddr,
        seat: Arc<Seat>,
    ) {
        let (site, seat) = (&*self, &seat);
        let answer = |request| async move {
            Ok::<_, Infallible>(site.routes.answer(request, peer, seat).await)
        };
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(self.header_timeout)
            .serve_connection(TokioIo::new(stream), service_fn(answer))
            .with_upgrades();
        let mut connection = pin!(connection);
        let ended = match self.closing.unless_cancelled(connection.as_mut()).await {
            Some(ended) => ended,
            None => {
                connection.as_mut().graceful_shutdown();
                connection.await
            }
        };
        if let Err(error) = ended {
            tracing::debug!(%peer, %error, "a connection ended");
        }
    }
}

/// Listens on the first of `candidates` that can be bound.
fn listen(candidates: &[SocketAddr]) -> io::Result<TcpListener> {
    let mut outcome = Err(io::Error::new(io::ErrorKind::InvalidInput, "the name has no address"));
    for address in candidates {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() };
        outcome = socket.and_then(|socket| {
            // On Windows this would let another program take the port.
            socket.set_reuseaddr(cfg!(unix))?;
            socket.bind(*address)?;
            socket.listen(BACKLOG)
        });
        if outcome.is_ok() {
            break;
        }
    }
    outcome
}

fn is_loopback(address: &SocketAddr) -> bool {
    address.ip().to_canonical().is_loopback()
}
