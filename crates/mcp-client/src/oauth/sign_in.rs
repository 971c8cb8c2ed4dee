// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The authorization code flow, with PKCE.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use sha2::{Digest, Sha256};
use url::Url;

use super::discovery::Discovery;
use super::refresh::TokenCache;
use super::registration::Registration;
use super::token::Tokens;
use super::web::GuardedClient;
use super::{OAuth, Record, failure, quote};
use crate::http::net;
use crate::{Endpoint, Error};

/// A sign-in that waits for the user. Nothing is stored until it is finished.
pub struct SignIn {
    token_cache: Arc<TokenCache>,
    web: GuardedClient,
    record: Record,
    url: Url,
    redirect_uri: String,
    state: String,
    verifier: String,
    requires_issuer: bool,
}

impl OAuth {
    /// Finds the authorization server of `endpoint`, registers if it must, and prepares the page for
    /// the user. It asks for the scopes that the server wants, and for any that it has found missing.
    ///
    /// `redirect_uri` is on loopback or uses HTTPS.
    ///
    /// # Errors
    ///
    /// If discovery or registration fails, or leads to plain HTTP outside loopback, or from a public
    /// server to a private address.
    pub async fn begin(&self, endpoint: &Endpoint, redirect_uri: &str) -> Result<SignIn, Error> {
        let redirect = net::parse(redirect_uri)?;
        if redirect.scheme() != "https" && !net::is_loopback(&redirect) {
            return Err(Error::invalid("the redirect must be on loopback or use HTTPS"));
        }
        let server = net::origin(endpoint.url());
        let previous = self.token_cache.load(&server).await?;
        let known_issuer = previous.as_ref().map(Record::issuer);
        let discovery = Discovery::run(endpoint, &self.client_name, known_issuer).await?;
        if !discovery.metadata.lists("code_challenge_methods_supported", "S256") {
            let issuer = quote(&discovery.issuer);
            return Err(failure(format!(
                "`{issuer}` does not say that it supports PKCE with S256"
            )));
        }
        let mut url = discovery.endpoint("authorization_endpoint").await?;
        let token_endpoint = discovery.endpoint("token_endpoint").await?.into();
        let client = Registration::obtain(self, &discovery, &redirect, previous.as_ref()).await?;
        let scopes = choose_scopes(&discovery, previous);

        let (state, verifier) = (random()?, random()?);
        url.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("client_id", &client.id),
            ("redirect_uri", redirect.as_str()),
            ("state", &state),
            ("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&verifier))),
            ("code_challenge_method", "S256"),
            ("resource", &discovery.resource),
        ]);
        if !scopes.is_empty() {
            let scope = scopes.iter().map(String::as_str).collect::<Vec<_>>().join(" ");
            url.query_pairs_mut().append_pair("scope", &scope);
        }
        let Discovery { web, resource, issuer, metadata, .. } = discovery;
        let network = web.network;
        Ok(SignIn {
            token_cache: self.token_cache.clone(),
            web,
            record: Record {
                server,
                network,
                resource,
                issuer,
                token_endpoint,
                client,
                scopes,
                tokens: None,
            },
            url,
            redirect_uri: redirect.into(),
            state,
            verifier,
            requires_issuer: metadata.is_true("authorization_response_iss_parameter_supported"),
        })
    }
}

impl SignIn {
    /// The page that the user must open.
    pub fn url(&self) -> &str {
        self.url.as_str()
    }

    /// The authorization server.
    pub fn issuer(&self) -> &str {
        &self.record.issuer
    }

    /// Takes the whole URL that the browser was sent back to, gets the tokens and stores them.
    ///
    /// # Errors
    ///
    /// If the URL belongs to another sign-in or issuer, the user refused, or no token is given.
    pub async fn finish(&self, redirected_to: &str) -> Result<(), Error> {
        let code = self.read_code(redirected_to)?;
        let parameters = [
            ("grant_type", "authorization_code"),
            ("code", &code),
            ("code_verifier", &self.verifier),
            ("redirect_uri", &self.redirect_uri),
        ];
        let tokens = Tokens::request(&self.web, &self.record, &parameters).await?;
        self.token_cache.replace(Record { tokens: Some(tokens), ..self.record.clone() }).await
    }

    fn read_code(&self, redirected_to: &str) -> Result<String, Error> {
        let url = Url::parse(redirected_to.trim());
        let url = url.map_err(|_| Error::invalid("that is not a URL: give the whole address"))?;
        let parameter = |name: &str| {
            let mut values =
                url.query_pairs().filter(|(key, _)| key == name).map(|(_, value)| value);
            match (values.next(), values.next()) {
                (value, None) => Ok(value),
                _ => Err(failure(format!("the redirect has more than one `{name}`"))),
            }
        };
        if parameter("state")?.as_deref() != Some(&self.state) {
            return Err(failure(
                "the redirect does not belong to this sign-in: its `state` differs",
            ));
        }
        // RFC 9207: compared exactly, and before an error is believed.
        match parameter("iss")? {
            Some(issuer) if issuer != self.record.issuer => {
                return Err(failure(format!(
                    "the redirect is from another issuer, `{}`",
                    quote(&issuer)
                )));
            }
            None if self.requires_issuer => {
                return Err(failure("the redirect does not name its issuer"));
            }
            _ => {}
        }
        if let Some(error) = parameter("error")? {
            let detail = parameter("error_description")?.map(|text| format!(": {text}"));
            let refusal = quote(&format!("{error}{}", detail.unwrap_or_default()));
            return Err(failure(format!("the sign-in was refused: {refusal}")));
        }
        Ok(parameter("code")?.ok_or_else(|| failure("the redirect has no `code`"))?.into_owned())
    }
}

fn choose_scopes(discovery: &Discovery, previous: Option<Record>) -> BTreeSet<String> {
    let previous = previous.filter(|record| record.issuer == discovery.issuer);
    let mut scopes = previous.map(|record| record.scopes).unwrap_or_default();
    scopes.extend(discovery.scopes.iter().cloned());
    // Alone, it would replace the server's default scopes with none.
    if !scopes.is_empty() && discovery.metadata.lists("scopes_supported", "offline_access") {
        scopes.insert("offline_access".to_owned());
    }
    scopes
}

fn random() -> Result<String, Error> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|error| failure(format!("no randomness: {error}")))?;
    Ok(BASE64_URL_SAFE_NO_PAD.encode(bytes))
}

impl fmt::Debug for SignIn {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("SignIn").field("issuer", &self.issuer()).finish_non_exhaustive()
    }
}
