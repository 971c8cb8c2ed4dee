// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A private authority, and TLS servers that run on aws-lc-rs. Nothing here installs a provider.

use std::sync::Arc;

use mcp_client::{Client, Endpoint, Error, Options};
use rcgen::{BasicConstraints, Certificate, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig, ServerConnection, StreamOwned};

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Default for Authority {
    fn default() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(rcgen::DnType::CommonName, "authority");
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }
}

impl Authority {
    pub fn pem(&self) -> Vec<u8> {
        self.0.pem().into_bytes()
    }

    pub fn roots(&self) -> Arc<RootCertStore> {
        let mut roots = RootCertStore::empty();
        roots.add(self.0.der().clone()).unwrap();
        Arc::new(roots)
    }

    pub fn certify(&self, key: &KeyPair) -> Certificate {
        CertificateParams::new(["127.0.0.1", "mcp.localhost"].map(str::to_owned))
            .unwrap()
            .signed_by(key, &self.0)
            .unwrap()
    }

    /// The URL of a server that takes any client.
    pub fn server(&self) -> String {
        serve(self.config(aws_lc_rs::default_provider(), &KeyPair::generate().unwrap(), false))
    }

    /// The URL of a server that wants a certificate of this authority from its clients.
    pub fn strict_server(&self) -> String {
        serve(self.config(aws_lc_rs::default_provider(), &KeyPair::generate().unwrap(), true))
    }

    pub fn config(&self, provider: CryptoProvider, key: &KeyPair, is_strict: bool) -> ServerConfig {
        let provider = Arc::new(provider);
        let clients = WebPkiClientVerifier::builder_with_provider(self.roots(), provider.clone());
        let clients = if is_strict { clients } else { clients.allow_unauthenticated() };
        ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_client_cert_verifier(clients.build().unwrap())
            .with_single_cert(
                vec![self.certify(key).into()],
                key.serialize_der().try_into().unwrap(),
            )
            .unwrap()
    }
}

/// The URL of a server that sees the key exchange and the cipher suite of each connection.
pub fn serve(config: ServerConfig) -> String {
    let config = Arc::new(config);
    let port = server::listen(move |stream| {
        let mut tls = StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), stream);
        server::read_request(&mut tls)?;
        let group = tls.conn.negotiated_key_exchange_group().unwrap().name();
        let suite = tls.conn.negotiated_cipher_suite().unwrap().suite();
        server::answer(tls, &format!("{group:?} {suite:?}"))
    });
    format!("https://127.0.0.1:{}/mcp", port.unwrap())
}

/// What the server saw of a connection by `mcp-client`.
pub async fn seen_at(endpoint: Endpoint) -> Result<String, Error> {
    let client = Client::connect(endpoint, Options::new("host", "1")).await?;
    Ok(client.server().instructions().unwrap().to_owned())
}
