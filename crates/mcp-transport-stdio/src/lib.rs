// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

#![doc = include_str!("../README.md")]

mod connection;
#[cfg(unix)]
mod descriptor;
mod output;
mod process;

use std::io;
use std::time::Duration;

use mcp_catalog::Cancellation;
use mcp_core::internal::PARSED_BYTES;
use mcp_core::{Caller, Server};
use tokio::io::{AsyncRead, AsyncWrite};

/// A buffer that grew past this is given back once it is empty.
const KEPT_CAPACITY: usize = 4 << 20;

/// Serves on this process's standard input and output, with the default limits, until the client
/// leaves. Every request is from `caller`.
///
/// # Errors
///
/// As [`Transport::serve`].
pub async fn serve<C: Caller>(server: Server<C>, caller: C) -> io::Result<()> {
    Transport::new().serve(server, caller).await
}

/// The transport's settings. It needs a Tokio runtime with I/O and time enabled.
#[derive(Clone, Debug)]
#[must_use]
pub struct Transport {
    max_message_bytes: usize,
    max_parsed_bytes: usize,
    max_in_flight: usize,
    max_in_flight_bytes: usize,
    max_backlog_bytes: usize,
    max_unread_bytes: usize,
    write_timeout: Duration,
    drain_timeout: Duration,
    shutdown: Cancellation,
}

impl Default for Transport {
    fn default() -> Self {
        Self {
            max_message_bytes: 16 << 20,
            max_parsed_bytes: PARSED_BYTES,
            max_in_flight: 1024,
            max_in_flight_bytes: 64 << 20,
            max_backlog_bytes: 4 << 20,
            max_unread_bytes: 128 << 20,
            write_timeout: Duration::from_secs(30),
            drain_timeout: Duration::from_secs(10),
            shutdown: Cancellation::new(),
        }
    }
}

impl Transport {
    /// The default limits.
    pub fn new() -> Self {
        Self::default()
    }

    /// Refuses longer lines, without keeping them. The default is 16 MiB.
    pub fn max_message_bytes(self, bytes: usize) -> Self {
        Self { max_message_bytes: bytes, ..self }
    }

    /// Refuses a message of so many small values that they would take more memory than this. See
    /// [`Message::parse_within`](mcp_core::Message::parse_within). The default is 64 MiB.
    pub fn max_parsed_bytes(self, bytes: usize) -> Self {
        Self { max_parsed_bytes: bytes, ..self }
    }

    /// Limits the requests that run at once. The default is 1,024.
    ///
    /// At the limit, reading pauses. If no request ends within a second, reading goes on, so that
    /// cancellations and answers get through, and new requests are refused.
    pub fn max_in_flight(self, requests: usize) -> Self {
        Self { max_in_flight: requests.max(1), ..self }
    }

    /// Limits the summed size of the requests that run at once, in the same way. The default is 64 MiB.
    pub fn max_in_flight_bytes(self, bytes: usize) -> Self {
        Self { max_in_flight_bytes: bytes.max(1), ..self }
    }

    /// Limits the output that waits for the client. The default is 4 MiB.
    ///
    /// At the limit, reading pauses. Once as much again in notifications waits behind it, further
    /// ones are dropped.
    pub fn max_backlog_bytes(self, bytes: usize) -> Self {
        Self { max_backlog_bytes: bytes.max(1), ..self }
    }

    /// Limits the output that waits for the client when running requests go on adding to it. Beyond
    /// it, an error takes the place of each reply over 16 KiB. The default is 128 MiB.
    pub fn max_unread_bytes(self, bytes: usize) -> Self {
        Self { max_unread_bytes: bytes.max(1), ..self }
    }

    /// Stops serving a client that reads nothing for this long, while the backlog is full or after
    /// the end of input. The default is 30 seconds.
    pub fn write_timeout(self, timeout: Duration) -> Self {
        Self { write_timeout: timeout, ..self }
    }

    /// Sets how long requests may run after the end of input, before they are cancelled. The
    /// default is 10 seconds.
    pub fn drain_timeout(self, timeout: Duration) -> Self {
        Self { drain_timeout: timeout, ..self }
    }

    /// Stops serving when `signal` is raised, as on SIGTERM: requests are cancelled, and those
    /// that outlive cancellation are waited for.
    pub fn shutdown_on(self, signal: Cancellation) -> Self {
        Self { shutdown: signal, ..self }
    }

    /// Serves on this process's standard input and output, whose modes are never changed.
    /// Nothing else may print to standard output meanwhile.
    ///
    /// # Errors
    ///
    /// If reading or writing fails, or the client stops reading. A client that hangs up is no error.
    pub async fn serve<C: Caller>(self, server: Server<C>, caller: C) -> io::Result<()> {
        self.serve_on(process::stdin()?, process::stdout(), server, caller).await
    }

    /// Serves on any pair of byte streams.
    ///
    /// # Errors
    ///
    /// As [`serve`](Self::serve).
    pub async fn serve_on<C: Caller>(
        self,
        reader: impl AsyncRead + Unpin,
        writer: impl AsyncWrite + Unpin,
        server: Server<C>,
        caller: C,
    ) -> io::Result<()> {
        connection::Connection::new(self, &server, caller).run(reader, writer).await
    }
}
