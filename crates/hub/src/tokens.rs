// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Bearer tokens: 256 random bits, shown once and stored hashed.

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use serde::{Deserialize, Serialize};

use crate::{Result, Time, keys};

/// Lets secret scanners, and our own masking, know a token when they see one.
pub(crate) const PREFIX: &str = "hk_";
pub(crate) const LENGTH: usize = PREFIX.len() + 43;

/// What is known of a token, which never includes the token itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Token {
    /// Its name for `token revoke`.
    pub id: String,
    /// The account that it calls as, if it is an account's.
    pub account: Option<String>,
    /// The service that it connects as, if it is a tunnel's.
    pub service: Option<String>,
    /// Whether it is the owner's.
    pub owner: bool,
    /// When it was issued.
    pub created_at: Time,
    /// When it stops working, if ever.
    pub expires_at: Option<Time>,
}

/// A new token. This is the only time that it can be read.
#[derive(Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct IssuedToken {
    /// Its name for `token revoke`.
    pub id: String,
    /// The bearer token.
    pub token: String,
    /// When it stops working, if ever.
    pub expires_at: Option<Time>,
}

impl Token {
    pub(crate) fn is_live(&self) -> bool {
        self.expires_at.is_none_or(|end| Time::now() < end)
    }
}

impl fmt::Debug for IssuedToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("IssuedToken").field("id", &self.id).finish_non_exhaustive()
    }
}

pub(crate) fn generate() -> Result<String> {
    Ok(format!("{PREFIX}{}", BASE64.encode(keys::random::<32>()?)))
}

/// A token cannot be guessed, so a plain hash is enough, and it survives the loss of the key.
pub(crate) fn hash(token: &str) -> String {
    BASE64.encode(ring::digest::digest(&ring::digest::SHA256, token.as_bytes()))
}
