// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Sends one HTTP request, through hyper or through the host's own client.
//!
//! reqwest is not used. Its TLS comes with Cargo features, which would change the host's reqwest.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::header::{ACCEPT, AUTHORIZATION, LOCATION, PROXY_AUTHORIZATION, USER_AGENT};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper_util::client::legacy;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use mcp_catalog::BoxFuture;
use percent_encoding::percent_decode_str;
use url::Url;

use super::connector::Connector;
use super::failure::{BoxError, Failure};
use super::tls::Tls;
use crate::Error;

/// Node and uvicorn close an idle socket after 5 s. A request that meets the close cannot be told
/// from one that was read, and so could not be repeated.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);
const MAX_REDIRECTS: usize = 5;
pub(super) const AGENT: &str = concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION"));

type Body = UnsyncBoxBody<Bytes, BoxError>;
type Sending = BoxFuture<'static, Result<http::Response<Body>, BoxError>>;

/// How the host wants a server, and the sign-in to it, to be reached.
#[derive(Clone, Default)]
pub(crate) struct HttpSettings {
    pub(super) own_client: Option<HttpClient>,
    pub(super) tls: Tls,
}

#[derive(Clone)]
pub(crate) struct HttpClient(Arc<dyn Fn(http::Request<Bytes>) -> Sending + Send + Sync>);

#[derive(Clone)]
pub(crate) struct HttpRequest {
    method: Method,
    pub(crate) url: Url,
    pub(crate) headers: HeaderMap,
    body: Bytes,
}

pub(crate) struct Response {
    pub(crate) url: Url,
    pub(crate) status: StatusCode,
    pub(crate) headers: HeaderMap,
    body: Body,
}

/// Posts `body` with the default settings, and follows no redirect.
///
/// # Errors
///
/// If no response arrives.
pub async fn post(url: &Url, headers: HeaderMap, body: String) -> Result<StatusCode, Failure> {
    let client = HttpSettings::default().client(url, &[])?;
    Ok(client.send(HttpRequest::new(Method::POST, url, headers, body)).await?.status)
}

impl HttpSettings {
    /// A client for the origin of `url`. `addresses` are used in place of a lookup, unless empty.
    pub(crate) fn client(
        &self,
        url: &Url,
        addresses: &[SocketAddr],
    ) -> Result<HttpClient, Failure> {
        if let Some(client) = &self.own_client {
            return Ok(client.clone());
        }
        let connector = Connector::new(url, addresses, &self.tls);
        let connector = connector.map_err(|error| Failure::unsent(&*error))?;
        let proxy_authorization = connector.proxy_authorization();
        let pool = legacy::Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(IDLE_TIMEOUT)
            .build(connector);
        Ok(HttpClient::new(move |mut request| {
            let headers = request.headers_mut();
            headers.entry(USER_AGENT).or_insert(HeaderValue::from_static(AGENT));
            if let Some(value) = &proxy_authorization {
                headers.entry(PROXY_AUTHORIZATION).or_insert_with(|| value.clone());
            }
            pool.request(request.map(Full::new))
        }))
    }
}

impl HttpClient {
    pub(super) fn new<F, B, E>(
        send: impl Fn(http::Request<Bytes>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<http::Response<B>, E>> + Send + 'static,
        B: http_body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
        E: Into<BoxError>,
    {
        Self(Arc::new(move |request| {
            let sending = send(request);
            Box::pin(async move {
                let response = sending.await.map_err(Into::into)?;
                Ok(response.map(|body| body.map_err(Into::into).boxed_unsync()))
            })
        }))
    }

    /// Follows no redirect.
    pub(crate) async fn send(&self, request: HttpRequest) -> Result<Response, Failure> {
        let HttpRequest { method, url, headers, body } = request;
        let mut request = http::Request::new(body);
        *request.uri_mut() = url.as_str().parse().map_err(|error| Failure::unsent(&error))?;
        *request.method_mut() = method;
        *request.headers_mut() = headers;
        let response = self.0(request).await.map_err(|error| Failure::new(&*error, &url))?;
        let (head, body) = response.into_parts();
        Ok(Response { url, status: head.status, headers: head.headers, body })
    }

    /// Follows 307 and 308 within the origin. The other redirects would turn a POST into a GET.
    pub(crate) async fn send_following(&self, mut request: HttpRequest) -> Result<Response, Error> {
        let mut redirects = 0;
        loop {
            let response = self.send(request.clone()).await;
            let response = response.map_err(|failure| failure.into_error(&request.url))?;
            let may_follow =
                matches!(response.status.as_u16(), 307 | 308) && redirects < MAX_REDIRECTS;
            match response.location() {
                Some(url) if may_follow && url.origin() == request.url.origin() => {
                    request.url = url
                }
                _ => return Ok(response),
            }
            redirects += 1;
        }
    }
}

impl HttpRequest {
    /// A name and a password in `url` become the header `Authorization`, unless there is one.
    pub(crate) fn new(method: Method, url: &Url, mut headers: HeaderMap, body: String) -> Self {
        let mut url = url.clone();
        if !url.username().is_empty() || url.password().is_some() {
            let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
            let pair = BASE64_STANDARD.encode(Vec::from_iter(percent_decode_str(&pair)));
            if let Ok(mut value) = HeaderValue::try_from(format!("Basic {pair}")) {
                value.set_sensitive(true);
                headers.entry(AUTHORIZATION).or_insert(value);
            }
            let _ = (url.set_username(""), url.set_password(None));
        }
        url.set_fragment(None);
        headers.entry(ACCEPT).or_insert(HeaderValue::from_static("*/*"));
        Self { method, url, headers, body: body.into() }
    }
}

impl Response {
    /// Where a redirect leads.
    pub(crate) fn location(&self) -> Option<Url> {
        let location = self.headers.get(LOCATION).filter(|_| self.status.is_redirection())?;
        let mut url = self.url.join(str::from_utf8(location.as_bytes()).ok()?).ok()?;
        url.set_fragment(None);
        Some(url)
    }

    /// The next part of the body, or `None` at its end.
    pub(crate) async fn chunk(&mut self) -> Result<Option<Bytes>, Error> {
        while let Some(frame) = self.body.frame().await {
            let frame = frame.map_err(|error| Failure::new(&*error, &self.url));
            if let Ok(data) = frame.map_err(|failure| failure.into_error(&self.url))?.into_data() {
                return Ok(Some(data));
            }
        }
        Ok(None)
    }

    pub(crate) async fn read_body(mut self, limit: usize) -> Result<Vec<u8>, Error> {
        let mut body = Vec::new();
        while let Some(chunk) = self.chunk().await? {
            if body.len() + chunk.len() > limit {
                return Err(Error::too_large(limit));
            }
            body.extend_from_slice(&chunk);
        }
        Ok(body)
    }
}
