// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The tunnel protocol: a service dials the hub over a WebSocket, and the hub is its MCP client.
//!
//! `http::connect` lets a tunnel in, `kinds::tunnel` offers it as a service, and `remote::tunnel`
//! is the end that dials.

mod pulse;
pub(crate) mod roles;
pub(crate) mod session;
mod socket;

use std::time::Duration;

pub use self::roles::RoleChange;
pub(crate) use self::socket::Socket;

pub(crate) const PATH: &str = "/connect";
/// The method of a tunnel's first message.
pub(crate) const REGISTER: &str = "hub/register";

/// The limits of a tunnel, at either end. Start from the default and set the fields.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct TunnelLimits {
    /// How long a tunnel has to register once its socket is open: 10 s.
    pub register_wait: Duration,
    /// How large its registration may be: 256 KiB.
    pub max_register_bytes: usize,
    /// How many sockets of one service may be waiting to register: 8.
    pub max_unregistered: usize,
    /// How long a link may be silent before it counts as lost, with three pings in that time: 30 s.
    pub silence: Duration,
    /// The longest pause before the hub is dialled again: 15 s.
    pub longest_pause: Duration,
}

impl Default for TunnelLimits {
    fn default() -> Self {
        Self {
            register_wait: Duration::from_secs(10),
            max_register_bytes: 256 << 10,
            max_unregistered: 8,
            silence: Duration::from_secs(30),
            longest_pause: Duration::from_secs(15),
        }
    }
}

/// Why a connection ends: a WebSocket close code, and words for a person.
#[derive(Clone, Debug)]
pub(crate) struct End {
    pub(crate) code: u16,
    pub(crate) reason: String,
}

impl End {
    pub(crate) const GOING_AWAY: u16 = 1001;
    /// Never sent: it stands for a connection that ended without a close frame.
    pub(crate) const LOST: u16 = 1006;
    pub(crate) const TOO_LARGE: u16 = 1009;
    pub(crate) const FAILED: u16 = 1011;
    pub(crate) const RESTART: u16 = 1012;
    pub(crate) const REPLACED: u16 = 4000;
    pub(crate) const REVOKED: u16 = 4001;
    pub(crate) const ARCHIVED: u16 = 4002;
    pub(crate) const NOT_REGISTERED: u16 = 4004;

    pub(crate) fn new(code: u16, reason: impl Into<String>) -> Self {
        Self { code, reason: reason.into() }
    }

    pub(crate) fn revoked() -> Self {
        Self::new(Self::REVOKED, "the token was revoked or has expired, or the service was deleted")
    }
}
