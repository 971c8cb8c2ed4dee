// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! One test, in a process of its own, since the default provider can be set only once.

use aws_lc::{Authority, seen_at};
use mcp_client::{Endpoint, Trust};
use rustls::crypto::CryptoProvider;

const POST_QUANTUM: &str = "X25519MLKEM768";

#[tokio::test]
async fn the_host_keeps_its_provider_and_its_post_quantum_key_exchange() {
    let authority = Authority::default();
    let url = authority.server();
    let endpoint =
        || Endpoint::new(&url).unwrap().with_trust(Trust::from_pem(&authority.pem()).unwrap());
    seen_at(Endpoint::new(&server::plain().unwrap()).unwrap()).await.unwrap();
    seen_at(endpoint()).await.unwrap();

    let root = reqwest::Certificate::from_pem(&authority.pem()).unwrap();
    let own = reqwest::Client::builder().no_proxy().tls_certs_only([root]).build().unwrap();
    let seen = own.post(&url).send().await.unwrap().text().await.unwrap();
    assert!(seen.contains(POST_QUANTUM), "{seen}");
    assert!(CryptoProvider::get_default().is_none());

    // This panics if rustls has the features of two providers. Otherwise it installs its one,
    // which the client uses from then on.
    #[allow(deprecated, reason = "hosts do call it")]
    let _ = rustls::ClientConfig::builder();
    let seen = seen_at(endpoint()).await.unwrap();
    assert!(seen.contains(POST_QUANTUM), "{seen}");
}
