// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Reaching a hub that runs elsewhere.

mod bridge;
mod hook;

use std::fmt;

use hub_api::{Error, OWNER_SERVICE, Result};
use mcp_catalog::{BoxFuture, Changes};
use mcp_client::internal::is_loopback;
use mcp_client::{Client, Endpoint, Limits, Options, Revision};
use mcp_core::Server;
use tunnel::{TunnelConfig, TunnelEvent};
use url::Url;

use crate::admin::{Admin, remote_failure};

/// Where a running hub is, and the token to show it.
#[derive(Clone)]
pub struct Remote {
    /// Without `/mcp` and what follows.
    base: Url,
    service: Option<String>,
    token: String,
}

impl Remote {
    /// `url` is where the hub's routes start, or its `/connect` or one of its `/mcp` paths. Nothing
    /// is sent yet.
    ///
    /// # Errors
    ///
    /// If it is not an HTTP or WebSocket URL.
    pub fn new(url: &str, token: &str) -> Result<Self> {
        let is_plain = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && (url.username(), url.password(), url.query()) == ("", None, None)
        };
        let url =
            url.strip_prefix("ws").map_or_else(|| url.to_owned(), |rest| format!("http{rest}"));
        let mut base = Url::parse(&url).ok().filter(is_plain).ok_or_else(|| {
            Error::Refused("the hub's URL must look like `https://hub.example:8443`".into())
        })?;
        let path = base.path().trim_end_matches('/').to_owned();
        let (root, service) = match path.rsplit_once("/mcp/") {
            Some((root, slug)) if !slug.contains('/') => (root, Some(slug.to_owned())),
            _ => (
                path.strip_suffix("/mcp").or(path.strip_suffix(tunnel::PATH)).unwrap_or(&path),
                None,
            ),
        };
        base.set_path(root);
        base.set_fragment(None);
        if base.scheme() == "http" && !is_loopback(&base) {
            tracing::warn!(
                "the hub's URL is not https, so the token crosses the network unencrypted"
            );
        }
        Ok(Self { base, service, token: token.trim().to_owned() })
    }

    /// The hub's admin tools. The token must be the owner's.
    ///
    /// # Errors
    ///
    /// If the hub cannot be reached or refuses the token.
    pub async fn admin(&self) -> Result<Admin> {
        // A page of audit records with their bodies, or a large state, twice over.
        let mut limits = Limits::default();
        limits.message_bytes = 256 << 20;
        Ok(Admin::remote(
            self.connect(&mcp_route(Some(OWNER_SERVICE)), options().with_limits(limits)).await?,
        ))
    }

    /// A server that passes every request on to the hub, for a transport that the hub lacks. The
    /// token must be an account's. It holds no session there, so the hub may restart under it.
    ///
    /// # Errors
    ///
    /// If the hub cannot be reached or refuses the token.
    pub async fn bridge(&self) -> Result<Server> {
        let changes = Changes::new();
        let options = options().with_changes(changes.clone());
        Ok(bridge::server(
            self.connect(&mcp_route(self.service.as_deref()), options).await?,
            changes,
        ))
    }

    /// Offers a stdio server to the hub until `stop` ends, reconnecting whenever the link or the
    /// server does. The token must be a tunnel's.
    ///
    /// # Errors
    ///
    /// If the hub refuses the token or the roles, if another connection replaces this one, or if
    /// the server cannot be started the first time.
    pub async fn tunnel(
        &self,
        config: &TunnelConfig,
        report: impl Fn(TunnelEvent),
        stop: impl Future<Output = ()>,
    ) -> Result<()> {
        let url = self.url_of(tunnel::PATH);
        tunnel::offer(&url, &self.token, config, report, stop).await.map_err(Error::Refused)
    }

    /// The URL of one of the hub's routes, such as `/mcp`.
    fn url_of(&self, route: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("{}{route}", self.base.path().trim_end_matches('/')));
        url
    }

    /// Boxed, so that it is not compiled again in the crate that awaits it.
    fn connect<'a>(&'a self, route: &'a str, options: Options) -> BoxFuture<'a, Result<Client>> {
        Box::pin(async move {
            let endpoint = Endpoint::new(self.url_of(route).as_str())
                .and_then(|to| to.with_header("authorization", &format!("Bearer {}", self.token)));
            Client::connect(endpoint.map_err(remote_failure)?, options)
                .await
                .map_err(remote_failure)
        })
    }
}

impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Remote").field(&self.base.as_str()).finish()
    }
}

fn mcp_route(service: Option<&str>) -> String {
    service.map_or_else(|| "/mcp".to_owned(), |slug| format!("/mcp/{slug}"))
}

fn options() -> Options {
    Options::new("housekey", env!("CARGO_PKG_VERSION")).with_revision(Revision::V2026_07_28)
}
