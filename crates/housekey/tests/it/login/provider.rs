// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! An MCP server and its authorization server. They follow the specification until a test gives
//! them a real provider's habits.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};
use url::{Url, form_urlencoded};

use super::web::{self, Answer, Request};

pub type Form = HashMap<String, String>;

/// The OAuth error, if any, for a request with these parameters.
type Rule = fn(&State, &Form) -> Option<Value>;

const RESOURCE_PATH: &str = "/.well-known/oauth-protected-resource/mcp";

pub struct Provider {
    pub origin: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub struct State {
    /// The metadata of the server and of the authorization server. Null is not published.
    pub resource: Value,
    pub metadata: Value,
    pub metadata_path: String,
    /// The status of any other path, if not 404.
    pub other_status: Option<u16>,
    /// Whether only a call needs a token.
    pub lists_to_anyone: bool,
    pub needed_scope: Option<&'static str>,
    /// The one redirect that the page takes, less its port.
    pub redirect: Option<&'static str>,
    pub refuses_registered_scope: bool,
    pub page_rule: Option<Rule>,
    pub token_rule: Option<Rule>,
    /// A parameter of the page without which there is no refresh token.
    pub offline_by: Option<(&'static str, &'static str)>,
    pub is_expired: bool,
    /// The seconds that a token is said to last, if not an hour.
    pub expires_in: Option<f64>,
    /// Whether a 401 names the resource metadata even when there is none.
    pub names_lost_metadata: bool,
    /// The last registration, and the parameters of the last page.
    pub registered: Value,
    pub asked: Form,
    /// Each request for a token, with its `Authorization` header as a parameter.
    pub token_requests: Vec<Form>,
}

impl Provider {
    pub fn start() -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let shared = state.clone();
        let origin = web::start(move |request| shared.lock().unwrap().answer(request));
        *state.lock().unwrap() = State {
            resource: json!({"resource": format!("{origin}/mcp"), "authorization_servers": [origin]}),
            metadata: json!({
                "issuer": origin,
                "authorization_endpoint": format!("{origin}/authorize"),
                "token_endpoint": format!("{origin}/token"),
                "registration_endpoint": format!("{origin}/register"),
                "code_challenge_methods_supported": ["S256"],
            }),
            metadata_path: "/.well-known/oauth-authorization-server".to_owned(),
            ..State::default()
        };
        Self { origin, state }
    }

    /// One at which a client must be registered by hand.
    pub fn closed() -> Self {
        let provider = Self::start();
        provider.state().metadata["registration_endpoint"] = Value::Null;
        provider
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Where the page sends the browser. `None` if it refuses the redirect.
    pub fn visit(&self, page: &Url) -> Option<Url> {
        let mut state = self.state();
        state.asked = page.query_pairs().into_owned().collect();
        assert_eq!(state.asked.len(), page.query_pairs().count(), "{page}");
        assert_eq!(state.asked["code_challenge_method"], "S256");
        let mut redirect = Url::parse(&state.asked["redirect_uri"]).unwrap();
        let without_port = format!("{}{}", redirect.host_str().unwrap(), redirect.path());
        if state.redirect.is_some_and(|taken| taken != without_port) {
            return None;
        }
        let refusal = state.page_rule.and_then(|rule| rule(&state, &state.asked));
        for (name, value) in refusal.unwrap_or(json!({"code": "the-code"})).as_object().unwrap() {
            redirect.query_pairs_mut().append_pair(name, value.as_str().unwrap());
        }
        redirect.query_pairs_mut().append_pair("state", &state.asked["state"]);
        Some(redirect)
    }
}

impl State {
    fn answer(&mut self, request: Request) -> Answer {
        let answer = match request.path.as_str() {
            "/mcp" => return self.mcp(&request),
            "/token" => self.token(request),
            "/register" => self.register(serde_json::from_str(&request.body).unwrap()),
            RESOURCE_PATH if !self.resource.is_null() => (200, self.resource.clone()),
            path if path == self.metadata_path && !self.metadata.is_null() => {
                (200, self.metadata.clone())
            }
            _ => (self.other_status.unwrap_or(404), Value::Null),
        };
        answer.into()
    }

    fn mcp(&self, request: &Request) -> Answer {
        let message: Value = serde_json::from_str(&request.body).unwrap();
        let is_call = message["method"] == "tools/call";
        let token = format!("Bearer access-{}", self.token_requests.len());
        let is_known = request.authorization == Some(token) && !self.is_expired;
        let refusal = |status, challenge| Answer { status, json: Value::Null, challenge };
        if !is_known && (is_call || !self.lists_to_anyone) {
            let challenge =
                format!(r#"Bearer resource_metadata="{}{RESOURCE_PATH}""#, request.origin);
            let is_named = !self.resource.is_null() || self.names_lost_metadata;
            return refusal(401, is_named.then_some(challenge));
        }
        let held = self.asked.get("scope").map_or("", String::as_str);
        match self.needed_scope.filter(|needed| is_call && !held.contains(needed)) {
            Some(scope) => {
                refusal(403, Some(format!(r#"Bearer error="insufficient_scope", scope="{scope}""#)))
            }
            None => web::whoami(&message, "known").into(),
        }
    }

    fn register(&mut self, client: Value) -> (u16, Value) {
        if self.refuses_registered_scope && client.get("scope").is_some() {
            return (403, json!({"error": "insufficient_scope"}));
        }
        let method = &client["token_endpoint_auth_method"];
        let secret = (method != "none").then_some("issued-secret");
        let answer = json!({"client_id": "dynamic", "client_secret": secret, "token_endpoint_auth_method": method});
        self.registered = client;
        (201, answer)
    }

    fn token(&mut self, request: Request) -> (u16, Value) {
        let mut form: Form = form_urlencoded::parse(request.body.as_bytes()).into_owned().collect();
        form.extend(request.authorization.map(|header| ("authorization".to_owned(), header)));
        let refusal = self.token_rule.and_then(|rule| rule(self, &form));
        self.token_requests.push(form);
        if let Some(refusal) = refusal {
            return (400, refusal);
        }
        self.is_expired = false;
        let is_asked = |(name, value)| self.asked.get(name).is_some_and(|asked| asked == value);
        let tokens = json!({
            "access_token": format!("access-{}", self.token_requests.len()),
            "refresh_token": self.offline_by.is_none_or(is_asked).then_some("the-refresh-token"),
            "token_type": "Bearer",
            "expires_in": self.expires_in.unwrap_or(3599.0),
        });
        (200, tokens)
    }
}
