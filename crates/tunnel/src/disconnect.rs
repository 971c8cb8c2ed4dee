// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! How a connection ends.

/// Why a connection ends: a WebSocket close code, and words for a person.
#[derive(Clone, Debug)]
pub struct Disconnect {
    /// The close code.
    pub code: u16,
    /// Why, for a person to read.
    pub reason: String,
}

impl Disconnect {
    /// The hub or the tunnel is stopping.
    pub const GOING_AWAY: u16 = 1001;
    /// Never sent: it stands for a connection that ended without a close frame.
    pub const LOST: u16 = 1006;
    /// A message was over the limit.
    pub const TOO_LARGE: u16 = 1009;
    /// The server or the hub failed.
    pub const FAILED: u16 = 1011;
    /// The service was restarted, or its settings changed.
    pub const RESTART: u16 = 1012;
    /// Another connection of the same service took over.
    pub const REPLACED: u16 = 4000;
    /// The token no longer works.
    pub const REVOKED: u16 = 4001;
    /// The service was archived.
    pub const ARCHIVED: u16 = 4002;
    /// The registration was late or was refused.
    pub const NOT_REGISTERED: u16 = 4004;

    /// A close with this code and reason.
    pub fn new(code: u16, reason: impl Into<String>) -> Self {
        Self { code, reason: reason.into() }
    }

    /// The close for a token that no longer works.
    pub fn revoked() -> Self {
        Self::new(Self::REVOKED, "the token was revoked or has expired, or the service was deleted")
    }
}
