// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `kind: proxy`, against a stateless server made of this workspace's crates.

use std::collections::BTreeMap;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::http::request::Parts;
use mcp_catalog::{Error, Question};
use mcp_registry::{Call, Command, Registry};
use mcp_transport_http::Transport;
use serde_json::json;
use tokio::runtime::Runtime;

use super::json_of;
use crate::harness::{Home, is_error, text_of, wait_for};

/// The caller is the request's headers, and its query under the name `?`.
type Headers = BTreeMap<String, String>;

/// Serves `headers`, and `ask`, which asks twice and then acts. Dropping it closes every socket.
pub struct Web {
    pub address: SocketAddr,
    pub acted: Arc<AtomicUsize>,
    _runtime: Runtime,
}

impl Web {
    pub fn start(address: &str) -> Self {
        let (tools, acted) = (Registry::<Headers>::default(), Arc::<AtomicUsize>::default());
        let headers = |call: Call<Headers>| async move { json!(call.caller()) };
        tools.add(Command::new("headers").read_only(), headers).unwrap();
        let counter = acted.clone();
        let ask = move |call: Call<Headers>| {
            let counter = counter.clone();
            async move {
                for key in ["first", "second"] {
                    call.ask(key, Question::form(key, json!({"type": "object"}))).await?;
                }
                Ok::<_, Error>(counter.fetch_add(1, Ordering::Relaxed).to_string())
            }
        };
        tools.add(Command::new("ask"), ask).unwrap();

        let identify = |request: &Parts| {
            let headers = request.headers.iter().filter(|(name, _)| *name != "content-length");
            let headers = headers.map(|(name, value)| (name.as_str(), value.to_str().unwrap()));
            let query = ("?", request.uri.query().unwrap_or_default());
            Ok(headers.chain([query]).map(|(name, value)| (name.into(), value.into())).collect())
        };
        let server = mcp_core::Server::builder("web", "1", tools.clone(), tools).build();
        let app =
            axum::Router::new().route_service("/mcp", Transport::new().endpoint(server, identify));
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind(address)).unwrap();
        let address = listener.local_addr().unwrap();
        runtime.spawn(axum::serve(listener, app).into_future());
        Self { address, acted, _runtime: runtime }
    }
}

pub fn web_home(address: SocketAddr, query: &str, more: &str) -> Home {
    Home::with(&format!(
        "services: {{web: {{kind: proxy, endpoint: 'http://{address}/mcp{query}', roles: {{r: [x]}}, {more}}}}}\n\
         service_accounts: {{a: {{grants: {{web: [r, all]}}}}, gated: {{grants: {{web: ['all:approval']}}}}}}"
    ))
}

#[test]
fn secrets_go_where_they_belong_and_identity_only_when_asked_for() {
    let web = Web::start("127.0.0.1:0");
    for forwards in [false, true] {
        let home = web_home(
            web.address,
            "?key=${env:KEY}",
            &format!("forward_identity: {forwards}, reveal_secrets: true"),
        );
        home.run_with_input(&["secret", "set", "web", "Authorization"], "Bearer stored").succeeds();
        home.run_with_input(&["secret", "set", "web", "KEY"], "in-the-url").succeeds();
        let seen = json_of(&home.serve("a", &[]).call("web_headers", json!({})));
        assert_eq!(
            (&seen["authorization"], &seen["?"]),
            (&json!("Bearer stored"), &json!("key=in-the-url"))
        );
        assert_eq!((seen.get("key"), &seen["mcp-name"]), (None, &json!("headers")));
        let identity = (seen["x-pmcp-principal"].as_str(), seen["x-pmcp-roles"].as_str());
        assert_eq!(identity, if forwards { (Some("a"), Some("all,r")) } else { (None, None) });
    }
}

#[test]
fn a_secret_in_the_url_of_a_failed_connection_is_shown_nowhere() {
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let home = web_home(closed, "?key=canary-9931", "log_bodies: true");
    let outputs = [
        home.call("a", "web_headers", json!({})).exits(1).prints("is down"),
        home.run(&["status"]).prints("down"),
        home.run(&["--json", "audit", "--account", "a"]).prints("unavailable"),
    ];
    assert!(!format!("{outputs:?}").contains("canary-9931"), "{outputs:?}");
}

#[test]
fn a_server_that_goes_away_is_marked_down_and_used_again_when_it_returns() {
    let web = Web::start("127.0.0.1:0");
    let address = web.address;
    let home = web_home(address, "", "");
    let mut session = home.serve("a", &[]);
    assert!(!is_error(&session.call("web_headers", json!({}))));
    drop(web);
    wait_for("the outage", || {
        text_of(&session.call("web_headers", json!({}))).contains("is down").then_some(())
    });
    let _web = Web::start(&address.to_string());
    wait_for("the return", || (!is_error(&session.call("web_headers", json!({})))).then_some(()));
}
