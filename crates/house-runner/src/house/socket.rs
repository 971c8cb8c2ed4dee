// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Home Assistant's WebSocket: signing in, and one JSON message a frame.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{self, Message};
use tokio_tungstenite::{WebSocketStream, client_async_with_config};
use url::Url;

/// The states of a house with tens of thousands of entities come in one frame.
const MAX_MESSAGE_BYTES: usize = 64 << 20;
/// A reachable house signs us in at once, and lists wait for the verdict.
const MAX_SIGN_IN: Duration = Duration::from_secs(8);

/// Why a house cannot be used. No message holds the token.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Outage {
    /// The token is wrong, expired or revoked.
    #[error(
        "Home Assistant rejected the token; the owner must give it a new long-lived access token"
    )]
    BadToken,
    /// Nothing took the connection, for this reason.
    #[error("Home Assistant is down or unreachable: {0}")]
    Unreachable(String),
    /// It said nothing for this long.
    #[error("Home Assistant timed out: it did not answer within {} s", .0.as_secs_f64())]
    Silent(Duration),
    /// The connection ended.
    #[error("the connection to Home Assistant was lost")]
    Lost,
    /// Something answered, but not as Home Assistant does.
    #[error("the URL does not answer as Home Assistant does: {0}")]
    Unexpected(String),
}

pub(super) struct Address {
    pub(super) url: String,
    pub(super) token: String,
    pub(super) timeout: Duration,
    pub(super) tls: Option<Arc<rustls::ClientConfig>>,
}

trait Io: AsyncRead + AsyncWrite + Send + Sync + Unpin {}
impl<S: AsyncRead + AsyncWrite + Send + Sync + Unpin> Io for S {}

pub(super) struct Socket {
    stream: WebSocketStream<Box<dyn Io>>,
    timeout: Duration,
}

impl Socket {
    /// Connects and signs in. A redirect is not followed, so the token goes to this URL alone.
    pub(super) async fn open(address: &Address) -> Result<Self, Outage> {
        let limit = address.timeout.min(MAX_SIGN_IN);
        timeout(limit, Self::sign_in(address)).await.map_err(|_| Outage::Silent(limit))?
    }

    pub(super) async fn send(&mut self, message: &Value) -> Result<(), Outage> {
        let sent =
            timeout(self.timeout, self.stream.send(Message::text(message.to_string()))).await;
        sent.map_err(|_| Outage::Silent(self.timeout))?.map_err(|_| Outage::Lost)
    }

    /// Safe to cancel.
    pub(super) async fn receive(&mut self) -> Result<Value, Outage> {
        loop {
            match self.stream.next().await {
                Some(Ok(Message::Text(text))) => {
                    return text
                        .parse()
                        .map_err(|_| Outage::Unexpected("a message is not JSON".to_owned()));
                }
                Some(Err(error @ tungstenite::Error::Capacity(_))) => {
                    return Err(Outage::Unexpected(error.to_string()));
                }
                Some(Ok(Message::Close(_)) | Err(_)) | None => return Err(Outage::Lost),
                Some(Ok(_)) => {}
            }
        }
    }

    async fn sign_in(address: &Address) -> Result<Self, Outage> {
        let url = socket_url(&address.url)
            .ok_or_else(|| Outage::Unreachable("the URL is not valid".to_owned()))?;
        let limits = WebSocketConfig::default()
            .max_message_size(Some(MAX_MESSAGE_BYTES))
            .max_frame_size(Some(MAX_MESSAGE_BYTES));
        let stream = dial(&url, address).await.map_err(|error| not_connected(error.into()))?;
        let (stream, _) = client_async_with_config(url.as_str(), stream, Some(limits))
            .await
            .map_err(not_connected)?;
        let mut socket = Self { stream, timeout: address.timeout };
        if kind(&socket.receive().await?) != "auth_required" {
            return Err(Outage::Unexpected("it did not ask for a token".to_owned()));
        }
        socket.send(&json!({"type": "auth", "access_token": address.token})).await?;
        match kind(&socket.receive().await?) {
            "auth_ok" => Ok(socket),
            "auth_invalid" => Err(Outage::BadToken),
            _ => Err(Outage::Unexpected("it neither took nor rejected the token".to_owned())),
        }
    }
}

pub(super) fn kind(message: &Value) -> &str {
    message.get("type").and_then(Value::as_str).unwrap_or_default()
}

async fn dial(url: &Url, address: &Address) -> io::Result<Box<dyn Io>> {
    let host = url.host_str().unwrap_or_default();
    let port = url.port_or_known_default().unwrap_or_default();
    let stream = TcpStream::connect(format!("{host}:{port}")).await?;
    stream.set_nodelay(true)?;
    if url.scheme() == "ws" {
        return Ok(Box::new(stream));
    }
    let config = address.tls.clone().map_or_else(tls_config::system, Ok)?;
    Ok(Box::new(tls_config::connect(config, host, stream).await?))
}

fn socket_url(base: &str) -> Option<Url> {
    let mut url = Url::parse(base).ok()?;
    url.set_scheme(if url.scheme() == "http" { "ws" } else { "wss" }).ok()?;
    url.path_segments_mut().ok()?.pop_if_empty().extend(["api", "websocket"]);
    Some(url)
}

fn not_connected(error: tungstenite::Error) -> Outage {
    match error {
        tungstenite::Error::Http(response) => {
            let answer = format!("/api/websocket answered HTTP {}", response.status());
            // A reverse proxy answers so while the house behind it is down.
            if response.status().is_server_error() {
                Outage::Unreachable(answer)
            } else {
                Outage::Unexpected(answer)
            }
        }
        tungstenite::Error::Io(error) => Outage::Unreachable(error.to_string()),
        error => Outage::Unreachable(error.to_string()),
    }
}
