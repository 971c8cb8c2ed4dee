// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Signs `requestState`, which goes to the client and comes back as hostile input.

use std::hash::{Hash, Hasher};
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use hmac::{Hmac, Mac};
use mcp_catalog::Error;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

/// Signs the state that a stateless request leaves with its client, and verifies it when it returns.
pub(crate) struct StateSigner {
    /// Made on first use. `None` if the system has no randomness to give.
    pub(crate) key: OnceLock<Option<[u8; 32]>>,
    pub(crate) lifetime: Duration,
}

/// A digest of what a state is good for: one caller, method, target and set of arguments.
pub(crate) struct Binding([u8; 32]);

impl Default for StateSigner {
    fn default() -> Self {
        Self { key: OnceLock::new(), lifetime: Duration::from_mins(15) }
    }
}

impl StateSigner {
    pub(crate) fn sign(
        &self,
        state: &Value,
        binding: &Binding,
        now: SystemTime,
    ) -> Result<String, Error> {
        let expires = seconds(now).saturating_add(self.lifetime.as_secs());
        let payload = BASE64.encode(json!([expires, state]).to_string());
        let tag = self.mac(&payload, binding)?.finalize().into_bytes();
        Ok(format!("{payload}.{}", BASE64.encode(tag)))
    }

    pub(crate) fn verify(
        &self,
        signed: &str,
        binding: &Binding,
        now: SystemTime,
    ) -> Result<Value, Error> {
        let foreign = || Error::invalid_params("`requestState` was not issued for this request");
        let (payload, tag) = signed.split_once('.').ok_or_else(foreign)?;
        let tag = BASE64.decode(tag).map_err(|_| foreign())?;
        self.mac(payload, binding)?.verify_slice(&tag).map_err(|_| foreign())?;
        let json = BASE64.decode(payload).map_err(|_| foreign())?;
        let (expires, state): (u64, Value) =
            serde_json::from_slice(&json).map_err(|_| foreign())?;
        if seconds(now) > expires {
            return Err(Error::invalid_params(
                "`requestState` has expired: start again without it",
            ));
        }
        Ok(state)
    }

    fn mac(&self, payload: &str, binding: &Binding) -> Result<Hmac<Sha256>, Error> {
        let key = self.key.get_or_init(|| {
            let mut key = [0; 32];
            getrandom::fill(&mut key).ok().map(|()| key)
        });
        let mac = key.and_then(|key| Hmac::<Sha256>::new_from_slice(&key).ok());
        let mac = mac.ok_or_else(|| Error::internal("there is no key to seal `requestState`"))?;
        Ok(mac.chain_update(binding.0).chain_update(payload))
    }
}

impl Binding {
    /// Goes through `Hash`, which needs no knowledge of the caller and ignores the order of keys.
    pub(crate) fn of(request: &impl Hash) -> Self {
        let mut hasher = DigestHasher(Sha256::new());
        request.hash(&mut hasher);
        Self(hasher.0.finalize().into())
    }
}

struct DigestHasher(Sha256);

impl Hasher for DigestHasher {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        self.0.clone().finalize().first_chunk().copied().map_or(0, u64::from_le_bytes)
    }
}

fn seconds(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs()
}
