// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Certificates that one server is trusted with, beside the system's.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};
use rustls_platform_verifier::Verifier;

use crate::Error;

/// A TLS configuration that trusts some certificates as well as the system's. Cloning is cheap.
///
/// Each may be a private authority's, or the server's own, such as `openssl req -x509` makes.
#[derive(Clone, Debug)]
pub struct Trust(Arc<ClientConfig>);

impl Trust {
    /// Trusts every certificate in `pem`. Anything else in it, such as a key, is passed over.
    ///
    /// # Errors
    ///
    /// If it holds no certificate, or one that cannot be read.
    pub fn from_pem(pem: &[u8]) -> Result<Self, Error> {
        // The parser's own errors may quote a line of a key.
        let listed = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>();
        let listed = listed.ok().filter(|listed| !listed.is_empty());
        let listed = listed.ok_or_else(|| Error::invalid("it holds no certificate in PEM form"))?;

        let provider = tls_config::provider();
        let builder = ClientConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()
            .map_err(|error| Error::invalid(format!("TLS cannot be set up: {error}")))?;
        let chains = Verifier::new_with_extra_roots(listed.clone(), provider.clone());
        let chains = chains
            .map_err(|error| Error::invalid(format!("a certificate cannot be used: {error}")))?;
        let verifier = Arc::new(ListedOrSigned { listed, chains, provider });
        let builder = builder.dangerous().with_custom_certificate_verifier(verifier);
        Ok(Self(Arc::new(builder.with_no_client_auth())))
    }
}

/// The configuration, for a connection that this crate does not make.
pub fn tls_config(trust: &Trust) -> Arc<ClientConfig> {
    trust.0.clone()
}

/// Takes a certificate that is itself listed, or one that a trusted authority has signed.
#[derive(Debug)]
struct ListedOrSigned {
    listed: Vec<CertificateDer<'static>>,
    chains: Verifier,
    provider: Arc<CryptoProvider>,
}

impl ListedOrSigned {
    /// A listed certificate needs no issuer, and may call itself an authority, as OpenSSL's do by
    /// default. Its dates and its name still count.
    fn verify_listed(
        &self,
        certificate: &CertificateDer<'_>,
        name: &ServerName<'_>,
        now: UnixTime,
    ) -> Result<(), rustls::Error> {
        use CertificateError::{NotValidForNameContext, Other, UnknownIssuer};
        use rustls::Error::InvalidCertificate;

        let parsed = ParsedCertificate::try_from(certificate)?;
        let (roots, algorithms) =
            (RootCertStore::empty(), self.provider.signature_verification_algorithms.all);
        // webpki checks the dates before either of these.
        match verify_server_cert_signed_by_trust_anchor(&parsed, &roots, &[], now, algorithms) {
            Err(InvalidCertificate(UnknownIssuer)) => {}
            Err(InvalidCertificate(Other(cause)))
                if matches!(cause.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity)) => {}
            other => other?,
        }
        match verify_server_name(&parsed, name) {
            // As in curl, the common name counts only where there is no alternative name.
            Err(InvalidCertificate(NotValidForNameContext { presented, .. }))
                if presented.is_empty() && has_common_name(certificate, &name.to_str()) =>
            {
                Ok(())
            }
            other => other,
        }
    }
}

impl ServerCertVerifier for ListedOrSigned {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if self.listed.iter().any(|listed| listed.as_ref() == certificate.as_ref()) {
            self.verify_listed(certificate, name, now).map(|()| ServerCertVerified::assertion())
        } else {
            self.chains.verify_server_cert(certificate, intermediates, name, ocsp_response, now)
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chains.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chains.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}

/// Only for a listed certificate, whose bytes nobody has crafted: the subject is searched, not parsed.
fn has_common_name(certificate: &CertificateDer<'_>, host: &str) -> bool {
    /// The object identifier 2.5.4.3 in DER. A string's tag, length and bytes follow it.
    const COMMON_NAME: [u8; 5] = [6, 3, 0x55, 4, 3];
    let Ok(parsed) = webpki::EndEntityCert::try_from(certificate) else { return false };
    let subject = parsed.subject();
    memchr::memmem::find_iter(subject, &COMMON_NAME).any(|start| {
        let Some([_tag, length, rest @ ..]) = subject.get(start + COMMON_NAME.len()..) else {
            return false;
        };
        rest.get(..usize::from(*length)).is_some_and(|it| it.eq_ignore_ascii_case(host.as_bytes()))
    })
}
