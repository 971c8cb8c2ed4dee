// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The transport's settings.

use std::time::Duration;

use mcp_core::internal::PARSED_BYTES;
use mcp_core::{Caller, Server};

use crate::{Endpoint, Identify, OriginGuard};

/// The settings of an [`Endpoint`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Transport {
    pub(crate) guard: OriginGuard,
    pub(crate) max_message_bytes: usize,
    pub(crate) max_parsed_bytes: usize,
    pub(crate) body_timeout: Duration,
    pub(crate) max_in_flight: usize,
    pub(crate) max_in_flight_per_caller: usize,
    pub(crate) max_in_flight_bytes: usize,
    pub(crate) max_unread_bytes: usize,
    pub(crate) shares: usize,
    pub(crate) max_backlog_bytes: usize,
    pub(crate) max_sessions: usize,
    pub(crate) session_idle_timeout: Duration,
    pub(crate) resume_window: Duration,
    pub(crate) max_resume_bytes: usize,
    pub(crate) keep_alive: Duration,
    pub(crate) drain_timeout: Duration,
}

impl Default for Transport {
    fn default() -> Self {
        Self {
            guard: OriginGuard::new(),
            max_message_bytes: 16 << 20,
            max_parsed_bytes: PARSED_BYTES,
            body_timeout: Duration::from_secs(60),
            max_in_flight: 8192,
            max_in_flight_per_caller: 2048,
            max_in_flight_bytes: 256 << 20,
            max_unread_bytes: 512 << 20,
            shares: 1,
            max_backlog_bytes: 1 << 20,
            max_sessions: 4096,
            session_idle_timeout: Duration::from_secs(3600),
            resume_window: Duration::from_secs(60),
            max_resume_bytes: 16 << 20,
            keep_alive: Duration::from_secs(15),
            drain_timeout: Duration::from_secs(10),
        }
    }
}

impl Transport {
    /// The default limits, and only local hosts and origins.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets which `Host` and `Origin` headers are served.
    pub fn origin_guard(self, guard: OriginGuard) -> Self {
        Self { guard, ..self }
    }

    /// Refuses larger bodies with 413, without keeping them. The default is 16 MiB.
    pub fn max_message_bytes(self, bytes: usize) -> Self {
        Self { max_message_bytes: bytes, ..self }
    }

    /// Refuses a message of so many small values that they would take more memory than this. See
    /// [`Message::parse_within`](mcp_core::Message::parse_within). The default is 64 MiB.
    pub fn max_parsed_bytes(self, bytes: usize) -> Self {
        Self { max_parsed_bytes: bytes, ..self }
    }

    /// Refuses with 408 a body that takes longer to arrive. The default is 60 seconds.
    pub fn body_timeout(self, timeout: Duration) -> Self {
        Self { body_timeout: timeout, ..self }
    }

    /// Limits the requests that run at once, subscriptions included. Further ones get 503, while
    /// cancellations and answers still get through. The default is 8,192.
    pub fn max_in_flight(self, requests: usize) -> Self {
        Self { max_in_flight: requests.max(1), ..self }
    }

    /// Limits one caller's share of those and, apart from that, its sessions that have a `GET`
    /// stream open. The default is 2,048.
    pub fn max_in_flight_per_caller(self, requests: usize) -> Self {
        Self { max_in_flight_per_caller: requests.max(1), ..self }
    }

    /// Limits the summed size of the requests that are arriving or running. Beyond it, bodies over
    /// 16 KiB get 503. The default is 256 MiB.
    pub fn max_in_flight_bytes(self, bytes: usize) -> Self {
        Self { max_in_flight_bytes: bytes, ..self }
    }

    /// Limits the summed size of the replies that clients have not read yet. Beyond it, an error
    /// takes the place of each reply over 16 KiB. The default is 512 MiB.
    pub fn max_unread_bytes(self, bytes: usize) -> Self {
        Self { max_unread_bytes: bytes, ..self }
    }

    /// Divides [`max_in_flight_bytes`](Self::max_in_flight_bytes) and
    /// [`max_unread_bytes`](Self::max_unread_bytes) into this many shares. A caller, or a
    /// [group](Identify::group) of them, that holds a whole share has reached the limit. The default is 1.
    pub fn shares(self, count: usize) -> Self {
        Self { shares: count.max(1), ..self }
    }

    /// Limits what waits on one stream for its client. Further notifications are dropped, but
    /// not its reply. The default is 1 MiB.
    pub fn max_backlog_bytes(self, bytes: usize) -> Self {
        Self { max_backlog_bytes: bytes.max(1), ..self }
    }

    /// Limits the sessions. A new one then ends the longest unused session of the caller that has
    /// the most. The default is 4,096.
    pub fn max_sessions(self, sessions: usize) -> Self {
        Self { max_sessions: sessions, ..self }
    }

    /// Ends a session that has had no request and no open stream for this long. The default is an hour.
    pub fn session_idle_timeout(self, timeout: Duration) -> Self {
        Self { session_idle_timeout: timeout, ..self }
    }

    /// Sets how long after its reply a session's stream can be resumed. The default is 60 seconds.
    pub fn resume_window(self, window: Duration) -> Self {
        Self { resume_window: window, ..self }
    }

    /// Limits the summed size of the ended streams that are kept for that. The default is 16 MiB.
    pub fn max_resume_bytes(self, bytes: usize) -> Self {
        Self { max_resume_bytes: bytes, ..self }
    }

    /// Sets the longest silence on a connection. A slower reply becomes a stream of comments, so
    /// that clients and proxies keep waiting. The default is 15 seconds.
    pub fn keep_alive(self, interval: Duration) -> Self {
        Self { keep_alive: interval.max(Duration::from_millis(1)), ..self }
    }

    /// Sets how long [`Endpoint::shutdown`] lets requests run before it cancels them. The default
    /// is 10 seconds.
    pub fn drain_timeout(self, timeout: Duration) -> Self {
        Self { drain_timeout: timeout, ..self }
    }

    /// The service for `server`. `identify` says who each request is from.
    pub fn endpoint<C: Caller>(self, server: Server<C>, identify: impl Identify<C>) -> Endpoint<C> {
        Endpoint::with_settings(self, server, Box::new(identify))
    }
}
