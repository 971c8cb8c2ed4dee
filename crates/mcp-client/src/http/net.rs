// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What every HTTP request of this crate has in common.

use std::error::Error as _;
use std::time::Duration;

use reqwest::{ClientBuilder, Response};
use url::{Host, Url};

use super::trust::tls_config;
use crate::{Error, ErrorKind, Trust};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Node and uvicorn close an idle socket after 5 s. A request that meets the close cannot be told
/// from one that was read, and so could not be repeated.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);

/// Starts a client for the origin of `url`. It follows no redirect, and reaches this machine
/// without a proxy.
pub fn client_builder(url: &Url) -> ClientBuilder {
    install_crypto_provider();
    let builder = reqwest::Client::builder()
        .user_agent(concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .referer(false)
        .connect_timeout(CONNECT_TIMEOUT)
        .pool_idle_timeout(IDLE_TIMEOUT);
    // Loading the system's certificates takes time and memory, and fails where there are none.
    let builder = if url.scheme() == "https" { builder } else { builder.tls_certs_only([]) };
    if is_loopback(url) { builder.no_proxy() } else { builder }
}

/// The same, with a TLS configuration of its own if there is `trust`.
pub(crate) fn trusting_client_builder(url: &Url, trust: Option<&Trust>) -> ClientBuilder {
    let Some(trust) = trust else { return client_builder(url) };
    client_builder(url).tls_backend_preconfigured(rustls::ClientConfig::clone(&tls_config(trust)))
}

/// Makes ring the cryptography of rustls, unless the program has chosen another already. reqwest
/// panics without one.
pub fn install_crypto_provider() {
    #[expect(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but needs only a C compiler"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

pub(crate) fn parse(url: &str) -> Result<Url, Error> {
    let mut url = Url::parse(url).map_err(|error| Error::invalid(format!("bad URL: {error}")))?;
    url.set_fragment(None);
    match url.scheme() {
        "http" | "https" => Ok(url),
        _ => Err(Error::invalid("bad URL: it must start with `http://` or `https://`")),
    }
}

/// Whether the host of `url` is `localhost` or a loopback address. No name is looked up.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// All of a URL that may be shown. Services put keys in the path as well as in the query.
pub(crate) fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

/// The innermost reason why a request failed. It leaves out the URL, which may hold a secret.
pub fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    causes.last().map_or_else(|| error.to_string(), ToString::to_string)
}

pub(crate) fn describe_failure(error: reqwest::Error, url: &Url) -> Error {
    let was_sent = !(error.is_connect() || error.is_builder());
    let cause = root_cause(error);
    let origin = origin(url);
    if was_sent {
        Error::disconnected(format!("the connection to {origin} broke: {cause}"))
            .with_may_have_acted(true)
    } else {
        Error::new(ErrorKind::Unreachable, format!("cannot reach {origin}: {cause}"))
    }
}

pub(crate) async fn read_body(mut response: Response, limit: usize) -> Result<Vec<u8>, Error> {
    let mut body = Vec::new();
    loop {
        match response.chunk().await {
            Ok(Some(chunk)) if body.len() + chunk.len() > limit => {
                return Err(Error::too_large(limit));
            }
            Ok(Some(chunk)) => body.extend_from_slice(&chunk),
            Ok(None) => return Ok(body),
            Err(error) => return Err(describe_failure(error, response.url())),
        }
    }
}
