// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The key `oauth`: what a login asks for, and where a provider may depart from the specification.

use std::collections::BTreeMap;

use authority::Problem;
use serde::{Deserialize, Serialize};
use url::Url;

/// The parameters of the sign-in page that a login depends on, each with the key that sets it.
const OWN_PARAMETERS: [(&str, Option<&str>); 11] = [
    ("client_id", Some("client_id")),
    ("redirect_uri", Some("redirect_uri")),
    ("scope", Some("scopes")),
    ("resource", Some("omit_resource")),
    ("response_type", None),
    ("response_mode", None),
    ("request", None),
    ("request_uri", None),
    ("state", None),
    ("code_challenge", None),
    ("code_challenge_method", None),
];

/// How a proxy with `auth: oauth` logs in. The default follows the specification.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct OauthSettings {
    /// The scopes to ask for. `None` leaves the choice to the server, and an empty list asks for none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scopes: Option<Vec<String>>,
    /// A client that was registered by hand.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_id: Option<String>,
    /// Where the browser returns to: plain HTTP on `localhost`, `127.0.0.1` or `[::1]`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub redirect_uri: Option<String>,
    /// The issuer that the authorization server's metadata must name, wherever it is found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub issuer: Option<String>,
    /// Whether to go on although the metadata does not list PKCE with S256.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub assume_pkce: bool,
    /// Whether to leave the parameter `resource` out of every request.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub omit_resource: bool,
    /// More parameters for the sign-in page.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub authorize_params: BTreeMap<String, String>,
}

impl OauthSettings {
    pub(crate) fn is_unwritten(&self) -> bool {
        *self == Self::default()
    }

    /// Paths start at the keys under `oauth`.
    pub(crate) fn check(&self) -> Vec<Problem> {
        let mut problems = Vec::new();
        for (index, scope) in self.scopes.iter().flatten().enumerate() {
            if !is_scope(scope) {
                let problem = Problem::error("a scope is one word of ASCII, with no `\"` or `\\`");
                let help = "list each scope apart, as in `[read, write]`";
                problems.push(problem.help(help).at(["scopes"]).at([index]));
            }
        }
        if self.client_id.as_ref().is_some_and(|id| id.trim().is_empty()) {
            problems.push(Problem::error("the client id is empty").at(["client_id"]));
        }
        if self.redirect_uri.as_deref().is_some_and(|uri| !is_loopback_redirect(uri)) {
            let problem = Problem::error("the redirect is not a plain HTTP URL on this machine");
            let help = "write it as in `http://localhost:3118/callback`, or with `127.0.0.1`";
            problems.push(problem.help(help).at(["redirect_uri"]));
        }
        if self.issuer.as_deref().is_some_and(|issuer| !is_issuer(issuer)) {
            let problem = Problem::error("the issuer is not an HTTP or HTTPS URL");
            problems
                .push(problem.help("copy it from the error of `housekey login`").at(["issuer"]));
        }
        for (name, key) in OWN_PARAMETERS {
            if self.authorize_params.contains_key(name) {
                let problem = Problem::error(format!("the parameter `{name}` cannot be set here"));
                let help = match key {
                    Some(key) => format!("use `oauth.{key}`"),
                    None => "the login depends on it: take it out".to_owned(),
                };
                problems.push(problem.help(help).at(["authorize_params", name]));
            }
        }
        if self.authorize_params.contains_key("client_secret") {
            let problem = Problem::error("a client's secret must not be written in the file");
            let help = "give it to `housekey login` in `HOUSEKEY_CLIENT_SECRET`";
            problems.push(problem.help(help).at(["authorize_params", "client_secret"]));
        }
        let texts = [
            ("client_id", &self.client_id),
            ("redirect_uri", &self.redirect_uri),
            ("issuer", &self.issuer),
        ];
        for (key, text) in texts {
            if text.as_ref().is_some_and(|text| text.contains("${env:")) {
                let problem = Problem::error(format!("`{key}` cannot refer to the environment"));
                problems.push(problem.help("it is no secret: write its value").at([key]));
            }
        }
        for (name, _) in self.authorize_params.iter().filter(|(_, text)| text.contains("${env:")) {
            let problem = Problem::error("a parameter cannot refer to the environment");
            let help = "it shows in the page's address: write its value";
            problems.push(problem.help(help).at(["authorize_params", name.as_str()]));
        }
        problems
    }
}

/// RFC 6749, section 3.3.
fn is_scope(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic() && !b"\"\\".contains(&byte))
}

fn is_loopback_redirect(text: &str) -> bool {
    Url::parse(text).is_ok_and(|url| {
        url.scheme() == "http"
            && matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"))
            && url.fragment().is_none()
    })
}

fn is_issuer(text: &str) -> bool {
    Url::parse(text).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
}
