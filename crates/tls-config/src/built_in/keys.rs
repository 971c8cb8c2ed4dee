// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Private keys, with which a server or a client proves that a certificate is its own.

use std::sync::Arc;

use ring::rand::SystemRandom;
use ring::signature::{self, EcdsaKeyPair, Ed25519KeyPair, KeyPair as _, RsaKeyPair};
use rustls::crypto::KeyProvider;
use rustls::pki_types::{AlgorithmIdentifier, PrivateKeyDer, SubjectPublicKeyInfoDer, alg_id};
use rustls::sign::{Signer, SigningKey, public_key_to_spki};
use rustls::{Error, SignatureAlgorithm, SignatureScheme as Scheme};

pub(super) const RSA_SCHEMES: &[Scheme] = &[
    Scheme::RSA_PSS_SHA512,
    Scheme::RSA_PSS_SHA384,
    Scheme::RSA_PSS_SHA256,
    Scheme::RSA_PKCS1_SHA512,
    Scheme::RSA_PKCS1_SHA384,
    Scheme::RSA_PKCS1_SHA256,
];

#[cfg(feature = "tls12")]
pub(super) const CURVE_SCHEMES: &[Scheme] =
    &[Scheme::ED25519, Scheme::ECDSA_NISTP384_SHA384, Scheme::ECDSA_NISTP256_SHA256];

static CURVES: [Curve; 2] = [
    Curve {
        scheme: Scheme::ECDSA_NISTP256_SHA256,
        id: alg_id::ECDSA_P256,
        algorithm: &signature::ECDSA_P256_SHA256_ASN1_SIGNING,
    },
    Curve {
        scheme: Scheme::ECDSA_NISTP384_SHA384,
        id: alg_id::ECDSA_P384,
        algorithm: &signature::ECDSA_P384_SHA384_ASN1_SIGNING,
    },
];

#[derive(Debug)]
pub(super) struct Loader;

#[derive(Debug)]
struct Curve {
    scheme: Scheme,
    id: AlgorithmIdentifier,
    algorithm: &'static signature::EcdsaSigningAlgorithm,
}

/// `ring` shows only the public half of each.
#[derive(Clone, Debug)]
enum Key {
    Rsa(Arc<RsaKeyPair>),
    Ecdsa(Arc<EcdsaKeyPair>, &'static Curve),
    Ed25519(Arc<Ed25519KeyPair>),
}

#[derive(Debug)]
struct KeyWithScheme(Key, Scheme);

impl KeyProvider for Loader {
    fn load_private_key(&self, key: PrivateKeyDer<'static>) -> Result<Arc<dyn SigningKey>, Error> {
        let der = key.secret_der();
        let key = match &key {
            PrivateKeyDer::Pkcs1(_) => RsaKeyPair::from_der(der).ok().map(Arc::new).map(Key::Rsa),
            PrivateKeyDer::Sec1(_) => CURVES.iter().find_map(|curve| curve.read_sec1(der)),
            _ => read_pkcs8(der),
        };
        let unusable = || Error::General("the key is no usable RSA, ECDSA or Ed25519 key".into());
        Ok(Arc::new(key.ok_or_else(unusable)?))
    }
}

fn read_pkcs8(der: &[u8]) -> Option<Key> {
    if let Ok(pair) = RsaKeyPair::from_pkcs8(der) {
        return Some(Key::Rsa(pair.into()));
    }
    // The checked form wants the public key too, which OpenSSL leaves out.
    if let Ok(pair) = Ed25519KeyPair::from_pkcs8_maybe_unchecked(der) {
        return Some(Key::Ed25519(pair.into()));
    }
    CURVES.iter().find_map(|curve| curve.read_pkcs8(der))
}

impl Curve {
    fn read_pkcs8(&'static self, der: &[u8]) -> Option<Key> {
        let pair = EcdsaKeyPair::from_pkcs8(self.algorithm, der, &SystemRandom::new()).ok()?;
        Some(Key::Ecdsa(pair.into(), self))
    }

