// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The optional settings of a sign-in, and which of them would mend a failure.

use std::collections::{BTreeMap, BTreeSet};

use super::{OAuth, failure};
use crate::Error;

/// What would mend a failure. [`with_advice`](super::internal::with_advice) puts it in a program's own words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Remedy<'a> {
    /// Choosing other scopes: [`OAuth::with_scopes`].
    Scopes,
    /// A client that was registered by hand, or its secret: [`OAuth::with_client`].
    Client,
    /// Deleting the stored record, whose client belongs to another issuer.
    SignOut,
    /// Another redirect URI.
    Redirect,
    /// Accepting this issuer, if it is to be trusted: [`OAuth::with_issuer`].
    Issuer(&'a str),
    /// [`OAuth::with_pkce_assumed`].
    AssumePkce,
    /// [`OAuth::without_resource`].
    OmitResource,
}

#[derive(Clone, Default)]
pub(super) struct Choices {
    pub(super) scopes: Option<BTreeSet<String>>,
    pub(super) scope_filter: Option<fn(&str) -> bool>,
    pub(super) issuer: Option<String>,
    pub(super) assumes_pkce: bool,
    pub(super) omits_resource: bool,
    pub(super) parameters: BTreeMap<String, String>,
    pub(super) advice: Option<fn(Remedy<'_>) -> Option<String>>,
}

impl OAuth {
    /// Asks for these scopes and never for more, whatever the server wants. Only `offline_access`
    /// is added, where the issuer lists it. A stored sign-in that asked for more is not used.
    pub fn with_scopes(mut self, scopes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.choices.scopes = Some(scopes.into_iter().map(Into::into).collect());
        self
    }

    /// Requires the authorization server's metadata to name `issuer`, instead of the issuer that it
    /// was fetched for. The metadata of `issuer` itself is used if the server leads to none, or to
    /// one whose token endpoint is at another origin. If `issuer` then has none or cannot be
    /// reached, see [`SignIn::unconfirmed_token_endpoint`](super::SignIn::unconfirmed_token_endpoint).
    pub fn with_issuer(mut self, issuer: &str) -> Self {
        self.choices.issuer = Some(issuer.to_owned());
        self
    }

    /// Goes on although the metadata does not list S256. The sign-in still uses it.
    pub fn with_pkce_assumed(mut self) -> Self {
        self.choices.assumes_pkce = true;
        self
    }

    /// Leaves `resource` (RFC 8707) out of a sign-in and of its refreshes. Then nothing but their
    /// scopes ties the tokens to this server.
    pub fn without_resource(mut self) -> Self {
        self.choices.omits_resource = true;
        self
    }

    /// Adds a parameter to the URL that the user opens. It replaces `access_type` or `prompt`, and an empty
    /// value leaves that out. It never replaces a parameter of the protocol, such as `state`.
    pub fn with_parameter(mut self, name: &str, value: &str) -> Self {
        self.choices.parameters.insert(name.to_owned(), value.to_owned());
        self
    }
}

impl Choices {
    /// `problem`, and what the program says of its remedy.
    pub(super) fn advise(&self, problem: String, remedy: Option<Remedy<'_>>) -> String {
        match self.advice.zip(remedy).and_then(|(advice, remedy)| advice(remedy)) {
            Some(advice) => format!("{problem}; {advice}"),
            None => problem,
        }
    }

    pub(super) fn failure(&self, problem: String, remedy: Remedy<'_>) -> Error {
        failure(self.advise(problem, Some(remedy)))
    }
}

impl Remedy<'_> {
    /// What may mend an authorization server's refusal, given as its code and its description.
    pub(super) fn for_refusal(refusal: &str, has_sent_resource: bool) -> Option<Self> {
        let refusal = refusal.to_ascii_lowercase().replace(['\'', '"', '`'], "");
        let has = |words: &[&str]| words.iter().any(|word| refusal.contains(word));
        // Entra's words mention the scopes too, so this comes first.
        if has_sent_resource && has(&["invalid_target", "resource parameter", "resource request"]) {
            Some(Self::OmitResource)
        } else if has(&["scope"]) {
            Some(Self::Scopes)
        } else if has(&["redirect"]) {
            Some(Self::Redirect)
        } else if has(&["invalid_client", "client_secret", "client_credentials"]) {
            Some(Self::Client)
        } else {
            None
        }
    }
}
