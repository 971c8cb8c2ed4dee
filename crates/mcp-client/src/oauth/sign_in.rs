// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The authorization code flow, with PKCE.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use sha2::{Digest, Sha256};
use url::Url;

use super::choices::{Choices, Remedy};
use super::discovery::Discovery;
use super::issuer::is_same_origin;
use super::refresh::TokenCache;
use super::registration::Registration;
use super::scopes::{Scopes, offline_parameters};
use super::token::Tokens;
use super::web::GuardedClient;
use super::{OAuth, Record, failure, quote};
use crate::http::net;
use crate::{Endpoint, Error, ErrorKind};

/// A sign-in that waits for the user. Nothing is stored until it is finished.
pub struct SignIn {
    token_cache: Arc<TokenCache>,
    web: GuardedClient,
    choices: Choices,
    record: Record,
    pub(super) withheld: BTreeSet<String>,
    url: Url,
    redirect_uri: String,
    state: String,
    verifier: String,
    requires_issuer: bool,
}

impl OAuth {
    /// Finds the authorization server of `endpoint`, registers if it must, and prepares the page for
    /// the user. Unless [scopes are chosen](Self::with_scopes), it asks for those that the server wants,
    /// and for any that it has found missing.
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
        let choices = &self.choices;
        let discovery = Discovery::run(endpoint, self, previous.as_ref()).await?;
        let has_pkce = discovery.metadata.lists("code_challenge_methods_supported", "S256");
        if !has_pkce && !choices.assumes_pkce {
            let issuer = quote(&discovery.issuer);
            let problem = format!("`{issuer}` does not say that it supports PKCE with S256");
            return Err(choices.failure(problem, Remedy::AssumePkce));
        }
        let mut url = discovery.endpoint("authorization_endpoint").await?;
        let token_endpoint = discovery.endpoint("token_endpoint").await?.into();
        let scopes = Scopes::choose(choices, &discovery, previous.as_ref());
        let client = Registration::obtain(
            self,
            &discovery,
            &redirect,
            scopes.parameter(),
            previous.as_ref(),
        );
        let client = client.await?;

        let (state, verifier) = (random()?, random()?);
        let own = [
            ("response_type", Some("code".to_owned())),
            ("client_id", Some(client.id.clone())),
            ("redirect_uri", Some(redirect.to_string())),
            ("state", Some(state.clone())),
            ("code_challenge", Some(BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&verifier)))),
            ("code_challenge_method", Some("S256".to_owned())),
            ("resource", (!choices.omits_resource).then(|| discovery.resource.clone())),
            ("scope", scopes.parameter()),
        ];
        let mut more = offline_parameters(&discovery.issuer, &scopes);
        // The endpoint may have parameters of its own. Each may come only once.
        more.extend(url.query_pairs().into_owned());
        more.extend(choices.parameters.clone());
        let is_left_out = |name: &str| choices.parameters.get(name).is_some_and(String::is_empty);
        more.retain(|name, _| !is_left_out(name) && own.iter().all(|(own, _)| own != name));
        let own = own.into_iter().filter_map(|(name, value)| Some((name, value?)));
        url.query_pairs_mut().clear().extend_pairs(own).extend_pairs(more);

        let Discovery { web, resource, issuer, fetched_for, metadata, .. } = discovery;
        let network = web.network;
        Ok(SignIn {
            token_cache: self.token_cache.clone(),
            web,
            choices: choices.clone(),
            withheld: scopes.withheld,
            record: Record {
                server,
                network,
                resource,
                omits_resource: choices.omits_resource,
                issuer,
                fetched_for,
                token_endpoint,
                client,
                scopes: scopes.asked,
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

    /// Where the code and the client's secret will go, if that is outside the origin of the
    /// [chosen issuer](OAuth::with_issuer), and only metadata from another place says so.
    pub fn unconfirmed_token_endpoint(&self) -> Option<&str> {
        let Record { fetched_for, token_endpoint, issuer, .. } = &self.record;
        (fetched_for.is_some() && !is_same_origin(token_endpoint, issuer)).then_some(token_endpoint)
    }

    /// The scopes that the page asks for.
    pub fn scopes(&self) -> impl Iterator<Item = &str> {
        self.record.scopes.iter().map(String::as_str)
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
        let tokens = Tokens::request(&self.web, &self.record, &parameters).await;
        let tokens = tokens.map_err(|error| match error.kind() {
            ErrorKind::SignIn => self.refused(error.to_string()),
            _ => error,
        })?;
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
            return Err(self.refused(format!("the sign-in was refused: {refusal}")));
        }
        // A page that refuses the redirect sends the browser nowhere, so this may be its own URL.
        let no_code =
            || self.choices.failure("the redirect has no `code`".into(), Remedy::Redirect);
        Ok(parameter("code")?.ok_or_else(no_code)?.into_owned())
    }

    fn refused(&self, problem: String) -> Error {
        let remedy = Remedy::for_refusal(&problem, !self.record.omits_resource);
        failure(self.choices.advise(problem, remedy))
    }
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