    /// `ring` reads only PKCS #8, which is a version and an algorithm around such a key (RFC 5208).
    fn read_sec1(&'static self, der: &[u8]) -> Option<Key> {
        const INTEGER: u8 = 2;
        const OCTET_STRING: u8 = 4;
        const SEQUENCE: u8 = 0x30;
        let fields = [tag(INTEGER, &[0])?, tag(SEQUENCE, &self.id)?, tag(OCTET_STRING, der)?];
        self.read_pkcs8(&tag(SEQUENCE, &fields.concat())?)
    }
}

/// A value in DER. No key on these curves needs more than 255 bytes.
fn tag(tag: u8, contents: &[u8]) -> Option<Vec<u8>> {
    Some(match u8::try_from(contents.len()).ok()? {
        length @ ..0x80 => [&[tag, length], contents].concat(),
        length => [&[tag, 0x81, length], contents].concat(),
    })
}

impl SigningKey for Key {
    fn choose_scheme(&self, offered: &[Scheme]) -> Option<Box<dyn Signer>> {
        let own = match self {
            Self::Rsa(_) => RSA_SCHEMES,
            Self::Ecdsa(_, curve) => &[curve.scheme],
            Self::Ed25519(_) => &[Scheme::ED25519],
        };
        let scheme = own.iter().find(|scheme| offered.contains(scheme))?;
        Some(Box::new(KeyWithScheme(self.clone(), *scheme)))
    }

    fn public_key(&self) -> Option<SubjectPublicKeyInfoDer<'_>> {
        Some(match self {
            Self::Rsa(pair) => public_key_to_spki(&alg_id::RSA_ENCRYPTION, pair.public_key()),
            Self::Ecdsa(pair, curve) => public_key_to_spki(&curve.id, pair.public_key()),
            Self::Ed25519(pair) => public_key_to_spki(&alg_id::ED25519, pair.public_key()),
        })
    }

    fn algorithm(&self) -> SignatureAlgorithm {
        match self {
            Self::Rsa(_) => SignatureAlgorithm::RSA,
            Self::Ecdsa(..) => SignatureAlgorithm::ECDSA,
            Self::Ed25519(_) => SignatureAlgorithm::ED25519,
        }
    }
}

impl Signer for KeyWithScheme {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, Error> {
        let random = SystemRandom::new();
        let signature = match &self.0 {
            Key::Rsa(pair) => rsa_padding(self.1).and_then(|padding| {
                let mut signature = vec![0; pair.public().modulus_len()];
                pair.sign(padding, &random, message, &mut signature).ok().map(|()| signature)
            }),
            Key::Ecdsa(pair, _) => pair.sign(&random, message).ok().map(|it| it.as_ref().to_vec()),
            Key::Ed25519(pair) => Some(pair.sign(message).as_ref().to_vec()),
        };
        signature.ok_or_else(|| Error::General("the key cannot sign".into()))
    }

    fn scheme(&self) -> Scheme {
        self.1
    }
}

fn rsa_padding(scheme: Scheme) -> Option<&'static dyn signature::RsaEncoding> {
    Some(match scheme {
        Scheme::RSA_PSS_SHA512 => &signature::RSA_PSS_SHA512,
        Scheme::RSA_PSS_SHA384 => &signature::RSA_PSS_SHA384,
        Scheme::RSA_PSS_SHA256 => &signature::RSA_PSS_SHA256,
        Scheme::RSA_PKCS1_SHA512 => &signature::RSA_PKCS1_SHA512,
        Scheme::RSA_PKCS1_SHA384 => &signature::RSA_PKCS1_SHA384,
        Scheme::RSA_PKCS1_SHA256 => &signature::RSA_PKCS1_SHA256,
        _ => return None,
    })
}
