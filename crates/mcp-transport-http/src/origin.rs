// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Keeping web pages away from a server that only its owner's programs should reach.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use http::header::{HOST, ORIGIN};
use http::{HeaderMap, HeaderValue, StatusCode, Uri};

use crate::Rejection;

/// Which `Host` and `Origin` headers are served. By default, `localhost` and loopback addresses.
///
/// The first check stops a page whose name was re-pointed at this machine (DNS rebinding), and the
/// second a page that calls from another site. Neither is authentication: a program that is not a
/// browser sends what it likes.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct OriginGuard {
    hosts: Vec<String>,
    allows_addresses: bool,
    allows_any_host: bool,
    origins: Vec<String>,
}

impl OriginGuard {
    /// Only local hosts and origins.
    pub fn new() -> Self {
        Self::default()
    }

    /// Also serves `name` on any port, or `name:port` on that one, and the pages served from there.
    pub fn allow_host(mut self, host: impl Into<String>) -> Self {
        self.hosts.push(host.into());
        self
    }

    /// Also serves a `Host` that is any IP address. An address cannot be rebound.
    pub fn allow_ip_hosts(self) -> Self {
        Self { allows_addresses: true, ..self }
    }

    /// Turns the `Host` check off. `Origin` is still checked.
    pub fn allow_any_host(self) -> Self {
        Self { allows_any_host: true, ..self }
    }

    /// Also serves pages from `origin`, such as `https://app.example`. They need CORS headers too,
    /// which are the host's to add.
    pub fn allow_origin(mut self, origin: impl Into<String>) -> Self {
        self.origins.push(origin.into().trim_end_matches('/').to_owned());
        self
    }

    /// Checks a request. An endpoint does this itself; call it for the routes beside one.
    ///
    /// # Errors
    ///
    /// 403, naming the header that is not allowed, or 400 if the request names no host.
    pub fn check(&self, uri: &Uri, headers: &HeaderMap) -> Result<(), Rejection> {
        // HTTP/2 has the host in the URI.
        let in_uri = uri.authority().map(|authority| authority.as_str());
        let hosts = || in_uri.into_iter().chain(headers.get_all(HOST).iter().map(text));
        let Some(host) = hosts().next() else {
            return Err(Rejection::new(StatusCode::BAD_REQUEST, "the header `Host` is missing"));
        };
        if let Some(foreign) = hosts().find(|host| !self.allows_any_host && !self.knows(host)) {
            return Err(forbidden("host", foreign));
        }
        let mut origins = headers.get_all(ORIGIN).iter().map(text);
        origins
            .find(|origin| !self.trusts(origin, host))
            .map_or(Ok(()), |origin| Err(forbidden("origin", origin)))
    }

    fn knows(&self, host: &str) -> bool {
        without_port(host).is_some_and(|name| {
            is_local(name)
                || (self.allows_addresses && address(name).is_some())
                || self.hosts.iter().any(|known| {
                    known.eq_ignore_ascii_case(name) || known.eq_ignore_ascii_case(host)
                })
        })
    }

    fn trusts(&self, origin: &str, host: &str) -> bool {
        let site = origin.strip_prefix("http://").or_else(|| origin.strip_prefix("https://"));
        let is_own = |site: &str| site.eq_ignore_ascii_case(host) && self.knows(host);
        site.is_some_and(|site| without_port(site).is_some_and(is_local) || is_own(site))
            || self.origins.iter().any(|known| known.eq_ignore_ascii_case(origin))
    }
}

fn text(value: &HeaderValue) -> &str {
    value.to_str().unwrap_or_default()
}

fn without_port(authority: &str) -> Option<&str> {
    match authority.rsplit_once(':') {
        Some((name, port)) if !authority.ends_with(']') => port.parse::<u16>().ok().map(|_| name),
        _ => Some(authority),
    }
}

fn is_local(name: &str) -> bool {
    name.eq_ignore_ascii_case("localhost")
        || address(name).is_some_and(|ip| ip.to_canonical().is_loopback())
}

fn address(name: &str) -> Option<IpAddr> {
    match name.strip_prefix('[') {
        Some(rest) => rest.strip_suffix(']')?.parse::<Ipv6Addr>().ok().map(IpAddr::from),
        None => name.parse::<Ipv4Addr>().ok().map(IpAddr::from),
    }
}

fn forbidden(what: &str, value: &str) -> Rejection {
    Rejection::new(StatusCode::FORBIDDEN, format!("the {what} `{value:.256}` is not allowed"))
}
