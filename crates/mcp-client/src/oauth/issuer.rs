// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! From an issuer to its metadata: RFC 8414, OpenID Connect, and the default paths of 2025-03-26.

use http::StatusCode;
use serde_json::json;
use url::Url;

use super::choices::{Choices, Remedy};
use super::discovery::at_path;
use super::web::{Answer, GuardedClient};
use super::{failure, quote};
use crate::Error;
use crate::http::net;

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
        let expected = choices.issuer.as_deref().unwrap_or(named);
        let mut places = vec![named, expected];
        places.dedup();
        for place in places {
            let Some(metadata) = fetch_metadata(web, place).await? else { continue };
            let name = metadata.text("issuer").unwrap_or_default().to_owned();
            if !is_same(&name, expected) {
                let [place, name, expected] = [place, &name, expected].map(quote);
                let problem = match choices.issuer {
                    Some(_) => {
                        format!("the metadata of `{place}` names `{name}`, not `{expected}`")
                    }
                    None => format!("the metadata of `{place}` names another issuer, `{name}`"),
                };
                return Err(choices.failure(problem, Remedy::Issuer(&name)));
            }
            let fetched_for = (!is_same(&name, place)).then(|| place.to_owned());
            return Ok(Some(Self { name, fetched_for, metadata }));
        }
        Ok(None)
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

async fn fetch_metadata(web: &GuardedClient, issuer: &str) -> Result<Option<Answer>, Error> {
    let url = net::parse(issuer)
        .map_err(|_| failure("the server's authorization server is not a URL"))?;
    let mut outage = None;
    for place in places_of(&url) {
        let answer = web.get(place).await?;
        if answer.status.is_success() && answer.text("issuer").is_some() {
            return Ok(Some(answer));
        }
        if matches!(answer.status.as_u16(), 429 | 500 | 502..=504) {
            outage.get_or_insert(answer.status);
        }
    }
    // An outage must not pass for a server that has no metadata.
    match outage {
        Some(status) => {
            Err(failure(format!("{} answered {status} for its OAuth metadata", net::origin(&url))))
        }
        None => Ok(None),
    }
}

fn places_of(issuer: &Url) -> Vec<Url> {
    let tenant = issuer.path().trim_end_matches('/');
    let paths = [
        format!("/.well-known/oauth-authorization-server{tenant}"),
        format!("/.well-known/openid-configuration{tenant}"),
        format!("{tenant}/.well-known/openid-configuration"),
    ];
    let mut places = paths.map(|path| at_path(issuer, &path)).to_vec();
    places.dedup();
    places
}
