// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Which clients are told that a list has changed.

use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use hub::Caller;
use mcp_core::{Message, Outbox, Session};
use serde_json::{Value, json};

use crate::fixture::{Fixture, eventually};

/// A client's session, and the notifications that it has been sent.
struct Client {
    _session: Session<Caller>,
    inbox: Arc<Mutex<Vec<String>>>,
}

impl Client {
    async fn connect(f: &Fixture, account: &str) -> Self {
        let inbox = Arc::new(Mutex::new(Vec::new()));
        let received = inbox.clone();
        let outbox: Arc<dyn Outbox> = Arc::new(move |line: Vec<u8>| {
            let message: Value = serde_json::from_slice(&line).unwrap();
            let list = message["method"].as_str().unwrap().split('/').nth(1).unwrap();
            received.lock().unwrap().push(list.to_owned());
            true
        });
        let caller = f.hub.caller(account).unwrap();
        let session = Session::new(&f.hub.server(), caller, outbox.clone(), SystemTime::now);
        let client = json!({"name": "test", "version": "1"});
        let params =
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
        let hello = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params});
        session.handle(Message::parse(hello.to_string().as_bytes()), &outbox).unwrap().await;
        Self { _session: session, inbox }
    }

    /// The lists that it was told of since the last look, once the hub has loaded every change.
    fn told(&self, f: &Fixture) -> Vec<String> {
        f.hub.authenticate("any request").unwrap();
        std::mem::take(&mut self.inbox.lock().unwrap())
    }
}

const NOTHING: [&str; 0] = [];

#[tokio::test]
async fn a_change_that_alters_no_list_is_told_to_nobody() {
    let f = Fixture::new(&["reader"]).await;
    let claude = Client::connect(&f, "claude").await;
    for (tool, arguments) in [
        ("token_issue", json!({"account": "claude"})),
        ("secret_set", json!({"service": "box", "name": "KEY", "value": "v"})),
        ("account_create", json!({"slug": "guest"})),
        ("service_update", json!({"slug": "box", "redact": {"say": ["text"]}})),
        ("grant_set", json!({"account": "claude", "service": "box", "roles": ["reader:approval"]})),
    ] {
        f.admin::<Value>(tool, arguments).await;
        assert_eq!(claude.told(&f), NOTHING, "{tool}");
    }
}

#[tokio::test]
async fn only_the_clients_whose_list_changed_are_told_and_only_of_that_list() {
    let f = Fixture::new(&["reader"]).await;
    f.admin::<Value>("account_create", json!({"slug": "guest"})).await;
    let guest = Client::connect(&f, "guest").await;
    let claudes = [Client::connect(&f, "claude").await, Client::connect(&f, "claude").await];
    let each_claude_is_told = |expected: &[&str]| {
        for claude in &claudes {
            assert_eq!(claude.told(&f), expected);
        }
    };

    f.grant(&["all"]).await;
    each_claude_is_told(&["tools"]);
    let tools = json!({"say": {"argv": ["true"], "description": "Says nothing"}});
    f.update(json!({"tools": tools})).await;
    each_claude_is_told(&["tools"]);

    // Tools on demand are not listed, so a change among them is none to the list.
    f.update(json!({"on_demand": true})).await;
    each_claude_is_told(&["tools"]);
    f.update(json!({"tools": {"say": {"argv": ["true"]}, "more": {"argv": ["true"]}}})).await;
    each_claude_is_told(&[]);

    f.admin::<Value>("account_delete", json!({"slug": "claude"})).await;
    each_claude_is_told(&["tools"]);
    assert_eq!(guest.told(&f), NOTHING);
}

#[tokio::test]
async fn a_client_hears_of_a_new_server_without_asking_and_others_do_not() {
    let f = Fixture::new(&[]).await;
    f.admin::<Value>("account_create", json!({"slug": "guest"})).await;
    let (claude, guest) = (Client::connect(&f, "claude").await, Client::connect(&f, "guest").await);

    f.add_waiting_server("new", json!({"capabilities": ["tools", "prompts"]})).await;
    let mut told = Vec::new();
    eventually(async || {
        told.extend(claude.told(&f));
        (told.len() >= 2).then_some(())
    })
    .await;
    assert_eq!(told, ["tools", "prompts"]);
    assert_eq!(f.listed().await, ["new_wait"]);
    assert_eq!(guest.told(&f), NOTHING);
}
