// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The cipher suites, in order of preference.

use rustls::crypto::CipherSuiteCommon;
use rustls::crypto::tls13::HkdfUsingHmac;
use rustls::{CipherSuite, SupportedCipherSuite, Tls13CipherSuite};

use super::hashes::{SHA256, SHA384};
use super::records::{AES_128_GCM, AES_256_GCM, CHACHA20_POLY1305};

macro_rules! common {
    ($name:ident, $cipher:ident, $hash:ident) => {
        CipherSuiteCommon {
            suite: CipherSuite::$name,
            hash_provider: &$hash,
            confidentiality_limit: $cipher.records_per_key,
        }
    };
}

macro_rules! tls13 {
    ($name:ident, $cipher:ident, $hash:ident) => {
        SupportedCipherSuite::Tls13(&Tls13CipherSuite {
            common: common!($name, $cipher, $hash),
            hkdf_provider: &HkdfUsingHmac(&$hash),
            aead_alg: &$cipher,
            quic: None,
        })
    };
}

#[cfg(feature = "tls12")]
macro_rules! tls12 {
    ($name:ident, $schemes:ident, $cipher:ident, $hash:ident) => {
        SupportedCipherSuite::Tls12(&rustls::Tls12CipherSuite {
            common: common!($name, $cipher, $hash),
            kx: rustls::crypto::KeyExchangeAlgorithm::ECDHE,
            sign: super::keys::$schemes,
            prf_provider: &rustls::crypto::tls12::PrfUsingHmac(&$hash),
            aead_alg: &$cipher,
        })
    };
}

pub(super) static ALL: &[SupportedCipherSuite] = &[
    tls13!(TLS13_AES_256_GCM_SHA384, AES_256_GCM, SHA384),
    tls13!(TLS13_AES_128_GCM_SHA256, AES_128_GCM, SHA256),
    tls13!(TLS13_CHACHA20_POLY1305_SHA256, CHACHA20_POLY1305, SHA256),
    #[cfg(feature = "tls12")]
    tls12!(TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384, CURVE_SCHEMES, AES_256_GCM, SHA384),
    #[cfg(feature = "tls12")]
    tls12!(TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256, CURVE_SCHEMES, AES_128_GCM, SHA256),
    #[cfg(feature = "tls12")]
    tls12!(TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256, CURVE_SCHEMES, CHACHA20_POLY1305, SHA256),
    #[cfg(feature = "tls12")]
    tls12!(TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384, RSA_SCHEMES, AES_256_GCM, SHA384),
    #[cfg(feature = "tls12")]
    tls12!(TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256, RSA_SCHEMES, AES_128_GCM, SHA256),
    #[cfg(feature = "tls12")]
    tls12!(TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256, RSA_SCHEMES, CHACHA20_POLY1305, SHA256),
];
