// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Reads URLs, and shows no more of them than is safe.

use url::{Host, Url};

use crate::Error;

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
