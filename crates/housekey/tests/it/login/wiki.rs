// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! An MCP server behind OAuth, with its own authorization server. Refresh tokens rotate, and one
//! that is used twice ends the sign-in.

use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use super::web::{self, Request};

pub struct Wiki {
    pub origin: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub struct State {
    pub is_expired: bool,
    pub is_revoked: bool,
    pub refreshes: u32,
    /// While set, the token endpoint acts on a request but holds its answer back.
    pub is_holding: bool,
    /// The `Authorization` header of the last request for a token.
    pub client: Option<String>,
    generation: u32,
}

impl Wiki {
    pub fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        Self { origin: web::start(move |request| answer(request, &shared).into()), state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

fn answer(request: Request, state: &Mutex<State>) -> (u16, Value) {
    let Request { origin, path, authorization, body } = request;
    match path.as_str() {
        "/mcp" => state.lock().unwrap().mcp(authorization, &body),
        "/token" => {
            let answer = state.lock().unwrap().token(authorization, &body);
            // Leaves time for another process to try the same refresh token.
            thread::sleep(Duration::from_millis(100));
            while state.lock().unwrap().is_holding {
                thread::sleep(Duration::from_millis(10));
            }
            answer
        }
        "/register" => (201, json!({"client_id": "dynamic"})),
        "/.well-known/oauth-protected-resource" => {
            (200, json!({"resource": origin, "authorization_servers": [origin]}))
        }
        "/.well-known/oauth-authorization-server" => {
            let metadata = json!({
                "issuer": origin,
                "authorization_endpoint": format!("{origin}/authorize"),
                "token_endpoint": format!("{origin}/token"),
                "registration_endpoint": format!("{origin}/register"),
                "code_challenge_methods_supported": ["S256"],
            });
            (200, metadata)
        }
        _ => (404, Value::Null),
    }
}

impl State {
    fn mcp(&self, authorization: Option<String>, body: &str) -> (u16, Value) {
        let token = format!("wiki-access-{}", self.generation);
        if authorization != Some(format!("Bearer {token}")) || self.is_expired || self.is_revoked {
            return (401, Value::Null);
        }
        web::whoami(&serde_json::from_str(body).unwrap(), &token)
    }

    fn token(&mut self, authorization: Option<String>, body: &str) -> (u16, Value) {
        let has = |field: &str| body.split('&').any(|sent| sent == field);
        self.client = authorization;
        if has("grant_type=refresh_token") {
            self.refreshes += 1;
            self.is_revoked |= !has(&format!("refresh_token=wiki-refresh-{}", self.generation));
        } else {
            self.is_revoked = !has("code=the-code");
        }
        if self.is_revoked {
            return (400, json!({"error": "invalid_grant"}));
        }
        self.generation += 1;
        self.is_expired = false;
        let [access, refresh] =
            ["access", "refresh"].map(|kind| format!("wiki-{kind}-{}", self.generation));
        (200, json!({"access_token": access, "refresh_token": refresh, "token_type": "Bearer"}))
    }
}
