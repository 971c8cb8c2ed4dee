// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The built-in provider against aws-lc-rs, as a client and as a server.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use aws_lc::Authority;
use rcgen::KeyPair;
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::pki_types::PrivateKeyDer;
use rustls::server::WebPkiClientVerifier;
use rustls::sign::CertifiedKey;
use rustls::{
    ClientConfig, ClientConnection, ServerConfig, ServerConnection, SignatureAlgorithm, StreamOwned,
};

/// Several records long.
const MESSAGE: [u8; 40_000] = [7; 40_000];

fn built_in() -> CryptoProvider {
    assert!(CryptoProvider::get_default().is_none());
    Arc::unwrap_or_clone(tls_config::provider())
}

fn keys() -> [KeyPair; 4] {
    use rcgen::{PKCS_ECDSA_P256_SHA256, PKCS_ECDSA_P384_SHA384, PKCS_ED25519, PKCS_RSA_SHA256};
    [&PKCS_RSA_SHA256, &PKCS_ECDSA_P256_SHA256, &PKCS_ECDSA_P384_SHA384, &PKCS_ED25519]
        .map(|algorithm| KeyPair::generate_for(algorithm).unwrap())
}

fn pkcs8(key: &KeyPair) -> PrivateKeyDer<'static> {
    key.serialize_der().try_into().unwrap()
}

/// Each end shows a certificate for `key`, and the server sends a message back.
fn echo(client: CryptoProvider, server: CryptoProvider, key: &KeyPair) {
    let authority = Authority::default();
    let chain = vec![authority.certify(key).into()];
    let clients =
        WebPkiClientVerifier::builder_with_provider(authority.roots(), server.clone().into());
    let server = ServerConfig::builder_with_provider(server.into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_client_cert_verifier(clients.build().unwrap())
        .with_single_cert(chain.clone(), pkcs8(key));
    let client = ClientConfig::builder_with_provider(client.into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(authority.roots())
        .with_client_auth_cert(chain, pkcs8(key));

    let server = Arc::new(server.unwrap());
    let port = server::listen(move |stream| {
        let mut tls = StreamOwned::new(ServerConnection::new(server.clone()).unwrap(), stream);
        let mut message = MESSAGE.map(|_| 0);
        tls.read_exact(&mut message)?;
        tls.write_all(&message).and_then(|()| tls.flush())
    });
    let client = ClientConnection::new(client.unwrap().into(), "127.0.0.1".try_into().unwrap());
    let stream = TcpStream::connect(("127.0.0.1", port.unwrap())).unwrap();
    let mut tls = StreamOwned::new(client.unwrap(), stream);
    let mut returned = MESSAGE.map(|_| 0);
    tls.write_all(&MESSAGE).and_then(|()| tls.read_exact(&mut returned)).unwrap();
    assert_eq!(returned, MESSAGE);
}

fn both_ways(ours: CryptoProvider, theirs: CryptoProvider, key: &KeyPair) {
    echo(ours.clone(), theirs.clone(), key);
    echo(theirs, ours, key);
}

#[test]
fn every_cipher_suite_with_every_kind_of_key() {
    let suites = built_in().cipher_suites;
    assert_eq!(suites.len(), aws_lc_rs::default_provider().cipher_suites.len());
    for key in keys() {
        let algorithm = built_in().key_provider.load_private_key(pkcs8(&key)).unwrap().algorithm();
        for &suite in suites.iter().filter(|suite| suite.usable_for_signature_algorithm(algorithm))
        {
            println!("{suite:?} {algorithm:?}");
            let ours = CryptoProvider { cipher_suites: vec![suite], ..built_in() };
            both_ways(ours, aws_lc_rs::default_provider(), &key);
        }
    }
}

#[test]
fn every_key_exchange() {
    for group in built_in().kx_groups {
        let ours = CryptoProvider { kx_groups: vec![group], ..built_in() };
        both_ways(ours, aws_lc_rs::default_provider(), &KeyPair::generate().unwrap());
    }
}

#[test]
fn every_signature_scheme_holds_only_for_what_was_signed() {
    let mut signed = Vec::new();
    for key in keys() {
        let providers = [built_in(), aws_lc_rs::default_provider()];
        for (signer, verifier) in [(&providers[0], &providers[1]), (&providers[1], &providers[0])] {
            let private = signer.key_provider.load_private_key(pkcs8(&key)).unwrap();
            for &(scheme, verifiers) in verifier.signature_verification_algorithms.mapping {
                let Some(signer) = private.choose_scheme(&[scheme]) else { continue };
                let signature = signer.sign(b"yes").unwrap();
                let verify =
                    |text| verifiers[0].verify_signature(key.public_key_raw(), text, &signature);
                assert!(verify(b"yes").is_ok() && verify(b"no!").is_err(), "{scheme:?}");
                signed.push(scheme);
            }
        }
    }
    assert_eq!(signed.len(), 2 * built_in().signature_verification_algorithms.mapping.len());
}

#[test]
fn a_key_is_read_in_its_older_form_too() {
    let authority = Authority::default();
    let [rsa, p256, p384, _] = keys();
    for (key, algorithm) in [
        (rsa, SignatureAlgorithm::RSA),
        (p256, SignatureAlgorithm::ECDSA),
        (p384, SignatureAlgorithm::ECDSA),
    ] {
        // PKCS #8 ends with the key in the form of PKCS #1 or of SEC 1.
        let der = key.serialize_der();
        let inner = (1..der.len()).filter_map(|start| PrivateKeyDer::try_from(&der[start..]).ok());
        let inner = inner.into_iter().next().unwrap().clone_key();
        assert!(!matches!(inner, PrivateKeyDer::Pkcs8(_)));
        let read = CertifiedKey::from_der(vec![authority.certify(&key).into()], inner, &built_in());
        let read = read.unwrap();
        assert_eq!((read.keys_match(), read.key.algorithm()), (Ok(()), algorithm));
    }
}
