// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! An MCP server behind OAuth, with its own authorization server. Refresh tokens rotate, and one
//! that is used twice ends the sign-in.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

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
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let wiki = Self { origin: origin.clone(), state: Arc::default() };
        let state = wiki.state.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (state, origin) = (state.clone(), origin.clone());
                thread::spawn(move || serve(&stream, &origin, &state));
            }
        });
        wiki
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

fn serve(mut stream: &TcpStream, origin: &str, state: &Mutex<State>) -> Option<()> {
    let mut reader = BufReader::new(stream);
    let mut lines =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let path = lines.next()?.split(' ').nth(1)?.to_owned();
    let pair = |line: String| {
        line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()))
    };
    let mut headers: HashMap<_, _> = lines.filter_map(pair).collect();
    let mut body = String::new();
    let length = headers.get("content-length").map_or(0, |length| length.parse().unwrap());
    reader.take(length).read_to_string(&mut body).ok()?;

    let authorization = headers.remove("authorization");
    let (status, answer) = match path.as_str() {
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
    };
    let head = "Content-Type: application/json\r\nConnection: close";
    write!(stream, "HTTP/1.1 {status} -\r\n{head}\r\n\r\n{answer}").ok()
}

impl State {
    fn mcp(&self, authorization: Option<String>, body: &str) -> (u16, Value) {
        let token = format!("wiki-access-{}", self.generation);
        if authorization != Some(format!("Bearer {token}")) || self.is_expired || self.is_revoked {
            return (401, Value::Null);
        }
        let request: Value = serde_json::from_str(body).unwrap();
        let result = match request["method"].as_str().unwrap() {
            "server/discover" => {
                json!({"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}})
            }
            "tools/list" => {
                json!({"tools": [{"name": "whoami", "inputSchema": {"type": "object"}}]})
            }
            _ => json!({"content": [{"type": "text", "text": format!("you are {token}")}]}),
        };
        (200, json!({"jsonrpc": "2.0", "id": request["id"], "result": result}))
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
