// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The end of a tunnel that dials: it offers a local stdio server to a hub.

use std::convert::Infallible;
use std::time::Duration;

use authority::{DeclaredRoles, escape};
use backon::{BackoffBuilder, ExponentialBuilder};
use http::HeaderValue;
use http::header::AUTHORIZATION;
use mcp_catalog::Cancellation;
use mcp_client::{Program, Revision};
use mcp_core::code::INVALID_PARAMS;
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, timeout};
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{self, handshake::client::Request};
use url::Url;

use crate::child::Child;
use crate::{Disconnect, PATH, REGISTER, Socket, TunnelLimits};

const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// A connection that lasts this long starts the pauses afresh.
const STABLE_AFTER: Duration = Duration::from_secs(10);
/// How long a server gets to exit, first after the end of its input and again after SIGTERM.
const EXIT_WAIT: Duration = Duration::from_secs(1);
/// How many messages may wait between the socket and the server, each way.
const QUEUE: usize = 4;

/// What a tunnel offers. Start from [`TunnelConfig::new`] and set the fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TunnelConfig {
    /// The stdio server. It is started afresh for each connection.
    pub program: Program,
    /// The roles to announce.
    pub roles: DeclaredRoles,
    /// How large one message may be: 64 MiB.
    pub max_message_bytes: usize,
    /// How long to wait for the hub.
    pub limits: TunnelLimits,
}

/// What a running tunnel has to tell.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TunnelEvent {
    /// The hub has taken its registration.
    Connected,
    /// It is not connected, for this reason, and will try again.
    Interrupted(String),
}

impl TunnelConfig {
    /// Offers `program`, with no roles but `all`.
    pub fn new(program: Program) -> Self {
        let (roles, limits) = Default::default();
        Self { program, roles, max_message_bytes: 64 << 20, limits }
    }
}

/// Offers a stdio server to the hub until `stop` ends, reconnecting whenever the link or the server
/// does. `url` is the hub's [`PATH`], as an HTTP URL.
///
/// # Errors
///
/// Why it has given up: the hub refused the token or the roles, another connection replaced this
/// one, or the server could not be started the first time.
pub async fn offer(
    url: &Url,
    token: &str,
    config: &TunnelConfig,
    report: impl Fn(TunnelEvent),
    stop: impl Future<Output = ()>,
) -> Result<(), String> {
    let stopped = Cancellation::new();
    let mut dialler = Dialler {
        url,
        token,
        config,
        stop: &stopped,
        has_started: false,
        revision: Revision::V2026_07_28,
    };
    let watching = async {
        stop.await;
        stopped.cancel();
        std::future::pending::<Infallible>().await
    };
    tokio::select! {
        ended = dialler.run(report) => ended,
        never = watching => match never {},
    }
}

struct Dialler<'a> {
    url: &'a Url,
    token: &'a str,
    config: &'a TunnelConfig,
    stop: &'a Cancellation,
    has_started: bool,
    /// The MCP revision that the next registration gives for the server.
    revision: Revision,
}

/// Why a connection was not made, or is over.
enum ConnectError {
    /// The tunnel dials again.
    Temporary(String),
    /// Another attempt would fail too, so the tunnel gives up.
    Permanent(String),
}

