// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A service's stored credentials: written by the owner, read only by the service's own kind.

use std::collections::BTreeMap;
use std::fmt;

use house_model::{Kind, Service};
use url::Url;

use crate::keys::Keys;
use crate::store::{Db, SealedSecret};
use crate::{Error, Result};

/// The purpose of what `secret set` stores. Changing one restarts the service.
pub(crate) const CREDENTIAL: &str = "credential";
/// The purpose of a row whose name is the origin that early credentials were meant for.
const ORIGIN: &str = "origin";

const MAX_BYTES: usize = 64 << 10;

/// Headers for a `proxy`, variables for a `stdio` or `process` service, `token` for a `house`.
#[derive(Clone, Default)]
pub(crate) struct Credentials(pub(crate) BTreeMap<String, String>);

impl Credentials {
    /// The error is the name of one that this key does not open.
    pub(crate) fn open<'a>(keys: &Keys, stored: &'a [SealedSecret]) -> Result<Self, &'a str> {
        let open = |secret: &'a SealedSecret| {
            Ok((secret.name.clone(), secret.open(keys).ok_or(secret.name.as_str())?))
        };
        let credentials = stored.iter().filter(|secret| secret.purpose == CREDENTIAL);
        credentials.map(open).collect::<Result<_, _>>().map(Self)
    }
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

impl SealedSecret {
    pub(crate) fn new(keys: &Keys, place: [&str; 3], value: &str) -> Result<Self> {
        let [service, purpose, name] = place.map(str::to_owned);
        Ok(Self { service, purpose, name, sealed: keys.seal(&place, value)? })
    }

    pub(crate) fn open(&self, keys: &Keys) -> Option<String> {
        keys.unseal(&[&self.service, &self.purpose, &self.name], &self.sealed)
    }
}

/// Checks that a service of this kind, if the kind is known, could be given this credential.
pub(crate) fn check(kind: Option<&Kind>, name: &str, value: &str) -> Result<()> {
    let is_name = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
    let problem = match kind {
        _ if name.is_empty() || name.len() > 128 || !name.chars().all(is_name) => {
            "a secret's name has up to 128 letters, digits, `_`, `-` and `.`"
        }
        _ if value.is_empty() => "the secret is empty",
        _ if value.len() > MAX_BYTES => "the secret is longer than 64 KiB",
        _ if value.contains('\0') => "a secret cannot hold NUL",
        Some(Kind::Tunnel) => "a tunnel takes no secrets: it signs in with a token of its own",
        Some(Kind::House(_)) if name != "token" => "the only secret of a house is named `token`",
        Some(Kind::Proxy(_) | Kind::House(_)) if value.contains(char::is_control) => {
            "the secret is sent as a header, so it must be one line"
        }
        _ => return Ok(()),
    };
    Err(Error::Refused(problem.to_owned()))
}

/// Notes where the credentials of a service that is yet to be created may be sent.
pub(crate) fn bind_to_origin(db: &Db<'_>, keys: &Keys, service: &str, url: &str) -> Result<()> {
    let origin = origin_of(url).ok_or_else(|| Error::Refused("`origin` is not a URL".into()))?;
    db.put_secret(&SealedSecret::new(keys, [service, ORIGIN, &origin], "")?)
}

/// Wipes what was stored ahead of a new service if it was meant for another origin.
pub(crate) fn adopt_early(db: &Db<'_>, service: &Service) -> Result<()> {
    let origin = match &service.kind {
        Kind::Proxy(proxy) => origin_of(&proxy.endpoint),
        Kind::House(house) => origin_of(&house.url),
        _ => None,
    };
    for meant_for in db.secret_names(&service.slug, ORIGIN)? {
        if Some(&meant_for) != origin.as_ref() {
            return db.delete_secrets(&service.slug);
        }
    }
    Ok(())
}

fn origin_of(url: &str) -> Option<String> {
    Some(Url::parse(url).ok()?.origin().ascii_serialization())
}
