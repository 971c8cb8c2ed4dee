// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A protected server and its authorization server, which rotates refresh tokens and ends the
//! sign-in if it sees one twice.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::Json;
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use mcp_client::Error;
use mcp_client::oauth::OAuth;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::sync::mpsc::UnboundedSender;
use url::{Url, form_urlencoded};

use crate::mock::{Mock, Seen, open_events, status, with_status};
use crate::{discovered, text};

pub const REDIRECT: &str = "http://127.0.0.1:1/callback";

pub struct Issuer {
    pub mock: Mock,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub struct State {
    /// Fields that replace those of the authorization server's metadata.
    pub metadata: Value,
    pub expires_in: Value,
    pub is_down: bool,
    /// The token endpoint begins its answers, and ends them when these are dropped.
    pub hung: Option<Vec<UnboundedSender<String>>>,
    pub is_expired: bool,
    pub is_revoked: bool,
    /// Called as a refresh is granted.
    pub on_refresh: Option<Box<dyn Fn() + Send>>,
    /// The parameters of the last authorization request.
    pub asked: HashMap<String, String>,
    pub refreshes: u32,
    generation: u32,
}

impl Issuer {
    pub async fn start() -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let shared = state.clone();
        Self { mock: Mock::start(move |seen| shared.lock().unwrap().answer(seen)).await, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Where the browser ends up after the user has agreed.
    pub fn consent(&self, url: &str) -> String {
        let mut state = self.state();
        state.asked = Url::parse(url).unwrap().query_pairs().into_owned().collect();
        format!("{}?code=the-code&state={}", state.asked["redirect_uri"], state.asked["state"])
    }

    pub async fn sign_in(&self, oauth: &OAuth) -> Result<(), Error> {
        let sign_in = oauth.begin(&self.mock.endpoint(), REDIRECT).await?;
        sign_in.finish(&self.consent(sign_in.url())).await
    }
}

impl State {
    fn answer(&mut self, seen: &Seen) -> Response {
        let origin = format!("http://{}", seen.header("host").unwrap());
        let document = match seen.uri.path() {
            "/mcp" => return self.protected(seen),
            "/token" => {
                return self.token(form_urlencoded::parse(&seen.body).into_owned().collect());
            }
            "/register" => json!({"client_id": "dynamic"}),
            "/.well-known/oauth-protected-resource/mcp" => json!({
                "resource": format!("{origin}/mcp"),
                "authorization_servers": [self.metadata["issuer"].as_str().unwrap_or(&origin)],
                "scopes_supported": ["read"],
            }),
            path if path.starts_with("/.well-known/oauth-authorization-server") => {
                let mut metadata = json!({
                    "issuer": origin,
                    "authorization_endpoint": format!("{origin}/authorize"),
                    "token_endpoint": format!("{origin}/token"),
                    "registration_endpoint": format!("{origin}/register"),
                    "code_challenge_methods_supported": ["S256"],
                });
                for (key, value) in self.metadata.as_object().into_iter().flatten() {
                    metadata[key] = value.clone();
                }
                metadata
            }
            _ => return status(404),
        };
        Json(document).into_response()
    }

    fn protected(&self, seen: &Seen) -> Response {
        let token = format!("access-{}", self.generation);
        let is_valid = seen.header("authorization") == Some(&format!("Bearer {token}"));
        if !is_valid || self.is_expired || self.is_revoked {
            return with_status(401, [("www-authenticate", "Bearer")]);
        }
        match seen.json()["params"]["name"].as_str() {
            None => seen.result(discovered()),
            Some("write") if !self.asked["scope"].contains("write") => {
                let challenge = r#"Bearer error="insufficient_scope", scope="write""#;
                with_status(403, [("www-authenticate", challenge)])
            }
            Some("leak") => seen.error(200, -32603, &format!("bad token {token}")),
            Some(_) => seen.result(text("ok")),
        }
    }

    fn token(&mut self, form: HashMap<String, String>) -> Response {
        if let Some(hung) = &mut self.hung {
            let (sender, response) = open_events();
            hung.push(sender);
            return response;
        }
        if self.is_down {
            return status(503);
        }
        let is_valid = match form.get("refresh_token") {
            Some(token) => {
                self.refreshes += 1;
                self.on_refresh.iter().for_each(|hook| hook());
                !self.is_revoked && *token == format!("refresh-{}", self.generation)
            }
            None => {
                let digest = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&form["code_verifier"]));
                digest == self.asked["code_challenge"] && form["code"] == "the-code"
            }
        };
        self.is_revoked = !is_valid || form["resource"] != self.asked["resource"];
        if self.is_revoked {
            return with_status(400, Json(json!({"error": "invalid_grant"})));
        }
        self.generation += 1;
        self.is_expired = false;
        Json(json!({
            "access_token": format!("access-{}", self.generation),
            "refresh_token": format!("refresh-{}", self.generation),
            "token_type": "bearer",
            "expires_in": self.expires_in.take(),
        }))
        .into_response()
    }
}
