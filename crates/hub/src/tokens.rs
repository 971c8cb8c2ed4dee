// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Bearer tokens: 256 random bits, shown once and stored hashed.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;

use crate::{Result, keys};

/// Lets secret scanners, and our own masking, know a token when they see one.
pub(crate) const PREFIX: &str = "hk_";
pub(crate) const LENGTH: usize = PREFIX.len() + 43;

pub(crate) fn generate() -> Result<String> {
    Ok(format!("{PREFIX}{}", BASE64.encode(keys::random::<32>()?)))
}

/// A token cannot be guessed, so a plain hash is enough, and it survives the loss of the key.
pub(crate) fn hash(token: &str) -> String {
    BASE64.encode(ring::digest::digest(&ring::digest::SHA256, token.as_bytes()))
}
