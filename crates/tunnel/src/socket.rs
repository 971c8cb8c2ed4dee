// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A tunnel's WebSocket, the same at both ends: one message a frame, pings, and a tidy close.

use std::fmt;
use std::time::Duration;

use futures_util::{SinkExt, Stream, StreamExt};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::sync::mpsc;
use tokio::time::{MissedTickBehavior, interval, timeout};
use tokio_tungstenite::tungstenite::handshake::client::Request;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Bytes, Error, Message};
use tokio_tungstenite::{WebSocketStream, client_async_with_config};

use super::Disconnect;
use super::last_heard::LastHeard;

/// How long the other end has to answer a close frame.
const CLOSE_WAIT: Duration = Duration::from_secs(2);
/// What RFC 6455 leaves of a close frame for its reason.
const REASON_BYTES: usize = 123;
/// RFC 6455's code for a close frame that has none.
const NO_CODE: u16 = 1005;

trait Io: AsyncRead + AsyncWrite + Send + Unpin {}
impl<S: AsyncRead + AsyncWrite + Send + Unpin> Io for S {}

/// One end of a tunnel's WebSocket.
pub struct Socket {
    frames: WebSocketStream<Box<dyn Io>>,
    last_heard: LastHeard,
}

impl Socket {
    /// Takes over a connection that the hub has upgraded.
    pub async fn accepted(
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
        max_message_bytes: usize,
    ) -> Self {
        let (last_heard, stream) = LastHeard::monitor(stream);
        let (stream, config) = (Box::new(stream) as Box<dyn Io>, config(max_message_bytes));
        Self {
            frames: WebSocketStream::from_raw_socket(stream, Role::Server, config).await,
            last_heard,
        }
    }

    /// Makes the handshakes, of TLS too if `request` is for `wss`.
    pub(crate) async fn dialled(
        stream: TcpStream,
        request: Request,
        max_message_bytes: usize,
    ) -> Result<Self, Error> {
        let (last_heard, stream) = LastHeard::monitor(stream);
        let mut stream: Box<dyn Io> = Box::new(stream);
        if request.uri().scheme_str() == Some("wss") {
            let host = request.uri().host().unwrap_or_default();
            stream = Box::new(tls_config::connect(tls_config::system()?, host, stream).await?);
        }
        let (frames, _) =
            client_async_with_config(request, stream, config(max_message_bytes)).await?;
        Ok(Self { frames, last_heard })
    }

    /// Sends one message.
    pub async fn send(&mut self, message: String) -> Result<(), Disconnect> {
        self.frames.send(Message::text(message)).await.map_err(broken)
    }

    /// Waits for the next message.
    pub async fn receive(&mut self) -> Result<String, Disconnect> {
        next_message(&mut self.frames).await
    }

    /// Carries messages both ways until the link ends. `None` means that `outgoing` ended first.
    pub async fn relay(
        &mut self,
        incoming: mpsc::Sender<String>,
        mut outgoing: mpsc::Receiver<String>,
        silence: Duration,
    ) -> Option<Disconnect> {
        let last_heard = &self.last_heard;
        let (mut sink, mut stream) = (&mut self.frames).split();
        let reading = async {
            loop {
                // Only while it listens: a reader that is held up by its own side hears nothing.
                let received = tokio::select! {
                    biased;
                    received = next_message(&mut stream) => received,
                    () = last_heard.silent_for(silence) => {
                        Err(Disconnect::new(Disconnect::LOST, format!("the link was silent for {silence:?}")))
                    }
                };
                match received {
                    // If nobody takes it, `outgoing` is about to end, after its last messages.
                    Ok(message) => drop(incoming.send(message).await),
                    Err(disconnect) => return disconnect,
                }
            }
        };
        let writing = async {
            let mut pings = interval((silence / 3).max(Duration::from_millis(10)));
            pings.set_missed_tick_behavior(MissedTickBehavior::Delay);
            pings.reset();
            loop {
                let frame = tokio::select! {
                    biased;
                    _ = pings.tick() => Message::Ping(Bytes::new()),
                    message = outgoing.recv() => Message::text(message?),
                };
                if let Err(error) = sink.send(frame).await {
                    return Some(broken(error));
                }
            }
        };
        tokio::select! {
            biased;
            disconnect = reading => Some(disconnect),
            disconnect = writing => disconnect,
        }
    }

    /// Tells the other end why, unless that end closed first or is gone.
    pub async fn close(mut self, disconnect: &Disconnect) {
        if disconnect.code == Disconnect::LOST {
            return;
        }
        let reason = disconnect.reason.lines().next().unwrap_or_default();
        let reason = reason.get(..reason.floor_char_boundary(REASON_BYTES)).unwrap_or_default();
        let frame = CloseFrame { code: disconnect.code.into(), reason: reason.into() };
        let closing = async {
            let _ = self.frames.close(Some(frame)).await;
            // Leaving with bytes unread would reset the connection, and could lose the code.
            while self.frames.next().await.is_some() {}
        };
        let _ = timeout(CLOSE_WAIT, closing).await;
    }
}

impl fmt::Debug for Socket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Socket").finish_non_exhaustive()
    }
}

fn config(max_message_bytes: usize) -> Option<WebSocketConfig> {
    let most = Some(max_message_bytes);
    Some(
        WebSocketConfig::default()
            .read_buffer_size(16 << 10)
            .max_message_size(most)
            .max_frame_size(most),
    )
}

async fn next_message(
    frames: &mut (impl Stream<Item = Result<Message, Error>> + Unpin),
) -> Result<String, Disconnect> {
    loop {
        match frames.next().await.unwrap_or(Err(Error::ConnectionClosed)).map_err(broken)? {
            Message::Text(text) => return Ok(text.as_str().to_owned()),
            Message::Binary(bytes) => {
                if let Ok(text) = String::from_utf8(bytes.into()) {
                    return Ok(text);
                }
            }
            Message::Close(frame) => return Err(closed(frame)),
            Message::Ping(_) | Message::Pong(_) | Message::Frame(_) => {}
        }
    }
}

fn closed(frame: Option<CloseFrame>) -> Disconnect {
    let code = frame.as_ref().map_or(NO_CODE, |frame| frame.code.into());
    match frame.filter(|frame| !frame.reason.is_empty()) {
        Some(frame) => Disconnect::new(code, authority::escape(frame.reason.as_str())),
        None => Disconnect::new(code, format!("the other end closed the link with code {code}")),
    }
}

fn broken(error: Error) -> Disconnect {
    match error {
        Error::Capacity(cause) => {
            Disconnect::new(Disconnect::TOO_LARGE, format!("a message is too large: {cause}"))
        }
        Error::Io(cause) => Disconnect::new(Disconnect::LOST, format!("the link broke: {cause}")),
        other => Disconnect::new(Disconnect::LOST, format!("the link broke: {other}")),
    }
}
