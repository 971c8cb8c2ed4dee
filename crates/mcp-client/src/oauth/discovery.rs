// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! From a server's URL to its authorization server: RFC 9728.

use url::Url;

use super::guard::{Network, resolve};
use super::issuer::{Issuer, is_same};
use super::lookup::Lookup;
use super::web::{Answer, GuardedClient, TIMEOUT};
use super::{OAuth, Record, failure, quote};
use crate::http::net;
use crate::{Challenge, Client, Endpoint, Error, ErrorKind, Limits, Options};

pub(super) struct Discovery {
    pub(super) web: GuardedClient,
    /// The server's identifier, exactly as it publishes it.
    pub(super) resource: String,
    /// What the server asks for.
    pub(super) scopes: Vec<String>,
    pub(super) issuer: String,
    /// The issuer that the metadata was fetched for, if that is another.
    pub(super) fetched_for: Option<String>,
    /// The authorization server's.
    pub(super) metadata: Answer,
}

impl Discovery {
    /// The chosen issuer, or else that of the `previous` sign-in, is preferred if the server names it.
    pub(super) async fn run(
        endpoint: &Endpoint,
        oauth: &OAuth,
        previous: Option<&Record>,
    ) -> Result<Self, Error> {
        let server = canonical(endpoint.url());
        let addresses = resolve(&server).await?;
        let challenge =
            fetch_challenge(endpoint.anonymous_at(&addresses), &oauth.client_name).await?;
        let network = Network::of_server(&addresses);
        let settings = endpoint.settings.clone();
        let web = GuardedClient { network, server: Some((server.clone(), addresses)), settings };

        let described = find_resource(&web, &server, &challenge).await?;
        let (resource, named, listed) = match &described {
            Lookup::Found(described) => {
                let issuers = || described.list("authorization_servers");
                let preferred = [oauth.choices.issuer.as_deref(), previous.map(Record::source)];
                let mut preferred = preferred.into_iter().flatten();
                let issuer = preferred.find_map(|known| issuers().find(|it| is_same(it, known)));
                let issuer = issuer.or_else(|| issuers().next());
                let issuer =
                    issuer.ok_or_else(|| failure("the server names no authorization server"))?;
                let resource = described.text("resource").unwrap_or_default().to_owned();
                (resource, issuer.to_owned(), described.list("scopes_supported").collect())
            }
            // In 2025-03-26 the server's origin is its authorization server.
            _ => (server.to_string(), net::origin(&server), Vec::new()),
        };
        let found = Issuer::find(&web, &named, &oauth.choices).await?;
        let Issuer { name: issuer, fetched_for, metadata } = match (found, &described) {
            (Some(found), _) => found,
            (None, Lookup::Failed(error)) => return Err(error.clone()),
            (None, Lookup::Absent) if oauth.choices.issuer.is_none() => {
                Issuer::at_default_paths(named)
            }
            (None, _) => {
                let issuer = quote(oauth.choices.issuer.as_deref().unwrap_or(&named));
                return Err(failure(format!("`{issuer}` publishes no OAuth metadata")));
            }
        };
        let challenged = challenge.scope.as_deref().filter(|scope| !scope.trim().is_empty());
        // A space inside a listed scope would make two of it on the page.
        let scopes = challenged.map_or(listed, |scope| vec![scope]).into_iter();
        let scopes = scopes.flat_map(str::split_whitespace).map(str::to_owned).collect();
        Ok(Self { web, resource, scopes, issuer, fetched_for, metadata })
    }

    /// Whether `record` is from this authorization server. The name alone does not say: once an
    /// issuer is chosen, anyone's metadata may claim to be it.
    pub(super) fn has_issuer_of(&self, record: &Record) -> bool {
        is_same(&record.issuer, &self.issuer) && is_same(record.source(), self.source())
    }

