// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The ways to reach a server.

use std::fmt;
use std::sync::Arc;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::mpsc;

#[cfg(feature = "http")]
use crate::Endpoint;
use crate::connection::{Connection, OpenTransport};
use crate::http::HttpSettings;
use crate::incoming::IdScanner;
use crate::router::Router;
use crate::secrets::Secrets;
use crate::stdio::{read_lines, write_lines};
use crate::turn::Turn;
use crate::{Error, Options, Program};

/// A way to reach a server. A [`Program`] or an `Endpoint` converts into one.
pub struct Transport(Kind);

enum Kind {
    Program(Program),
    #[cfg(feature = "http")]
    Endpoint(Box<Endpoint>),
    Streams(Box<dyn AsyncRead + Send + Unpin>, Box<dyn AsyncWrite + Send + Unpin>),
    Channels(mpsc::Receiver<String>, mpsc::Sender<String>),
}

impl Transport {
    /// One message a line on any pair of byte streams, such as the halves of a socket.
    pub fn streams(
        from_server: impl AsyncRead + Send + Unpin + 'static,
        to_server: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Self {
        Self(Kind::Streams(Box::new(from_server), Box::new(to_server)))
    }

    /// One message an item, such as a WebSocket's frames. The connection ends when either channel
    /// does, and the client drops both when it closes.
    pub fn channels(from_server: mpsc::Receiver<String>, to_server: mpsc::Sender<String>) -> Self {
        Self(Kind::Channels(from_server, to_server))
    }

    /// The program, which unlike the others can be started a second time.
    pub(crate) fn program(&self) -> Option<&Program> {
        match &self.0 {
            Kind::Program(program) => Some(program),
            _ => None,
        }
    }

    pub(crate) fn open(self, options: Options) -> Result<Connection, Error> {
        let (secrets, http_settings) = match &self.0 {
            Kind::Program(program) => (program.secrets(), HttpSettings::default()),
            #[cfg(feature = "http")]
            Kind::Endpoint(endpoint) => (endpoint.secrets(), endpoint.settings.clone()),
            Kind::Streams(..) | Kind::Channels(..) => (Secrets::default(), HttpSettings::default()),
        };
        let router = Router::new(options, secrets, http_settings);
        let transport = match self.0 {
            Kind::Program(program) => OpenTransport::Process(program.start(&router)?),
            #[cfg(feature = "http")]
            Kind::Endpoint(endpoint) => OpenTransport::Http(endpoint.open(&router)?),
            Kind::Streams(reader, writer) => {
                let reading = read_lines(router.clone(), reader, None);
                run(&router, reading, write_lines(router.clone(), writer))
            }
            Kind::Channels(receiver, sender) => {
                run(&router, receive(router.clone(), receiver), send(router.clone(), sender))
            }
        };
        Connection::new(router, transport)
    }
}

/// Runs both directions until either ends.
fn run(
    router: &Arc<Router>,
    reading: impl Future<Output = ()> + Send + 'static,
    writing: impl Future<Output = ()> + Send + 'static,
) -> OpenTransport {
    let shared = router.clone();
    router.tasks.spawn(async move {
        tokio::select! {
            biased;
            () = shared.closed() => {}
            () = reading => {}
            () = writing => {}
        }
        shared.close(Error::disconnected("the server closed the connection"));
    });
    OpenTransport::Shared
}

async fn receive(router: Arc<Router>, mut receiver: mpsc::Receiver<String>) {
    let mut turn = Turn::default();
    while let Some(text) = receiver.recv().await {
        if text.len() > router.options.limits.message_bytes {
            let mut scanner = IdScanner::default();
            scanner.feed(text.as_bytes());
            router.receive_oversized(&scanner);
        } else {
            router.receive(text.as_bytes(), None).await;
        }
        turn.spend(text.len()).await;
    }
}

async fn send(router: Arc<Router>, sender: mpsc::Sender<String>) {
    // Room is found first, so that a request which has none can still be taken back.
    while let Ok(room) = sender.reserve().await {
        tokio::select! {
            biased;
            () = sender.closed() => return,
            message = router.outbox.take() => room.send(message.text),
        }
    }
}

impl From<Program> for Transport {
    fn from(program: Program) -> Self {
        Self(Kind::Program(program))
    }
}

#[cfg(feature = "http")]
impl From<Endpoint> for Transport {
    fn from(endpoint: Endpoint) -> Self {
        Self(Kind::Endpoint(Box::new(endpoint)))
    }
}

impl fmt::Debug for Transport {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::Program(program) => program.fmt(formatter),
            #[cfg(feature = "http")]
            Kind::Endpoint(endpoint) => endpoint.fmt(formatter),
            Kind::Streams(..) => formatter.write_str("Streams"),
            Kind::Channels(..) => formatter.write_str("Channels"),
        }
    }
}
