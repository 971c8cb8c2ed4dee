// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Who the client is to one authorization server.

use http::HeaderMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use super::discovery::Discovery;
use super::web::Answer;
use super::{OAuth, Record, Remedy, quote};
use crate::Error;
use crate::http::net;

const METHODS: &str = "token_endpoint_auth_methods_supported";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Registration {
    pub(super) id: String,
    pub(super) secret: Option<String>,
    pub(super) method: Method,
    /// Whether a person registered it, so that it cannot simply be made again.
    is_manual: bool,
}

/// How the client proves itself at the token endpoint.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Method {
    #[serde(rename = "none")]
    None,
    #[serde(rename = "client_secret_basic")]
    Basic,
    #[serde(rename = "client_secret_post")]
    Post,
}

impl Registration {
    /// A dynamic registration is made anew for each sign-in: the redirect's port changes, and a
    /// server that has forgotten a client tells only the browser.
    pub(super) async fn obtain(
        oauth: &OAuth,
        discovery: &Discovery,
        redirect_uri: &Url,
        scope: Option<String>,
        previous: Option<&Record>,
    ) -> Result<Self, Error> {
        let manual = previous.filter(|record| record.client.is_manual);
        let is_supported = discovery.metadata.is_true("client_id_metadata_document_supported");
        match (&oauth.registered, manual, &oauth.metadata_url) {
            (Some((id, _)), Some(record), _)
                if record.client.id == *id && !discovery.has_issuer_of(record) =>
            {
                let [old, new] = [record.source(), discovery.source()].map(quote);
                let problem = format!(
                    "the client is registered with `{old}`, but the server now names `{new}`"
                );
                Err(oauth.choices.failure(problem, Remedy::SignOut))
            }
            (Some((id, _)), Some(record), _) if record.client.id == *id && oauth.keeps_secret => {
                Ok(record.client.clone())
            }
            (Some((id, secret)), ..) => Ok(Self::new(id, secret.as_deref(), discovery, true)),
            (_, Some(record), _) if discovery.has_issuer_of(record) => Ok(record.client.clone()),
            (.., Some(url)) if is_supported => Ok(Self::new(url, None, discovery, false)),
            _ => Self::register(oauth, discovery, redirect_uri, scope).await,
        }
    }

    fn new(id: &str, secret: Option<&str>, discovery: &Discovery, is_manual: bool) -> Self {
        let method = match secret {
            Some(_) => Method::first_of([Method::Basic, Method::Post, Method::None], discovery),
            None => Method::None,
        };
        Self { id: id.to_owned(), secret: secret.map(str::to_owned), method, is_manual }
    }

    /// RFC 7591.
    async fn register(
        oauth: &OAuth,
        discovery: &Discovery,
        redirect_uri: &Url,
        scope: Option<String>,
    ) -> Result<Self, Error> {
        if discovery.metadata.text("registration_endpoint").is_none() {
            let issuer = quote(&discovery.issuer);
            let problem = format!(
                "`{issuer}` does not let clients register themselves: register one there, and give its client id"
            );
            return Err(oauth.choices.failure(problem, Remedy::Client));
        }
        let is_web = redirect_uri.scheme() == "https" && !net::is_loopback(redirect_uri);
        // Servers on older Python SDKs list Basic, but look for the client's id only in the form.
        let method = Method::first_of([Method::None, Method::Post, Method::Basic], discovery);
        let mut grant_types = vec!["authorization_code", "refresh_token"];
        // Some servers refuse a registration that names a type they lack.
        let supported: Vec<_> = discovery.metadata.list("grant_types_supported").collect();
        if !supported.is_empty() && !supported.contains(&"refresh_token") {
            grant_types.pop();
        }
        let request = json!({
            "client_name": oauth.client_name,
            "application_type": if is_web { "web" } else { "native" },
            "redirect_uris": [redirect_uri.as_str()],
            "grant_types": grant_types,
            "response_types": ["code"],
            "token_endpoint_auth_method": method,
        });
        let url = discovery.endpoint("registration_endpoint").await?;
        let answer = send_request(discovery, &url, request, scope).await?;
        let Some(id) = answer.text("client_id").filter(|_| answer.status.is_success()) else {
            let refusal = answer.refusal(str::to_owned);
            let remedy = Remedy::for_refusal(&refusal, false).unwrap_or(Remedy::Client);
            let problem =
                format!("{} refused to register the client: {refusal}", net::origin(&url));
            return Err(oauth.choices.failure(problem, remedy));
        };
        let mut client = Self::new(id, answer.text("client_secret"), discovery, false);
        if let Some(Ok(method)) =
            answer.json.get("token_endpoint_auth_method").map(Method::deserialize)
        {
            client.method = method;
        }
        Ok(client)
    }
}

/// Some servers let a client ask only for the scopes that it has registered. Others let it register
/// none, so a refusal is tried again without them. If that fails too, the first answer counts.
async fn send_request(
    discovery: &Discovery,
    url: &Url,
    request: Value,
    scope: Option<String>,
) -> Result<Answer, Error> {
    let send = |request: &Value| {
        discovery.web.post(url, HeaderMap::new(), "application/json", request.to_string())
    };
    let mut scoped = request.clone();
    if let (Some(fields), Some(scope)) = (scoped.as_object_mut(), scope) {
        fields.insert("scope".to_owned(), scope.into());
    }
    let answer = send(&scoped).await?;
    if scoped == request || !matches!(answer.status.as_u16(), 400 | 403 | 422) {
        return Ok(answer);
    }
    let second = send(&request).await?;
    Ok(if second.status.is_success() { second } else { answer })
}

impl Method {
    /// The first that the server supports. If it does not say, the first.
    fn first_of(preferred: [Self; 3], discovery: &Discovery) -> Self {
        let is_supported =
            |method: &Self| discovery.metadata.list(METHODS).any(|name| json!(method) == name);
        let [first, ..] = preferred;
        preferred.into_iter().find(is_supported).unwrap_or(first)
    }
}
