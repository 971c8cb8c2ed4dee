// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The TLS settings of an endpoint.

use std::io;
use std::sync::Arc;

use rustls::ClientConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use url::{Origin, Url};

use super::connector::Io;
use super::{Endpoint, Trust, trust};
use crate::Error;

#[derive(Clone, Default)]
pub(super) struct Tls {
    /// `None` trusts the system's certificates.
    config: Option<Arc<ClientConfig>>,
    /// The client's certificate, and the one origin that is shown it.
    identity: Option<(Origin, Arc<CertifiedKey>)>,
}

/// Makes the handshakes with one origin.
#[derive(Clone)]
pub(super) struct Handshaker {
    config: Arc<ClientConfig>,
    host: String,
}

impl Endpoint {
    /// Trusts more certificates than the system's, for this server and for the sign-in to it.
    pub fn with_trust(self, trust: Trust) -> Self {
        self.with_tls(trust::tls_config(&trust))
    }

    /// Uses the host's own configuration, and so its provider and its roots, for this server and
    /// for the sign-in to it. This and [`with_trust`](Self::with_trust) replace each other.
    pub fn with_tls(mut self, config: impl Into<Arc<ClientConfig>>) -> Self {
        self.settings.tls.config = Some(config.into());
        self
    }

    /// Shows a certificate to this server's origin, and to no other. `pem` holds the certificate,
    /// then those of its issuers if any, and its private key.
    ///
    /// # Errors
    ///
    /// If either is missing or cannot be used, or they do not belong together.
    pub fn with_client_certificate(mut self, pem: &[u8]) -> Result<Self, Error> {
        // The parser's own errors may quote a line of the key.
        let chain = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>();
        let chain = chain.ok().filter(|chain| !chain.is_empty());
        let (Some(chain), Ok(key)) = (chain, PrivateKeyDer::from_pem_slice(pem)) else {
            return Err(Error::invalid(
                "a client certificate and its key must both be in PEM form",
            ));
        };
        let provider = match &self.settings.tls.config {
            Some(config) => config.crypto_provider().clone(),
            None => tls_config::provider(),
        };
        let identity = CertifiedKey::from_der(chain, key, &provider).map_err(|error| {
            Error::invalid(format!("the client certificate cannot be used: {error}"))
        })?;
        self.settings.tls.identity = Some((self.url.origin(), Arc::new(identity)));
        Ok(self)
    }
}

impl Tls {
    pub(super) fn handshaker(&self, url: &Url) -> io::Result<Handshaker> {
        let config = self.config.clone().map_or_else(tls_config::system, Ok)?;
        let mut config = Arc::unwrap_or_clone(config);
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        if let Some((origin, identity)) = &self.identity
            && *origin == url.origin()
        {
            config.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(identity.clone()));
        }
        Ok(Handshaker { config: config.into(), host: url.host_str().unwrap_or_default().into() })
    }
}

impl Handshaker {
    pub(super) async fn secure(&self, io: Box<dyn Io>) -> io::Result<Box<dyn Io>> {
        Ok(Box::new(tls_config::connect(self.config.clone(), &self.host, io).await?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_client_certificate_is_shown_to_the_servers_origin_alone() {
        let made = rcgen::generate_simple_self_signed([]).unwrap();
        let pem = made.cert.pem() + &made.signing_key.serialize_pem();
        let endpoint = Endpoint::new("https://a.example/mcp").unwrap();
        let endpoint = endpoint.with_client_certificate(pem.as_bytes()).unwrap();
        let tls = endpoint.with_trust(Trust::from_pem(pem.as_bytes()).unwrap()).settings.tls;
        let urls = ["https://a.example/token", "https://a.example:444", "https://b.example"];
        let is_shown = urls.map(|url| {
            let config = tls.handshaker(&url.parse().unwrap()).unwrap().config;
            config.client_auth_cert_resolver.has_certs()
        });
        assert_eq!(is_shown, [true, false, false]);
    }
}
