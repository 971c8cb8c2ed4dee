// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Faults that a real Home Assistant does not produce on demand. `cargo xtask interop` has the rest.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use authority::Risk;
use futures_util::{SinkExt, StreamExt};
use house_runner::{HouseService, Outage};
use mcp_catalog::ToolResult;
use mcp_registry::ErrorCode;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio_tungstenite::tungstenite::Message;

use crate::until;

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    HangsUpOnAction,
    IgnoresPings,
    /// Turns the blind into a garage door just before it answers a ping.
    ChangesClass,
    /// Gains `cover.safe` in the vault and `cover.b` nowhere, just before it answers the first ping.
    GainsCovers,
    Redirects,
}

struct Fake {
    service: HouseService,
    /// The type of each command that it has received.
    heard: Arc<Mutex<Vec<String>>>,
}

fn cover(class: &str) -> Value {
    json!({"entity_id": "cover.a", "state": "closed", "attributes": {"device_class": class}})
}

impl Fake {
    async fn start(fault: Fault) -> Self {
        Self::with_timeout(fault, (fault == Fault::IgnoresPings).then_some(3000)).await
    }

    async fn with_timeout(fault: Fault, timeout_ms: Option<u64>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let heard = Arc::<Mutex<Vec<String>>>::default();
        let log = heard.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                serve(stream, fault, &log).await;
            }
        });
        let entities =
            if fault == Fault::GainsCovers { json!(["*", "!area:Vault"]) } else { json!(["*"]) };
        let settings = serde_json::from_value(json!({"url": url, "entities": entities})).unwrap();
        let service = HouseService::connect(&settings, "token", timeout_ms);
        until(|| service.view().borrow().is_settled()).await;
        Self { service, heard }
    }

    async fn open_cover(&self) -> ToolResult {
        until(|| self.service.view().borrow().outage.is_none()).await;
        let arguments = serde_json::from_value(json!({"entity_id": "cover.a"})).unwrap();
        self.service
            .call("cover_open_cover", &arguments, Risk::Write)
            .await
            .unwrap_or_else(Into::into)
    }

    fn count(&self, command: &str) -> usize {
        self.heard.lock().unwrap().iter().filter(|heard| *heard == command).count()
    }
}

async fn serve(mut stream: TcpStream, fault: Fault, heard: &Mutex<Vec<String>>) -> Option<()> {
    if fault == Fault::Redirects {
        stream.readable().await.ok()?;
        stream.write_all(b"HTTP/1.1 302 Found\r\nLocation: /elsewhere\r\n\r\n").await.ok()?;
        return tokio::io::copy(&mut stream, &mut tokio::io::sink()).await.ok().map(drop);
    }
    let mut socket = tokio_tungstenite::accept_async(stream).await.ok()?;
    let mut replies = vec![json!({"type": "auth_required"})];
    loop {
        for reply in replies {
            socket.send(Message::text(reply.to_string())).await.ok()?;
        }
        let command: Value = socket.next().await?.ok()?.to_text().ok()?.parse().ok()?;
        let (kind, id) = (command.get("type")?.as_str()?, command.get("id"));
        heard.lock().unwrap().push(kind.to_owned());
        let result =
            |result| json!({"id": id, "type": "result", "success": true, "result": result});
        let pings = heard.lock().unwrap().iter().filter(|heard| *heard == "ping").count();
        replies = match (kind, fault) {
            ("auth", _) => vec![json!({"type": "auth_ok"})],
            ("get_states", _) => vec![result(json!([cover("blind")]))],
            ("get_services", _) => {
                vec![result(json!({"cover": {"open_cover": {"target": {"entity": [{}]}}}}))]
            }
            ("call_service", Fault::HangsUpOnAction) => return None,
            ("ping", Fault::IgnoresPings) => vec![],
            ("ping", Fault::ChangesClass) => {
                let data = json!({"entity_id": "cover.a", "new_state": cover("garage")});
                vec![
                    json!({"type": "event", "event": {"event_type": "state_changed", "data": data}}),
                    result(json!(null)),
                ]
            }
            ("ping", Fault::GainsCovers) if pings == 1 => {
                let event = |kind, data| json!({"type": "event", "event": {"event_type": kind, "data": data}});
                let added = |id| {
                    let state = json!({"entity_id": id, "state": "closed"});
                    event("state_changed", json!({"entity_id": id, "new_state": state}))
                };
                let registered = event("entity_registry_updated", json!({}));
                vec![registered, added("cover.safe"), added("cover.b"), result(json!(null))]
            }
            ("config/entity_registry/list", Fault::GainsCovers) if pings > 0 => {
                vec![result(json!([{"entity_id": "cover.safe", "area_id": "vault"}]))]
            }
            ("config/area_registry/list", Fault::GainsCovers) => {
                vec![result(json!([{"area_id": "vault", "name": "Vault"}]))]
            }
            (_, Fault::GainsCovers) => vec![result(json!([]))],
            _ => vec![result(json!(null))],
        };
    }
}