impl Dialler<'_> {
    async fn run(&mut self, report: impl Fn(TunnelEvent)) -> Result<(), String> {
        let longest = self.config.limits.longest_pause;
        let backoff = ExponentialBuilder::new()
            .with_min_delay(FIRST_PAUSE)
            .with_max_delay(longest)
            .without_max_times();
        let mut pauses = backoff.build();
        loop {
            let mut connected_at = None;
            let on_registered = || {
                connected_at = Some(Instant::now());
                report(TunnelEvent::Connected);
            };
            let error = self.connect(on_registered).await;
            match error {
                _ if self.stop.is_cancelled() => return Ok(()),
                ConnectError::Permanent(reason) => return Err(reason),
                ConnectError::Temporary(reason) => report(TunnelEvent::Interrupted(reason)),
            }
            if connected_at.is_some_and(|since| since.elapsed() > STABLE_AFTER) {
                pauses = backoff.build();
            }
            let pause = pauses.next().unwrap_or(longest);
            // Jitter keeps the tunnels of a hub that restarts from all returning at once.
            let jittered = pause.mul_f64(0.5 + fastrand::f64() / 2.0);
            if self.stop.unless_cancelled(sleep(jittered)).await.is_none() {
                return Ok(());
            }
        }
    }

    /// Makes one connection and starts the server for it. Returns why the connection ended.
    async fn connect(&mut self, on_registered: impl FnOnce()) -> ConnectError {
        let TunnelConfig { program, max_message_bytes, limits, .. } = self.config;
        let mut socket = match self.within_silence_limit(self.dial()).await {
            Ok(socket) => socket,
            Err(error) => return error,
        };
        // Before registering, so that a command which is mistyped replaces no working tunnel.
        let (running, stdin, stdout) = match program.spawn() {
            Ok(started) => started,
            Err(error) if self.has_started => return ConnectError::Temporary(error.to_string()),
            Err(error) => return ConnectError::Permanent(error.to_string()),
        };
        self.has_started = true;
        let mut child = Child { running, has_served: false };
        if let Err(error) = self.within_silence_limit(self.register(&mut socket)).await {
            drop((socket, stdin, stdout));
            child.running.end(EXIT_WAIT).await;
            return error;
        }
        on_registered();

        let (incoming, from_hub) = mpsc::channel(QUEUE);
        let (to_hub, outgoing) = mpsc::channel(QUEUE);
        let mut overflow = None;
        let serving = async {
            overflow =
                child.relay((stdin, stdout), from_hub, to_hub, *max_message_bytes).await.err();
            // The socket's relay ends by itself, once it has sent the server's last messages.
            std::future::pending::<Infallible>().await
        };
        let disconnect = tokio::select! {
            biased;
            () = self.stop.cancelled() => Some(Disconnect::new(Disconnect::GOING_AWAY, "the tunnel was stopped")),
            disconnect = socket.relay(incoming, outgoing, limits.silence) => disconnect,
            never = serving => match never {},
        };
        if !child.has_served {
            // Some older servers exit on `server/discover`, which the hub skips for an older revision.
            let is_newest = self.revision.is_stateless();
            self.revision = if is_newest { Revision::V2025_11_25 } else { Revision::V2026_07_28 };
        }
        match disconnect {
            Some(disconnect) => {
                tokio::join!(socket.close(&disconnect), child.running.end(EXIT_WAIT));
                disconnect.into()
            }
            None => {
                let exit = child.running.end(EXIT_WAIT).await;
                let disconnect = Disconnect::new(Disconnect::FAILED, overflow.unwrap_or(exit));
                socket.close(&disconnect).await;
                disconnect.into()
            }
        }
    }

    async fn dial(&self) -> Result<Socket, ConnectError> {
        let place = format!(
            "{}:{}",
            self.url.host_str().unwrap_or_default(),
            self.url.port_or_known_default().unwrap_or_default()
        );
        let request = self.request()?;
        let unreachable = |cause: &dyn std::fmt::Display| {
            ConnectError::Temporary(format!("cannot reach the hub at {place}: {cause}"))
        };
        let stream = TcpStream::connect(&place).await.map_err(|cause| unreachable(&cause))?;
        let _ = stream.set_nodelay(true);
        let dialled = Socket::dialled(stream, request, self.config.max_message_bytes).await;
        dialled.map_err(|error| match error {
            tungstenite::Error::Http(response) => match response.status().as_u16() {
                401 => ConnectError::Permanent(
                    "the hub refused the token: it is unknown, revoked, expired or not a tunnel's"
                        .to_owned(),
                ),
                403 => ConnectError::Temporary("the service is archived".to_owned()),
                status => unreachable(&format!("`{PATH}` answered with HTTP status {status}")),
            },
            tungstenite::Error::Io(cause) => unreachable(&cause),
            other => unreachable(&other),
        })
    }

    fn request(&self) -> Result<Request, ConnectError> {
        let unusable =
            |what| ConnectError::Permanent(format!("the hub's {what} cannot be sent in a request"));
        let url = self.url.as_str().replacen("http", "ws", 1);
        let mut request = url.into_client_request().map_err(|_| unusable("URL"))?;
        let bearer = HeaderValue::try_from(format!("Bearer {}", self.token));
        let mut bearer = bearer.map_err(|_| unusable("token"))?;
        bearer.set_sensitive(true);
        request.headers_mut().insert(AUTHORIZATION, bearer);
        Ok(request)
    }

    async fn register(&self, socket: &mut Socket) -> Result<(), ConnectError> {
        let params = json!({
            "clientVersion": concat!("housekey/", env!("CARGO_PKG_VERSION")),
            "protocolVersion": self.revision.as_str(),
            "roles": self.config.roles,
        });
        let request =
            json!({"jsonrpc": "2.0", "id": REGISTER, "method": REGISTER, "params": params});
        socket.send(request.to_string()).await?;
        let reply: Value = serde_json::from_str(&socket.receive().await?).unwrap_or_default();
        if reply.pointer("/result/ok") == Some(&Value::Bool(true)) {
            return Ok(());
        }
        let why = reply.pointer("/error/message").and_then(Value::as_str);
        let why = escape(why.unwrap_or("its answer cannot be read"));
        let reason = format!("the hub refused the registration: {why:.1000}");
        // The same roles would be refused again.
        let is_permanent =
            reply.pointer("/error/code").and_then(Value::as_i64) == Some(INVALID_PARAMS);
        Err(if is_permanent {
            ConnectError::Permanent(reason)
        } else {
            ConnectError::Temporary(reason)
        })
    }

    async fn within_silence_limit<T>(
        &self,
        work: impl Future<Output = Result<T, ConnectError>>,
    ) -> Result<T, ConnectError> {
        let limit = self.config.limits.silence;
        let done = self.stop.unless_cancelled(timeout(limit, work)).await.and_then(Result::ok);
        done.unwrap_or_else(|| {
            Err(ConnectError::Temporary(format!("the hub was silent for {limit:?}")))
        })
    }
}

impl From<Disconnect> for ConnectError {
    fn from(disconnect: Disconnect) -> Self {
        match disconnect.code {
            Disconnect::REPLACED => {
                Self::Permanent("another tunnel of this service has replaced this one".to_owned())
            }
            Disconnect::REVOKED => Self::Permanent(Disconnect::revoked().reason),
            _ => Self::Temporary(disconnect.reason),
        }
    }
}
