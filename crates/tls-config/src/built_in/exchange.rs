// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Key exchange on elliptic curves.

use ring::agreement::{self, EphemeralPrivateKey, PublicKey, UnparsedPublicKey};
use ring::rand::SystemRandom;
use rustls::crypto::{ActiveKeyExchange, GetRandomFailed, SharedSecret, SupportedKxGroup};
use rustls::{Error, NamedGroup, PeerMisbehaved};

pub(super) static ALL: &[&dyn SupportedKxGroup] = &[
    &Group(NamedGroup::X25519, &agreement::X25519),
    &Group(NamedGroup::secp256r1, &agreement::ECDH_P256),
    &Group(NamedGroup::secp384r1, &agreement::ECDH_P384),
];

#[derive(Debug)]
struct Group(NamedGroup, &'static agreement::Algorithm);

struct Exchange {
    group: NamedGroup,
    private: EphemeralPrivateKey,
    public: PublicKey,
}

impl SupportedKxGroup for Group {
    fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, Error> {
        let private = EphemeralPrivateKey::generate(self.1, &SystemRandom::new());
        let private = private.map_err(|_| GetRandomFailed)?;
        let public = private.compute_public_key().map_err(|_| GetRandomFailed)?;
        Ok(Box::new(Exchange { group: self.0, private, public }))
    }

    fn name(&self) -> NamedGroup {
        self.0
    }
}

impl ActiveKeyExchange for Exchange {
    /// `ring` refuses a point that is compressed, off the curve or of small order.
    fn complete(self: Box<Self>, peer: &[u8]) -> Result<SharedSecret, Error> {
        let peer = UnparsedPublicKey::new(self.private.algorithm(), peer);
        agreement::agree_ephemeral(self.private, &peer, |secret| SharedSecret::from(secret))
            .map_err(|_| PeerMisbehaved::InvalidKeyShare.into())
    }

    fn pub_key(&self) -> &[u8] {
        self.public.as_ref()
    }

    fn group(&self) -> NamedGroup {
        self.group
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_point_is_refused() {
        for group in ALL {
            let good = group.start().unwrap().pub_key().to_vec();
            assert!(group.start().unwrap().complete(&good).is_ok());
            let compressed = [&[2], &good[1..=good.len() / 2]].concat();
            for bad in [&vec![0; good.len()][..], &compressed, &good[1..], &[]] {
                assert!(group.start().unwrap().complete(bad).is_err(), "{group:?}");
            }
        }
    }
}
