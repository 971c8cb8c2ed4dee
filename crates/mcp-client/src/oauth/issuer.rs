// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! From an issuer to its metadata: RFC 8414, OpenID Connect, and the default paths of 2025-03-26.

use http::StatusCode;
use serde_json::json;
use url::Url;

use super::choices::{Choices, Remedy};
use super::discovery::at_path;
use super::lookup::Lookup;
use super::web::{Answer, GuardedClient};
use super::{failure, quote};
use crate::http::net;
use crate::{Error, ErrorKind};

pub(super) struct Issuer {
    /// As its metadata spells it.
    pub(super) name: String,
    /// The issuer that the metadata was fetched for, if that is another.
    pub(super) fetched_for: Option<String>,
    pub(super) metadata: Answer,
}

impl Issuer {
    /// The metadata of `named`, or else of the chosen issuer. `None` if neither has any.
    pub(super) async fn find(
        web: &GuardedClient,
        named: &str,
        choices: &Choices,
    ) -> Result<Option<Self>, Error> {
        let found = Self::fetch(web, named, choices).await?;
        let Some(chosen) = choices.issuer.as_deref().filter(|chosen| !is_same(chosen, named))
        else {
            return Ok(found);
        };
        // Anyone can claim the chosen issuer's name. A claim that would take its code and the
        // client's secret elsewhere is believed only if that issuer says nothing itself.
        let token_endpoint = found.as_ref().and_then(|found| found.metadata.text("token_endpoint"));
        if token_endpoint.is_some_and(|endpoint| is_same_origin(endpoint, chosen)) {
            return Ok(found);
        }
        match Self::fetch(web, chosen, choices).await {
            Err(error) if error.kind() == ErrorKind::Unreachable && found.is_some() => Ok(found),
            own => Ok(own?.or(found)),
        }
    }

    /// The metadata at `place`, which must name the chosen issuer, or else `place`.
    async fn fetch(
        web: &GuardedClient,
        place: &str,
        choices: &Choices,
    ) -> Result<Option<Self>, Error> {
        let url = net::parse(place)
            .map_err(|_| failure("the server's authorization server is not a URL"))?;
        let metadata = match Lookup::run(web, places_of(&url), "issuer").await? {
            Lookup::Found(metadata) => metadata,
            Lookup::Absent => return Ok(None),
            Lookup::Failed(error) => return Err(error),
        };
        let name = metadata.text("issuer").unwrap_or_default().to_owned();
        let expected = choices.issuer.as_deref().unwrap_or(place);
        if !is_same(&name, expected) {
            let [place, name, expected] = [place, &name, expected].map(quote);
            let problem = match choices.issuer {
                Some(_) => format!("the metadata of `{place}` names `{name}`, not `{expected}`"),
                None => format!("the metadata of `{place}` names another issuer, `{name}`"),
            };
            return Err(choices.failure(problem, Remedy::Issuer(&name)));
        }
        let fetched_for = (!is_same(&name, place)).then(|| place.to_owned());
        Ok(Some(Self { name, fetched_for, metadata }))
    }

    /// What 2025-03-26 says of a server with no metadata. That revision requires PKCE of all.
    pub(super) fn at_default_paths(origin: String) -> Self {
        let json = json!({
            "authorization_endpoint": format!("{origin}/authorize"),
            "token_endpoint": format!("{origin}/token"),
            "registration_endpoint": format!("{origin}/register"),
            "code_challenge_methods_supported": ["S256"],
        });
        Self { name: origin, fetched_for: None, metadata: Answer { status: StatusCode::OK, json } }
    }
}

/// A final slash makes no other issuer: RFC 8414, section 3.1, gives both the same metadata.
pub(super) fn is_same(a: &str, b: &str) -> bool {
    a.strip_suffix('/').unwrap_or(a) == b.strip_suffix('/').unwrap_or(b)
}

pub(super) fn is_same_origin(a: &str, b: &str) -> bool {
    matches!((Url::parse(a), Url::parse(b)), (Ok(a), Ok(b)) if a.origin() == b.origin())
}

fn places_of(issuer: &Url) -> Vec<Url> {
    let tenant = issuer.path().trim_end_matches('/');
    let paths = [
        format!("/.well-known/oauth-authorization-server{tenant}"),
        format!("/.well-known/openid-configuration{tenant}"),
        format!("{tenant}/.well-known/openid-configuration"),
    ];
    paths.map(|path| at_path(issuer, &path)).to_vec()
}
