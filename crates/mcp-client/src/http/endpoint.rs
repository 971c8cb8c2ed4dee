// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Where a server is, and what every request to it carries.

use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;

use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderName, HeaderValue};
use reqwest::redirect::{Attempt, Policy};
use url::Url;

use super::{HttpTransport, Trust, net};
use crate::Error;
use crate::oauth::OAuth;
use crate::router::Router;
use crate::secrets::Secrets;

const MAX_REDIRECTS: usize = 5;

/// A server at a URL. Whether it speaks Streamable HTTP or HTTP+SSE is found out on connecting.
///
/// Nothing is sent to any other origin: a redirect or an SSE `endpoint` that leads to one is an
/// error. `HTTPS_PROXY` and its kin apply, except to loopback.
#[derive(Clone)]
#[must_use]
pub struct Endpoint {
    pub(super) url: Url,
    pub(super) headers: HeaderMap,
    pub(super) oauth: Option<OAuth>,
    trust: Option<Trust>,
    /// Used in place of a lookup, unless empty.
    addresses: Vec<SocketAddr>,
}

impl Endpoint {
    /// The server at `url`.
    ///
    /// # Errors
    ///
    /// If it is not an `http` or `https` URL.
    pub fn new(url: &str) -> Result<Self, Error> {
        Ok(Self {
            url: net::parse(url)?,
            headers: HeaderMap::new(),
            oauth: None,
            trust: None,
            addresses: Vec::new(),
        })
    }

    /// Sets a header on every request. Its value is hidden in errors.
    ///
    /// # Errors
    ///
    /// If it cannot be a header, or is one that the protocol sets.
    pub fn with_header(mut self, name: &str, value: &str) -> Result<Self, Error> {
        let (name, value) = header(name, value)?;
        self.headers.insert(name, value);
        Ok(self)
    }

    /// Sends the access token of a sign-in with every request, and refreshes it as needed.
    pub fn with_oauth(self, oauth: OAuth) -> Self {
        Self { oauth: Some(oauth), ..self }
    }

    /// Trusts more certificates than the system's, for this server and for the sign-in to it.
    pub fn with_trust(self, trust: Trust) -> Self {
        Self { trust: Some(trust), ..self }
    }

    pub(crate) fn trust(&self) -> Option<&Trust> {
        self.trust.as_ref()
    }

    pub(crate) fn url(&self) -> &Url {
        &self.url
    }

    /// The same server with no token, at exactly these addresses.
    pub(crate) fn anonymous_at(&self, addresses: &[SocketAddr]) -> Self {
        let mut headers = self.headers.clone();
        headers.remove(AUTHORIZATION);
        Self { headers, oauth: None, addresses: addresses.to_vec(), ..self.clone() }
    }

    pub(crate) fn secrets(&self) -> Secrets {
        let mut secrets = Secrets::with_tokens_of(self.oauth.clone());
        for value in self.headers.values() {
            secrets.add(&String::from_utf8_lossy(value.as_bytes()));
        }
        let query = self.url.query().unwrap_or_default();
        query.split('&').filter_map(|pair| pair.splitn(2, '=').last()).for_each(|v| secrets.add(v));
        self.url.query_pairs().for_each(|(_, value)| secrets.add(&value));
        secrets.add(self.url.password().unwrap_or_default());
        secrets.add(self.url.path());
        secrets
    }

    pub(crate) fn open(self, router: &Arc<Router>) -> Result<Arc<HttpTransport>, Error> {
        let origin = self.url.origin();
        // The other redirects turn a POST into a GET.
        let follow = move |attempt: Attempt<'_>| {
            let is_safe = matches!(attempt.status().as_u16(), 307 | 308)
                && attempt.url().origin() == origin
                && attempt.previous().len() <= MAX_REDIRECTS;
            if is_safe { attempt.follow() } else { attempt.stop() }
        };
        let mut builder =
            net::trusting_client_builder(&self.url, self.trust()).redirect(Policy::custom(follow));
        if let Some(host) = self.url.host_str().filter(|_| !self.addresses.is_empty()) {
            builder = builder.resolve_to_addrs(host, &self.addresses);
        }
        let client = builder.build().map_err(|error| net::describe_failure(error, &self.url))?;
        Ok(HttpTransport::start(self, client, router))
    }
}

pub(crate) fn header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), Error> {
    // The name is not repeated: one that is invalid may be a whole line, value and all.
    let name = HeaderName::try_from(name).map_err(|_| {
        Error::invalid("a header's name may hold only letters, digits and marks such as `-`")
    })?;
    let is_reserved = matches!(
        name.as_str(),
        "accept"
            | "content-length"
            | "content-type"
            | "last-event-id"
            | "transfer-encoding"
            | "mcp-method"
            | "mcp-name"
            | "mcp-protocol-version"
            | "mcp-session-id"
    );
    if is_reserved {
        return Err(Error::invalid(format!("the header `{name}` is set by the protocol")));
    }
    let mut value = HeaderValue::from_bytes(value.trim().as_bytes())
        .map_err(|_| Error::invalid(format!("the header `{name}` has a control character")))?;
    value.set_sensitive(true);
    Ok((name, value))
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Endpoint").field(&net::origin(&self.url)).finish()
    }
}