    /// The issuer that the metadata was fetched for.
    pub(super) fn source(&self) -> &str {
        self.fetched_for.as_deref().unwrap_or(&self.issuer)
    }

    /// One of the authorization server's endpoints, if the client may be sent there.
    pub(super) async fn endpoint(&self, key: &str) -> Result<Url, Error> {
        let url = self.metadata.text(key).and_then(|url| net::parse(url).ok());
        let url =
            url.ok_or_else(|| failure(format!("the authorization server has no usable `{key}`")))?;
        self.web.check(&url).await.map(|_| url)
    }
}

/// Without the parts that may hold a key, which the authorization server has no need of.
fn canonical(url: &Url) -> Url {
    let mut url = url.clone();
    url.set_query(None);
    let _ = (url.set_username(""), url.set_password(None));
    url
}

/// What the server says to a client with no token. Some say nothing until a tool is called.
async fn fetch_challenge(endpoint: Endpoint, client_name: &str) -> Result<Challenge, Error> {
    let limits = Limits { connect_timeout: TIMEOUT, request_timeout: TIMEOUT, ..Limits::default() };
    let options = Options::new(client_name, env!("CARGO_PKG_VERSION")).with_limits(limits);
    let attempt = async {
        let client = Client::connect(endpoint, options).await?;
        let listed = client.list_tools().await;
        client.close().await;
        listed
    };
    match attempt.await {
        Err(error) if matches!(error.kind(), ErrorKind::Unreachable | ErrorKind::Timeout) => {
            Err(error)
        }
        Err(error) => Ok(error.challenge().cloned().unwrap_or_default()),
        Ok(_) => Ok(Challenge::default()),
    }
}

async fn find_resource(
    web: &GuardedClient,
    server: &Url,
    challenge: &Challenge,
) -> Result<Lookup, Error> {
    let named = challenge.resource_metadata.as_deref().map(|url| server.join(url)).transpose();
    let named = named.map_err(|_| failure("the server's `resource_metadata` is not a URL"))?;
    let root = "/.well-known/oauth-protected-resource";
    let paths = [format!("{root}{}", server.path().trim_end_matches('/')), root.to_owned()];
    let urls = named.into_iter().chain(paths.map(|path| at_path(server, &path)));
    let described = match Lookup::run(web, urls.collect(), "resource").await? {
        Lookup::Found(described) => described,
        Lookup::Absent if challenge.resource_metadata.is_some() => {
            return Ok(Lookup::Failed(failure("the server's `resource_metadata` leads to none")));
        }
        other => return Ok(other),
    };
    let resource = described.text("resource").unwrap_or_default();
    if !covers(resource, server) {
        let resource = quote(resource.split('?').next().unwrap_or_default());
        return Err(failure(format!(
            "the server's metadata is about another resource, `{resource}`"
        )));
    }
    Ok(Lookup::Found(described))
}

pub(super) fn at_path(url: &Url, path: &str) -> Url {
    let mut url = canonical(url);
    url.set_path(path);
    url
}

/// Whether `resource` is the server, or a folder of its origin that holds it.
fn covers(resource: &str, server: &Url) -> bool {
    Url::parse(resource).is_ok_and(|resource| {
        let below = server.path().strip_prefix(resource.path().trim_end_matches('/'));
        resource.origin() == server.origin()
            && resource.fragment().is_none()
            && below.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_resource_covers_whole_segments_of_its_own_origin() {
        let server = "https://a.example/team/mcp".parse().unwrap();
        for resource in
            ["https://a.example", "https://A.example:443/team/", "https://a.example/team/mcp"]
        {
            assert!(covers(resource, &server), "{resource}");
        }
        for resource in [
            "https://a.example/te",
            "https://a.example/team/mcp/more",
            "https://a.example/team/mcp#x",
            "https://a.example:8443",
            "http://a.example",
            "https://a.example.org",
            "",
        ] {
            assert!(!covers(resource, &server), "{resource}");
        }
    }
}
