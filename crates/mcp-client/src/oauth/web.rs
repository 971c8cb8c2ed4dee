// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Requests to where a server points, each through the guard.

use std::net::SocketAddr;
use std::time::Duration;

use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use serde_json::Value;
use tokio::time::timeout;
use url::Url;

use super::guard::{Network, resolve};
use super::{failure, quote};
use crate::Error;
use crate::http::client::{HttpRequest, HttpSettings};
use crate::http::failure::Failure;
use crate::http::net;

pub(super) const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_BYTES: usize = 1 << 20;
const MAX_REDIRECTS: usize = 3;

/// Makes the requests of a sign-in, and refuses addresses that the server may not point to.
pub(super) struct GuardedClient {
    pub(super) network: Network,
    /// The server's URL, and the addresses by which its network was judged.
    pub(super) server: Option<(Url, Vec<SocketAddr>)>,
    pub(super) settings: HttpSettings,
}

pub(super) struct Answer {
    pub(super) status: StatusCode,
    /// Null if the body is not JSON.
    pub(super) json: Value,
}

impl GuardedClient {
    pub(super) async fn get(&self, mut url: Url) -> Result<Answer, Error> {
        for _ in 0..=MAX_REDIRECTS {
            match self.send(Method::GET, &url, HeaderMap::new(), String::new()).await? {
                (_, Some(next)) => url = next,
                (answer, None) => return Ok(answer),
            }
        }
        Err(failure(format!("{} redirects too often", net::origin(&url))))
    }

    /// Follows no redirect, since the body holds credentials.
    pub(super) async fn post(
        &self,
        url: &Url,
        mut headers: HeaderMap,
        content_type: &'static str,
        body: String,
    ) -> Result<Answer, Error> {
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
        Ok(self.send(Method::POST, url, headers, body).await?.0)
    }

    /// The addresses of `url`, if the server may send the client there.
    pub(super) async fn check(&self, url: &Url) -> Result<Vec<SocketAddr>, Error> {
        let addresses = match &self.server {
            Some((server, addresses)) if server.origin() == url.origin() => addresses.clone(),
            _ => resolve(url).await?,
        };
        self.network.check(url, &addresses).map(|()| addresses)
    }

    /// The answer, and where it leads if it is a redirect.
    async fn send(
        &self,
        method: Method,
        url: &Url,
        mut headers: HeaderMap,
        body: String,
    ) -> Result<(Answer, Option<Url>), Error> {
        let failed = |failure: Failure| failure.into_error(url);
        let client = self.settings.client(url, &self.check(url).await?).map_err(failed)?;
        headers.insert(ACCEPT, HeaderValue::from_static("application/json"));
        let request = HttpRequest::new(method, url, headers, body);
        let answer = timeout(TIMEOUT, async {
            let response = client.send(request).await.map_err(failed)?;
            let (status, location) = (response.status, response.location());
            let body =
                if location.is_some() { Vec::new() } else { response.read_body(MAX_BYTES).await? };
            let json = serde_json::from_slice(&body).unwrap_or_default();
            Ok((Answer { status, json }, location))
        });
        let too_slow = |_| failed(Failure { was_sent: true, cause: "operation timed out".into() });
        answer.await.map_err(too_slow)?
    }
}

impl Answer {
    pub(super) fn text(&self, key: &str) -> Option<&str> {
        self.json.get(key)?.as_str().filter(|text| !text.is_empty())
    }

    pub(super) fn list(&self, key: &str) -> impl Iterator<Item = &str> {
        self.json.get(key).and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str)
    }

    pub(super) fn lists(&self, key: &str, item: &str) -> bool {
        self.list(key).any(|listed| listed == item)
    }

    pub(super) fn is_true(&self, key: &str) -> bool {
        self.json.get(key).is_some_and(|value| value == true)
    }

    /// Why the request was refused. `hide` takes out what the server should not have repeated.
    pub(super) fn refusal(&self, hide: impl Fn(&str) -> String) -> String {
        match (self.text("error"), self.text("error_description")) {
            (Some(error), Some(description)) => quote(&hide(&format!("{error}: {description}"))),
            (Some(error), None) => quote(&hide(error)),
            (None, _) => self.status.to_string(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_public_server_cannot_make_the_client_dial_this_machine() {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let web = GuardedClient {
            network: Network::Public,
            server: None,
            settings: HttpSettings::default(),
        };
        for origin in ["http://127.0.0.1", "https://127.0.0.1", "https://localhost"] {
            let url: Url =
                format!("{origin}:{}", listener.local_addr().unwrap().port()).parse().unwrap();
            let posted = web.post(&url, HeaderMap::new(), "text/plain", String::new()).await;
            for error in [web.get(url).await.err().unwrap(), posted.err().unwrap()] {
                assert!(error.to_string().ends_with("which is this machine"), "{error}");
            }
        }
        assert!(listener.accept().is_err());
    }
}
