// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Where a server is, and what every request to it carries.

use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue};
use url::Url;

use super::client::{HttpClient, HttpSettings};
use super::failure::BoxError;
use super::{HttpTransport, net};
use crate::Error;
#[cfg(feature = "oauth")]
use crate::oauth::OAuth;
use crate::router::Router;
use crate::secrets::Secrets;

/// A server at a URL. Whether it speaks Streamable HTTP or HTTP+SSE is found out on connecting.
///
/// Nothing is sent to any other origin: a redirect or an SSE `endpoint` that leads to one is an
/// error. `HTTPS_PROXY` and its kin apply, except to loopback.
#[derive(Clone)]
#[must_use]
pub struct Endpoint {
    pub(super) url: Url,
    pub(super) headers: HeaderMap,
    #[cfg(feature = "oauth")]
    pub(super) oauth: Option<OAuth>,
    pub(crate) settings: HttpSettings,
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
            #[cfg(feature = "oauth")]
            oauth: None,
            settings: HttpSettings::default(),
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
    #[cfg(feature = "oauth")]
    pub fn with_oauth(self, oauth: OAuth) -> Self {
        Self { oauth: Some(oauth), ..self }
    }

    /// Has the host's own HTTP client send every request, those of a sign-in too. With reqwest:
    ///
    /// ```text
    /// let client = reqwest::Client::builder().redirect(Policy::none()).build()?;
    /// endpoint.with_http_client(move |request| {
    ///     let client = client.clone();
    ///     async move { client.execute(request.try_into()?).await.map(http::Response::from) }
    /// })
    /// ```
    ///
    /// TLS, proxies and lookups are then that client's. It must follow no redirect, or a server
    /// could lead it, with its headers, past the checks of this crate. Nor may it repeat a request:
    /// a failure to connect is taken to mean that the server has seen nothing. A sign-in's
    /// addresses are still checked, but the client looks each name up a second time.
    pub fn with_http_client<F, B, E>(
        mut self,
        send: impl Fn(http::Request<Bytes>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<http::Response<B>, E>> + Send + 'static,
        B: http_body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
        E: Into<BoxError>,
    {
        self.settings.own_client = Some(HttpClient::new(send));
        self
    }

    pub(crate) fn url(&self) -> &Url {
        &self.url
    }

    /// The same server with no token, at exactly these addresses.
    #[cfg(feature = "oauth")]
    pub(crate) fn anonymous_at(&self, addresses: &[SocketAddr]) -> Self {
        let mut headers = self.headers.clone();
        headers.remove(http::header::AUTHORIZATION);
        Self { headers, oauth: None, addresses: addresses.to_vec(), ..self.clone() }
    }

    pub(crate) fn secrets(&self) -> Secrets {
        let mut secrets = Secrets::default();
        #[cfg(feature = "oauth")]
        if let Some(oauth) = self.oauth.clone() {
            secrets.add_changing(move || oauth.secrets());
        }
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
        let client = self.settings.client(&self.url, &self.addresses);
        let client = client.map_err(|failure| failure.into_error(&self.url))?;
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
