// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What the hub adds to a house. `cargo xtask interop` has a real Home Assistant.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::{SinkExt, StreamExt};
use hub::{AccessChange, Hub};
use mcp_catalog::ToolCatalog;
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio_tungstenite::tungstenite::Message;

use crate::fixture::{Fixture, call, eventually, step};

/// A house with one lock, which hangs up on every connection after the first.
struct Fake {
    port: u16,
    connections: Arc<AtomicUsize>,
}

impl Fake {
    async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let fake =
            Self { port: listener.local_addr().unwrap().port(), connections: Arc::default() };
        let connections = fake.connections.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                if connections.fetch_add(1, Ordering::Relaxed) == 0 {
                    tokio::spawn(serve(stream));
                }
            }
        });
        fake
    }

    fn service(&self, host: &str) -> Value {
        let url = format!("http://{host}:{}", self.port);
        let token = "${env:PATH}";
        json!({"slug": "home", "kind": "house", "url": url, "token": token, "entities": ["lock.*"]})
    }
}

async fn serve(stream: TcpStream) -> Option<()> {
    let mut socket = tokio_tungstenite::accept_async(stream).await.ok()?;
    let mut reply = json!({"type": "auth_required"});
    loop {
        socket.send(Message::text(reply.to_string())).await.ok()?;
        let command: Value = socket.next().await?.ok()?.to_text().ok()?.parse().ok()?;
        let result = |result| json!({"id": command["id"], "success": true, "result": result});
        reply = match command["type"].as_str()? {
            "auth" => json!({"type": "auth_ok"}),
            "get_states" => {
                let attributes = json!({"friendly_name": "Front Door"});
                result(
                    json!([{"entity_id": "lock.door", "state": "locked", "attributes": attributes}]),
                )
            }
            "get_services" => result(json!({"lock": {"unlock": {"target": {"entity": [{}]}}}})),
            _ => result(Value::Null),
        };
    }
}

async fn listed(hub: &Hub) -> Vec<String> {
    let list = hub.tools(&hub.caller("claude").unwrap()).await.unwrap();
    list.iter().map(|tool| tool.name().to_owned()).collect()
}

#[tokio::test]
async fn a_process_that_starts_while_the_house_is_down_lists_its_last_known_tools() {
    let (f, house) = (Fixture::new(&[]).await, Fake::start().await);
    f.add_service(house.service("127.0.0.1"), &["all"]).await;
    let first = f.other_hub();
    eventually(async || (!listed(&first).await.is_empty()).then_some(())).await;
    first.close().await.unwrap();

    let unlock = async || {
        let result = f.call("home_lock_unlock", json!({"entity_id": "lock.door"})).await;
        assert!(result.unwrap().to_text().contains("is down"));
    };
    unlock().await;
    assert_eq!(f.listed().await, ["home_lock_unlock", "home_states"]);
    assert!(f.pending().await.is_empty());

    // The remembered ones name an entity that is no longer listed.
    f.admin::<Value>("service_update", json!({"slug": "home", "entities": ["light.*"]})).await;
    assert!(call(&f.hub, "home_states", json!({})).await.unwrap().is_error());
    assert!(f.listed().await.is_empty());
}

#[tokio::test]
async fn clients_hear_when_a_house_without_a_token_brings_out_its_last_known_tools() {
    let (f, house) = (Fixture::new(&[]).await, Fake::start().await);
    f.add_service(house.service("127.0.0.1"), &["all"]).await;
    let first = f.other_hub();
    eventually(async || (!listed(&first).await.is_empty()).then_some(())).await;
    first.close().await.unwrap();
    f.admin::<Value>("service_update", json!({"slug": "home", "token": null})).await;

    let (hub, heard) = (f.other_hub(), Arc::new(AtomicUsize::new(0)));
    let count = heard.clone();
    let _listening = hub.changes().unwrap().listen(move |_| {
        count.fetch_add(1, Ordering::Relaxed);
    });
    assert_eq!(listed(&hub).await.len(), 2);
    eventually(async || (heard.load(Ordering::Relaxed) > 0).then_some(())).await;
}

#[tokio::test]
async fn a_plan_sends_no_token_beyond_the_home_network() {
    let (f, house) = (Fixture::new(&[]).await, Fake::start().await);
    let preview = async |host| {
        let grant = json!({"account": "claude", "service": "home", "roles": ["all"]});
        let steps = [step("service_create", house.service(host)), step("grant_set", grant)];
        let changes: Vec<AccessChange> = f.admin("access_preview", json!({"steps": steps})).await;
        changes[0].summary.clone()
    };
    // It reaches the same listener, but is no private address.
    assert!(preview("0.0.0.0").await.contains("not known"));
    assert_eq!(house.connections.load(Ordering::Relaxed), 0);
    assert_eq!(preview("127.0.0.1").await, "claude gains house.lock.unlock (asks): lock.door");
}

#[tokio::test]
async fn a_record_has_the_doors_name_and_no_rule_is_suggested_for_it() {
    for logs_bodies in [true, false] {
        let (f, fake) = (Fixture::new(&[]).await, Fake::start().await);
        let mut service = fake.service("127.0.0.1");
        service["log_bodies"] = logs_bodies.into();
        f.add_service(service, &["all"]).await;
        for _ in 0..2 {
            let unlock = || f.call("home_lock_unlock", json!({"entity_id": "lock.door"}));
            let id = crate::fixture::approval_id(&unlock().await.unwrap());
            f.admin::<Value>("approve", json!({"id": id})).await;
            unlock().await.unwrap();
        }
        let found: Vec<Value> = f.admin("audit_list", json!({"search": "FRONT unlock"})).await;
        assert_eq!(found.len(), if logs_bodies { 6 } else { 0 }, "{:#?}", f.records().await);
        let summary: Value = f.admin("audit_summary", json!({})).await;
        assert_eq!(summary["questions"]["approved"], 2);
        assert_eq!(summary["suggested_rule"], Value::Null);
    }
}
