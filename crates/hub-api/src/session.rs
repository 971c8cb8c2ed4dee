// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A browser's sign-in to the console.

use crate::Token;

/// An open session.
#[expect(missing_debug_implementations, reason = "it holds a secret")]
pub struct Session {
    /// The owner's token that it was opened with.
    pub token: Token,
    /// What its forms must carry. No two sessions have the same.
    pub form_token: String,
}

/// Why a cookie opens no session.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SessionEnd {
    /// The store has no such session: it was closed, gave way to newer ones, or never was there.
    Unknown,
    /// It has reached its lifetime.
    TooOld,
    /// Its token was revoked.
    TokenRevoked,
    /// Its token has expired.
    TokenExpired,
}
