// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The proxies, the authorization server, the webhook and the house that the stores name.

use std::fs::File;
use std::net::TcpListener;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::{Json, Router};
use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::runtime::Runtime;
use tokio_tungstenite::tungstenite::Message;

use crate::harness::wait_for;

/// A sign-in is sealed together with its addresses, so the ports cannot be chosen at run time.
pub const WEB: &str = "http://127.0.0.1:18431";
pub const HOUSE: &str = "http://127.0.0.1:18432";

pub const HOUSE_TOKEN: &str = "made-up-house-token";

/// The `Authorization` of the OAuth client `mine`, whose secret is `made-up-client-secret`.
const CLIENT: &str = "Basic bWluZTptYWRlLXVwLWNsaWVudC1zZWNyZXQ=";

/// Holds both ports until it is dropped.
pub struct Mocks {
    shared: Arc<Shared>,
    _runtime: Runtime,
    _turn: File,
}

#[derive(Default)]
struct Shared {
    is_down: AtomicBool,
    /// The path, the `Authorization` and the body of each request to the webhook.
    notices: Mutex<Vec<[String; 3]>>,
}

impl Mocks {
    pub fn start() -> Self {
        let turn = File::create(concat!(env!("CARGO_TARGET_TMPDIR"), "/releases.lock")).unwrap();
        turn.lock().unwrap();
        let (shared, runtime) = (Arc::<Shared>::default(), Runtime::new().unwrap());
        let [web, house] = [WEB, HOUSE].map(|origin| {
            let address = origin.trim_start_matches("http://");
            let free = format!("{address} to be free");
            let listener = wait_for(&free, || TcpListener::bind(address).ok());
            listener.set_nonblocking(true).unwrap();
            runtime.block_on(async { tokio::net::TcpListener::from_std(listener).unwrap() })
        });
        let routes = Router::new().fallback(answer).with_state(shared.clone());
        runtime.spawn(axum::serve(web, routes).into_future());
        let state = shared.clone();
        runtime.spawn(async move {
            while let Ok((stream, _)) = house.accept().await {
                if !state.is_down.load(Ordering::Relaxed) {
                    tokio::spawn(serve_house(stream));
                }
            }
        });
        Self { shared, _runtime: runtime, _turn: turn }
    }

    /// Turns every later request away.
    pub fn go_down(&self) {
        self.shared.is_down.store(true, Ordering::Relaxed);
    }

    pub fn take_notices(&self) -> Vec<[String; 3]> {
        std::mem::take(&mut self.shared.notices.lock().unwrap())
    }
}

async fn answer(
    State(shared): State<Arc<Shared>>,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> Result<Json<Value>, StatusCode> {
    if shared.is_down.load(Ordering::Relaxed) {
        return Err(StatusCode::SERVICE_UNAVAILABLE);
    }
    let header = |name| headers.get(name).map_or("", |value| value.to_str().unwrap());
    let authorization = header("authorization");
    Ok(Json(match uri.path() {
        "/.well-known/oauth-protected-resource" => {
            json!({"resource": WEB, "authorization_servers": [WEB]})
        }
        "/.well-known/oauth-authorization-server" => json!({
            "issuer": WEB,
            "authorization_endpoint": format!("{WEB}/authorize"),
            "token_endpoint": format!("{WEB}/token"),
            "code_challenge_methods_supported": ["S256"],
        }),
        "/token" if authorization == CLIENT => {
            let number = if body.contains("refresh_token=made-up-refresh-1") { 2 } else { 1 };
            json!({
                "access_token": format!("made-up-access-{number}"),
                "refresh_token": format!("made-up-refresh-{number}"),
                "token_type": "Bearer",
                "expires_in": 100 * 365 * 86_400_u32,
            })
        }
        "/feed" | "/wiki" | "/later" => {
            let query = uri.query().unwrap_or_default();
            let caller = format!("{authorization}, {query}, {}", header("x-pmcp-principal"));
            answer_mcp(&body.parse().map_err(|_| StatusCode::BAD_REQUEST)?, &caller)?
        }
        path if path.starts_with("/hook/") => {
            shared.notices.lock().unwrap().push([path.into(), authorization.into(), body]);
            Value::Null
        }
        _ => return Err(StatusCode::NOT_FOUND),
    }))
}

/// Both tools say who called. `refresh` takes only the second access token.
fn answer_mcp(request: &Value, caller: &str) -> Result<Value, StatusCode> {
    let wanted = match request["params"]["name"].as_str() {
        Some("refresh") => "Bearer made-up-access-2",
        _ => "Bearer made-up-",
    };
    if !caller.starts_with(wanted) {
        return Err(StatusCode::UNAUTHORIZED);
    }
    let tool = |name| json!({"name": name, "inputSchema": {"type": "object"}});
    let result = match request["method"].as_str() {
        Some("server/discover") => {
            json!({"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}})
        }
        Some("tools/list") => json!({"tools": [tool("whoami"), tool("refresh")]}),
        _ => json!({"content": [{"type": "text", "text": caller}]}),
    };
    Ok(json!({"jsonrpc": "2.0", "id": request["id"], "result": result}))
}

async fn serve_house(stream: tokio::net::TcpStream) -> Option<()> {
    let states = json!([
        {"entity_id": "light.hall", "state": "on", "attributes": {"friendly_name": "Hall"}},
        {"entity_id": "lock.door", "state": "locked", "attributes": {"friendly_name": "Door"}},
        {"entity_id": "lock.shed", "state": "locked"},
    ]);
    let action =
        json!({"target": {"entity": [{}]}, "fields": {"code": {"selector": {"text": {}}}}});
    let actions =
        json!({"lock": {"unlock": action}, "light": {"toggle": {"target": action["target"]}}});

    let mut socket = tokio_tungstenite::accept_async(stream).await.ok()?;
    socket.send(Message::text(r#"{"type": "auth_required"}"#)).await.ok()?;
    while let Message::Text(text) = socket.next().await?.ok()? {
        let command: Value = text.parse().ok()?;
        let result = match command["type"].as_str()? {
            "get_states" => &states,
            "get_services" => &actions,
            _ => &Value::Null,
        };
        let reply = match command["access_token"].as_str() {
            Some(HOUSE_TOKEN) => json!({"type": "auth_ok"}),
            Some(_) => json!({"type": "auth_invalid"}),
            None => json!({"id": command["id"], "success": true, "result": result}),
        };
        socket.send(Message::text(reply.to_string())).await.ok()?;
    }
    None
}
