// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Where a server may send the client.
//!
//! Every URL of a sign-in comes from the server. One on the internet must not use them to reach the
//! user's own network, and none may use them to reach a cloud's metadata service.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use serde::{Deserialize, Serialize};
use url::{Host, Url};

use super::failure;
use crate::http::net;
use crate::{Error, ErrorKind};

/// Where an address is. A server may point to its own kind, or to one that is listed before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Network {
    Public,
    Private,
    Loopback,
}

impl Network {
    /// The network of a server with these addresses. One public address makes it public.
    pub(super) fn of_server(addresses: &[SocketAddr]) -> Self {
        let networks = addresses.iter().map(|address| Self::of(address.ip()));
        networks.min().flatten().unwrap_or(Self::Public)
    }

    /// Checks that a server in this network may send the client to `url`, found at `addresses`.
    pub(super) fn check(self, url: &Url, addresses: &[SocketAddr]) -> Result<(), Error> {
        check_scheme(url)?;
        for address in addresses {
            let problem = match Self::of(address.ip()) {
                None => "a link-local or reserved address",
                Some(Self::Private) if self < Self::Private => "a private address",
                Some(Self::Loopback) if self < Self::Loopback => "this machine",
                Some(network) if network < Self::Loopback && url.scheme() != "https" => {
                    "not on this machine and does not use HTTPS"
                }
                Some(_) => continue,
            };
            let origin = net::origin(url);
            return Err(failure(format!(
                "refused to follow the server to {origin}, which is {problem}"
            )));
        }
        Ok(())
    }

    /// `None` for addresses where no authorization server is.
    fn of(address: IpAddr) -> Option<Self> {
        match address {
            IpAddr::V4(address) => Self::of_v4(address),
            IpAddr::V6(address) => Self::of_v6(address),
        }
    }

    fn of_v4(address: Ipv4Addr) -> Option<Self> {
        match address.octets() {
            [0 | 224.., ..] | [169, 254, ..] | [192, 0, 0, _] => None,
            [127, ..] => Some(Self::Loopback),
            [10, ..] | [172, 16..=31, ..] | [192, 168, ..] => Some(Self::Private),
            // Carrier-grade NAT, which Tailscale uses, and the range for benchmarks.
            [100, 64..=127, ..] | [198, 18 | 19, ..] => Some(Self::Private),
            _ => Some(Self::Public),
        }
    }

    fn of_v6(address: Ipv6Addr) -> Option<Self> {
        let inner =
            |high: u16, low: u16| Self::of_v4((u32::from(high) << 16 | u32::from(low)).into());
        match address.segments() {
            [0, 0, 0, 0, 0, 0, 0, 1] => Some(Self::Loopback),
            // IPv4 inside IPv6: mapped, NAT64 and 6to4.
            [0, 0, 0, 0, 0, 0xFFFF, high, low]
            | [0x64, 0xFF9B, 0, 0, 0, 0, high, low]
            | [0x2002, high, low, ..] => inner(high, low),
            [0xFC00..=0xFDFF, ..] => Some(Self::Private),
            [0x2000..=0x3FFF, ..] => Some(Self::Public),
            _ => None,
        }
    }
}

/// Needs no lookup, so it comes before one.
fn check_scheme(url: &Url) -> Result<(), Error> {
    if url.scheme() == "https" || url.scheme() == "http" && net::is_loopback(url) {
        return Ok(());
    }
    Err(failure(format!("OAuth needs HTTPS except on loopback, and {} has none", net::origin(url))))
}

/// Connect only to what this returns, so that a second lookup cannot give another answer.
pub(super) async fn resolve(url: &Url) -> Result<Vec<SocketAddr>, Error> {
    check_scheme(url)?;
    let port = url.port_or_known_default().unwrap_or_default();
    let found = match url.host() {
        Some(Host::Ipv4(address)) => Ok(vec![(address, port).into()]),
        Some(Host::Ipv6(address)) => Ok(vec![(address, port).into()]),
        Some(Host::Domain(name)) => tokio::net::lookup_host((name, port)).await.map(Vec::from_iter),
        None => Ok(Vec::new()),
    };
    let unreachable = |cause: &dyn std::fmt::Display| {
        let message = format!("cannot find the address of {}: {cause}", net::origin(url));
        Error::new(ErrorKind::Unreachable, message)
    };
    match found {
        Ok(addresses) if addresses.is_empty() => Err(unreachable(&"it has none")),
        found => found.map_err(|error| unreachable(&error)),
    }
}

#[cfg(test)]
mod tests {
    use super::Network::{Loopback, Private, Public};
    use super::*;

    fn at(addresses: &[&str]) -> Vec<SocketAddr> {
        addresses.iter().map(|address| SocketAddr::new(address.parse().unwrap(), 443)).collect()
    }

    /// The first network whose servers may point there.
    fn allowed_from(url: &str, addresses: &[&str]) -> Option<Network> {
        let is_allowed =
            |network: &Network| network.check(&url.parse().unwrap(), &at(addresses)).is_ok();
        [Public, Private, Loopback].into_iter().find(is_allowed)
    }

    #[test]
    fn a_server_points_no_further_in_than_it_is() {
        let cases: [(_, &[_]); 4] = [
            (Some(Public), &["203.0.113.9", "172.32.0.1", "2001:db8::1", "64:ff9b::cb00:7109"]),
            (Some(Private), &["10.1.2.3", "172.31.0.1", "192.168.1.1", "100.64.0.1", "fd12::1"]),
            (Some(Loopback), &["127.0.0.1", "127.9.9.9", "::1", "::ffff:127.0.0.1"]),
            (None, &["169.254.1.1", "0.0.0.0", "::", "fe80::1", "224.0.0.1", "::ffff:169.254.1.1"]),
        ];
        for (network, addresses) in cases {
            for address in addresses {
                assert_eq!(allowed_from("https://a.example", &[address]), network, "{address}");
            }
        }
        for wrapped in ["::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"] {
            assert_eq!(allowed_from("https://a.example", &[wrapped]), Some(Private), "{wrapped}");
        }
    }

    #[test]
    fn mixed_addresses_count_against_the_server_both_ways() {
        let mixed = ["127.0.0.1", "203.0.113.9"];
        assert_eq!(allowed_from("https://a.example", &mixed), Some(Loopback));
        assert_eq!(Network::of_server(&at(&mixed)), Public);
        assert_eq!(Network::of_server(&at(&["192.168.1.1", "fd12::1"])), Private);
    }

    #[test]
    fn plain_http_is_for_loopback_alone() {
        assert_eq!(allowed_from("http://localhost:8", &["127.0.0.1", "::1"]), Some(Loopback));
        assert_eq!(allowed_from("http://0x7f.1", &["127.0.0.1"]), Some(Loopback));
        assert_eq!(allowed_from("http://localhost", &["203.0.113.9"]), None);
        assert_eq!(allowed_from("http://localhost.example", &["127.0.0.1"]), None);
        assert_eq!(allowed_from("http://192.168.1.1", &["192.168.1.1"]), None);
        assert_eq!(allowed_from("ftp://localhost", &["127.0.0.1"]), None);
    }
}