#[tokio::test]
async fn an_action_that_is_cut_off_is_not_sent_again_when_the_house_is_back() {
    let fake = Fake::start(Fault::HangsUpOnAction).await;
    let text = fake.open_cover().await.to_text();
    assert!(text.contains("was lost") && text.contains("is unknown"), "{text}");
    until(|| fake.count("auth") == 2 && fake.service.view().borrow().outage.is_none()).await;
    assert!(
        !fake.service.call("states", &Default::default(), Risk::Read).await.unwrap().is_error()
    );
    assert_eq!(fake.count("call_service"), 1);
}

#[tokio::test]
async fn nothing_is_sent_to_a_house_that_has_gone_silent() {
    let fake = Fake::start(Fault::IgnoresPings).await;
    let result = fake.open_cover().await;
    assert_eq!(ErrorCode::of(&result), Some(ErrorCode::Timeout));
    assert!(result.to_text().ends_with("nothing was sent"));
    assert_eq!(fake.count("call_service"), 0);
}

#[tokio::test]
async fn a_call_waits_for_as_long_as_the_timeout_says() {
    for (timeout_ms, seconds) in
        [(Some(600_000), 600), (Some(86_400_000), 86_400), (None, 30), (Some(0), 30)]
    {
        let fake = Fake::with_timeout(Fault::IgnoresPings, timeout_ms).await;
        let limit = Duration::from_secs(seconds);
        tokio::time::pause();
        let start = tokio::time::Instant::now();
        let call = fake.service.call("states", &Default::default(), Risk::Read).await;
        assert_eq!(call.unwrap_err().outage(), &Outage::Silent(limit));
        assert_eq!(start.elapsed().as_secs(), seconds, "by the paused clock");
        tokio::time::resume();
    }
}

#[tokio::test]
async fn a_call_that_has_become_riskier_than_was_allowed_is_not_sent() {
    let fake = Fake::start(Fault::ChangesClass).await;
    assert!(fake.open_cover().await.to_text().contains("has just changed"));
    assert_eq!(fake.count("call_service"), 0);
}

#[tokio::test]
async fn a_new_entity_is_not_shown_before_its_area_is_known() {
    let fake = Fake::start(Fault::GainsCovers).await;
    let states = async || {
        fake.service.call("states", &Default::default(), Risk::Read).await.unwrap().to_text()
    };
    let shown = states().await;
    assert!(shown.contains("cover.a") && !shown.contains("cover.safe"), "{shown}");

    let tools = || json!(fake.service.view().borrow().tools.as_deref()).to_string();
    until(|| tools().contains("cover.b")).await;
    let shown = tools() + &states().await;
    assert!(!shown.contains("cover.safe"), "{shown}");
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let fake = Fake::start(Fault::Redirects).await;
    let outage = fake.service.view().borrow().outage.clone();
    assert_eq!(
        outage,
        Some(Outage::Unexpected("/api/websocket answered HTTP 302 Found".to_owned()))
    );
}
