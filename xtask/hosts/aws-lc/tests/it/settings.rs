// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What a host can bring: its provider, its authority, and a client certificate.

use std::sync::Arc;

use aws_lc::{Authority, seen_at};
use mcp_client::{Endpoint, ErrorKind, Trust};
use rcgen::KeyPair;
use rustls::ClientConfig;

#[tokio::test]
async fn its_own_configuration_chooses_the_provider_and_the_roots() {
    let authority = Authority::default();
    let mut config = ClientConfig::builder_with_provider(Arc::new(
        rustls::crypto::aws_lc_rs::default_provider(),
    ))
    .with_safe_default_protocol_versions()
    .unwrap()
    .with_root_certificates(authority.roots())
    .with_no_client_auth();
    config.alpn_protocols = vec![b"h2".to_vec()];
    let at = |url: String| seen_at(Endpoint::new(&url).unwrap().with_tls(config.clone()));
    assert!(at(authority.server()).await.unwrap().contains("X25519MLKEM768"));
    assert!(at(Authority::default().server()).await.is_err());
}

#[tokio::test]
async fn its_authority_is_trusted_only_where_it_is_given() {
    let authority = Authority::default();
    let endpoint = Endpoint::new(&authority.server()).unwrap();
    seen_at(endpoint.clone().with_trust(Trust::from_pem(&authority.pem()).unwrap())).await.unwrap();
    // This one has the same name, and another key.
    let impostor = Trust::from_pem(&Authority::default().pem()).unwrap();
    for endpoint in [endpoint.clone(), endpoint.with_trust(impostor)] {
        let error = seen_at(endpoint).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unreachable);
        assert!(error.to_string().contains("certificate"), "{error}");
    }
}

#[tokio::test]
async fn its_client_certificate_is_shown() {
    let authority = Authority::default();
    let trust = Trust::from_pem(&authority.pem()).unwrap();
    let endpoint = Endpoint::new(&authority.strict_server()).unwrap().with_trust(trust);
    assert!(seen_at(endpoint.clone()).await.is_err());

    let [key, other] = [(); 2].map(|()| KeyPair::generate().unwrap());
    let certificate = authority.certify(&key).pem();
    let with = |pem: String| endpoint.clone().with_client_certificate(pem.as_bytes());
    seen_at(with(certificate.clone() + &key.serialize_pem()).unwrap()).await.unwrap();
    for bad in [certificate.clone() + &other.serialize_pem(), certificate, key.serialize_pem()] {
        assert_eq!(with(bad).unwrap_err().kind(), ErrorKind::Invalid);
    }
}
