// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The tests `host` and `email_domain`.
//!
//! Parsers disagree on odd spellings, and the server's is unknown. So only the plain spelling is
//! read here, and nothing is decoded or repaired: `http://0x7f.1/` is not on `127.0.0.1`.

use std::fmt;

use url::Host;

/// One entry of `host` or `email_domain`.
#[derive(Clone, Debug)]
pub(super) struct Domain {
    /// In lowercase, as the owner wrote it.
    name: String,
    /// The same as it is looked up, which differs for a name that is not ASCII.
    ascii_name: String,
    is_for_subdomains: bool,
    port: Option<u16>,
}

/// Where a URL leads.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Address<'a> {
    host: &'a str,
    port: u16,
    has_default_port: bool,
}

impl Domain {
    /// Reads `example.org`, `*.example.org` or, with `may_have_port`, `example.org:8443`.
    pub(super) fn parse(text: &str, may_have_port: bool) -> Option<Self> {
        let (name, port) = split_port(text).filter(|(_, port)| may_have_port || port.is_none())?;
        let parent = name.strip_prefix("*.");
        let name = parent.unwrap_or(name).to_lowercase();
        let ascii_name = match Host::parse(&name).ok()? {
            Host::Domain(domain) if is_domain(&domain) && !name.contains('%') => domain,
            // An address has no subdomains, and must be in its usual form.
            address @ (Host::Ipv4(_) | Host::Ipv6(_))
                if parent.is_none() && may_have_port && address.to_string() == name =>
            {
                name.clone()
            }
            _ => return None,
        };
        Some(Self { name, ascii_name, is_for_subdomains: parent.is_some(), port })
    }

    pub(super) fn serves(&self, address: Address<'_>) -> bool {
        self.port.map_or(address.has_default_port, |port| port == address.port)
            && self.covers(address.host)
    }

    pub(super) fn covers(&self, host: &str) -> bool {
        [&self.ascii_name, &self.name].into_iter().any(|name| {
            let start = host.len().checked_sub(name.len());
            let Some((before, end)) = start.and_then(|at| host.split_at_checked(at)) else {
                return false;
            };
            let is_right_depth = if self.is_for_subdomains {
                before.strip_suffix('.').is_some_and(is_domain)
            } else {
                before.is_empty()
            };
            is_right_depth && end.eq_ignore_ascii_case(name)
        })
    }
}

impl<'a> Address<'a> {
    /// `None` unless `url` is an `http` or `https` URL in its plain spelling, with no user part.
    pub(crate) fn of(url: &'a str) -> Option<Self> {
        if url.contains(|c: char| c == '\\' || c.is_whitespace() || c.is_control()) {
            return None;
        }
        let (scheme, rest) = url.split_once("://")?;
        let default_port = match scheme {
            _ if scheme.eq_ignore_ascii_case("https") => 443,
            _ if scheme.eq_ignore_ascii_case("http") => 80,
            _ => return None,
        };
        // Some parsers end the host at the first `/` alone, and find a user part in `a#@b`.
        let before_path = rest.split('/').next().filter(|start| !start.contains('@'))?;
        let (host, port) = split_port(before_path.split(['?', '#']).next()?)?;
        let port = port.unwrap_or(default_port);
        Some(Self { host, port, has_default_port: port == default_port })
    }
}

/// As an entry of `host`.
impl fmt::Display for Address<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.host.to_ascii_lowercase())?;
        if self.has_default_port { Ok(()) } else { write!(f, ":{}", self.port) }
    }
}

impl fmt::Display for Domain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.is_for_subdomains { "*." } else { "" }, self.name)?;
        if let Some(port) = self.port {
            write!(f, ":{port}")?;
        }
        // Letters of another script can pass for Latin ones.
        if self.name == self.ascii_name { Ok(()) } else { write!(f, " ({})", self.ascii_name) }
    }
}

/// The domain of one bare address.
///
/// The local part may have none of the characters by which mail is routed on (`%`, `!`), encoded
/// (`=?`), piped or sent to several.
pub(super) fn mail_domain(address: &str) -> Option<&str> {
    let (local, domain) = address.split_once('@')?;
    let is_plain = |b: u8| b.is_ascii_alphanumeric() || b"._+-'=".contains(&b);
    let starts_well = local.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_');
    (starts_well && local.bytes().all(is_plain)).then_some(domain)
}

/// `None` if what follows the host is not a port in its plain spelling.
fn split_port(text: &str) -> Option<(&str, Option<u16>)> {
    match text.rsplit_once(':') {
        Some((host, port)) if !text.ends_with(']') => {
            let is_plain = port.starts_with(|c| matches!(c, '1'..='9'));
            Some((host, Some(port.parse().ok().filter(|_| is_plain)?)))
        }
        _ => Some((text, None)),
    }
}

fn is_domain(name: &str) -> bool {
    let is_plain = |b: u8| b.is_ascii_alphanumeric() || b == b'-' || b == b'_';
    name.split('.').all(|label| !label.is_empty() && label.bytes().all(is_plain))
}
