// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Signing in and refreshing. The official suite covers the variants of discovery.

mod issuer;

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use hyper_util::client::legacy;
use hyper_util::rt::TokioExecutor;
use mcp_catalog::{BoxFuture, Cancellation};
use mcp_client::oauth::{Loopback, MemoryStore, OAuth, Record, Store};
use mcp_client::{Client, Endpoint, Error, ErrorKind};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use self::issuer::{Issuer, REDIRECT};
use crate::mock::{Mock, status, with_status};
use crate::{options, soon, until};

/// As another process would: it shares nothing but the store.
async fn connect(issuer: &Issuer, store: &(impl Store + Clone)) -> Result<Client, Error> {
    let oauth = OAuth::new("test", store.clone()).with_hint("run login");
    Client::connect(issuer.mock.endpoint().with_oauth(oauth), options()).await
}

async fn signed_in() -> (Issuer, MemoryStore) {
    let (issuer, store) = (Issuer::start().await, MemoryStore::default());
    issuer.sign_in(&OAuth::new("test", store.clone())).await.unwrap();
    (issuer, store)
}

async fn call(client: &Client) -> Result<String, Error> {
    Ok(client.call_tool("read", json!({})).await?.to_text())
}

#[tokio::test]
async fn racing_calls_and_clients_refresh_once() {
    let (issuer, store) = signed_in().await;
    let clients =
        [connect(&issuer, &store).await.unwrap(), connect(&issuer, &store).await.unwrap()];
    for round in 1..=3 {
        issuer.state().is_expired = true;
        let calls = futures_util::future::join_all(clients.iter().cycle().take(20).map(call));
        assert!(calls.await.into_iter().all(|reply| reply.unwrap() == "ok"));
        assert_eq!(issuer.state().refreshes, round);
    }
}

#[tokio::test]
async fn a_token_that_is_due_is_replaced_before_it_is_refused() {
    let (issuer, store) = (Issuer::start().await, MemoryStore::default());
    issuer.state().expires_in = json!("0.001");
    issuer.sign_in(&OAuth::new("test", store.clone())).await.unwrap();
    tokio::time::sleep(Duration::from_millis(5)).await;
    connect(&issuer, &store).await.unwrap();
    let sent: Vec<_> = issuer
        .mock
        .all()
        .iter()
        .filter_map(|seen| Some(seen.header("authorization")?.to_owned()))
        .collect();
    assert_eq!(sent, ["Bearer access-2"]);
}

#[tokio::test]
async fn a_refresh_is_stored_although_its_call_was_dropped() {
    let (issuer, store) = signed_in().await;
    let client = connect(&issuer, &store).await.unwrap();
    let refreshing = Cancellation::new();
    let signal = refreshing.clone();
    issuer.state().on_refresh = Some(Box::new(move || signal.cancel()));
    issuer.state().is_expired = true;
    assert!(refreshing.unless_cancelled(call(&client)).await.is_none());
    client.close().await;
    assert!(store.load().await.unwrap().unwrap().secrets().any(|secret| secret == "refresh-2"));
}

#[tokio::test]
async fn a_revoked_sign_in_says_to_sign_in_again_and_is_tried_once() {
    let (issuer, store) = signed_in().await;
    let client = connect(&issuer, &store).await.unwrap();
    issuer.state().is_revoked = true;
    for error in [call(&client).await.unwrap_err(), connect(&issuer, &store).await.unwrap_err()] {
        assert_eq!((error.kind(), error.may_have_acted()), (ErrorKind::Unauthorized, false));
        assert!(error.to_string().ends_with("has expired or was revoked; run login"), "{error}");
    }
    assert_eq!(issuer.state().refreshes, 1);
    issuer.sign_in(&OAuth::new("test", store)).await.unwrap();
    assert_eq!(call(&client).await.unwrap(), "ok");
}

#[tokio::test]
async fn an_outage_of_the_issuer_does_not_end_the_sign_in() {
    let (issuer, store) = signed_in().await;
    issuer.state().is_expired = true;
    issuer.state().is_down = true;
    assert_eq!(connect(&issuer, &store).await.unwrap_err().kind(), ErrorKind::Unreachable);
    issuer.state().is_down = false;
    connect(&issuer, &store).await.unwrap();
}

#[tokio::test]
async fn a_token_that_is_due_still_serves_while_the_issuer_is_down() {
    let (issuer, store) = (Issuer::start().await, MemoryStore::default());
    issuer.state().expires_in = json!(0.001);
    issuer.sign_in(&OAuth::new("test", store.clone())).await.unwrap();
    issuer.state().is_down = true;
    tokio::time::sleep(Duration::from_millis(5)).await;
    assert_eq!(call(&connect(&issuer, &store).await.unwrap()).await.unwrap(), "ok");
}

#[tokio::test]
async fn a_hung_token_endpoint_holds_up_no_call_whose_token_is_still_good() {
    let (issuer, store) = signed_in().await;
    let mut record = json!(store.load().await.unwrap());
    record["tokens"]["due_at"] = json!(1);
    store.save(serde_json::from_value(record).unwrap()).await.unwrap();
    issuer.state().hung = Some(Vec::new());

    let first = connect(&issuer, &store).await.unwrap();
    until(|| issuer.state().hung.as_ref().unwrap().len() == 1).await;
    let second = connect(&issuer, &store).await.unwrap();
    for client in [&first, &second, &first] {
        assert_eq!(call(client).await.unwrap(), "ok");
    }
    let hung = issuer.state().hung.take().unwrap();
    assert!(hung.len() == 1 && !hung[0].is_closed(), "a call waited for the refresh to fail");
}

#[tokio::test]
async fn a_refresh_can_be_waited_for_after_its_connection_was_given_up() {
    let (issuer, store) = signed_in().await;
    let refreshing = Cancellation::new();
    let signal = refreshing.clone();
    issuer.state().on_refresh = Some(Box::new(move || signal.cancel()));
    issuer.state().is_expired = true;
    let oauth = OAuth::new("test", store.clone());
    let connecting = Client::connect(issuer.mock.endpoint().with_oauth(oauth.clone()), options());
    assert!(refreshing.unless_cancelled(connecting).await.is_none());
    oauth.finish_refresh().await;
    assert!(store.load().await.unwrap().unwrap().secrets().any(|secret| secret == "refresh-2"));
}

#[derive(Clone)]
struct FullDisk(MemoryStore, Arc<AtomicBool>);

impl Store for FullDisk {
    fn load(&self) -> BoxFuture<'_, io::Result<Option<Record>>> {
        self.0.load()
    }

    fn save(&self, record: Record) -> BoxFuture<'_, io::Result<()>> {
        match self.1.load(Ordering::Relaxed) {
            true => Box::pin(async { Err(io::ErrorKind::StorageFull.into()) }),
            false => self.0.save(record),
        }
    }

    fn lock(&self) -> BoxFuture<'_, io::Result<Box<dyn Send>>> {
        self.0.lock()
    }
}

#[tokio::test]
async fn tokens_that_cannot_be_saved_are_not_lost() {
    let (issuer, store) = signed_in().await;
    let store = FullDisk(store, Arc::default());
    let client = connect(&issuer, &store).await.unwrap();
    for is_full in [true, true, false] {
        store.1.store(is_full, Ordering::Relaxed);
        issuer.state().is_expired = true;
        assert_eq!(call(&client).await.unwrap(), "ok");
    }
    connect(&issuer, &store).await.unwrap();
    assert_eq!(issuer.state().refreshes, 3);
}

#[tokio::test]
async fn a_failed_save_is_tried_again_before_the_client_closes() {
    let (issuer, store) = signed_in().await;
    let store = FullDisk(store, Arc::new(AtomicBool::new(true)));
    issuer.state().is_expired = true;
    let client = connect(&issuer, &store).await.unwrap();
    store.1.store(false, Ordering::Relaxed);
    client.close().await;
    connect(&issuer, &store).await.unwrap();
    assert_eq!(issuer.state().refreshes, 1);
}

#[tokio::test]
async fn a_missing_scope_is_asked_for_by_the_next_sign_in() {
    let (issuer, store) = signed_in().await;
    let error =
        connect(&issuer, &store).await.unwrap().call_tool("write", json!({})).await.unwrap_err();
    assert!(error.to_string().ends_with("lacks the scope `write`; run login"), "{error}");
    issuer.sign_in(&OAuth::new("test", store.clone())).await.unwrap();
    assert_eq!(issuer.state().asked["scope"], "read write");
}

#[tokio::test]
async fn a_token_goes_to_its_own_origin_and_into_no_error() {
    let (issuer, store) = signed_in().await;
    let error =
        connect(&issuer, &store).await.unwrap().call_tool("leak", json!({})).await.unwrap_err();
    assert!(error.to_string().ends_with("bad token ***"), "{error}");
    assert!(!format!("{:?}", store.load().await).contains("access-"));

    let other = Issuer::start().await;
    assert!(connect(&other, &store).await.unwrap_err().to_string().starts_with("not signed in"));
    assert!(other.mock.all().iter().all(|seen| seen.header("authorization").is_none()));
}

#[tokio::test]
async fn an_endpoints_own_keys_stay_out_of_the_sign_in() {
    let issuer = Issuer::start().await;
    let endpoint = Endpoint::new(&format!("{}/mcp?key=hunter2", issuer.mock.origin)).unwrap();
    let endpoint = endpoint.with_header("X-Key", "hunter2").unwrap();
    let sign_in =
        OAuth::new("test", MemoryStore::default()).begin(&endpoint, REDIRECT).await.unwrap();
    sign_in.finish(&issuer.consent(sign_in.url())).await.unwrap();
    let others: Vec<_> =
        issuer.mock.all().into_iter().filter(|seen| seen.uri.path() != "/mcp").collect();
    assert!(!format!("{others:?} {}", sign_in.url()).contains("hunter2"));
}

#[tokio::test]
async fn unfit_metadata_stops_the_sign_in_before_anything_is_registered() {
    for (metadata, problem) in [
        (json!({"code_challenge_methods_supported": null}), "PKCE"),
        (json!({"code_challenge_methods_supported": ["plain"]}), "PKCE"),
        (json!({"authorization_endpoint": "javascript:alert(1)"}), "`authorization_endpoint`"),
        (json!({"token_endpoint": null}), "`token_endpoint`"),
        (json!({"registration_endpoint": null}), "give its client id"),
    ] {
        let issuer = Issuer::start().await;
        issuer.state().metadata = metadata;
        let error = issuer.sign_in(&OAuth::new("test", MemoryStore::default())).await.unwrap_err();
        assert!(
            error.kind() == ErrorKind::SignIn && error.to_string().contains(problem),
            "{error}"
        );
        assert!(issuer.mock.all().iter().all(|seen| seen.uri.path() != "/register"));
    }
}

#[tokio::test]
async fn a_code_does_not_follow_a_redirect() {
    let (issuer, other) = (Issuer::start().await, Mock::start(|_| status(400)).await);
    let target = other.origin.clone();
    let redirecting = Mock::start(move |_| with_status(307, [("location", target.as_str())])).await;
    issuer.state().metadata = json!({"token_endpoint": redirecting.origin});
    issuer.sign_in(&OAuth::new("test", MemoryStore::default())).await.unwrap_err();
    assert_eq!((redirecting.all().len(), other.all().len()), (1, 0));
}

#[tokio::test]
async fn a_client_registered_by_hand_is_remembered_for_its_issuer_alone() {
    let (issuer, store) = (Issuer::start().await, MemoryStore::default());
    let plain = OAuth::new("test", store);
    let manual = plain.clone().with_client("mine", Some("a secret"));
    issuer.sign_in(&manual).await.unwrap();
    issuer.sign_in(&plain).await.unwrap();
    assert_eq!(issuer.state().asked["client_id"], "mine");

    issuer.state().metadata = json!({"issuer": format!("{}/new", issuer.mock.origin)});
    assert!(issuer.sign_in(&manual).await.unwrap_err().to_string().contains("now names"));
    issuer.sign_in(&plain).await.unwrap();
    assert_eq!(issuer.state().asked["client_id"], "dynamic");
}

#[tokio::test]
async fn a_redirect_that_is_not_this_sign_ins_is_never_redeemed() {
    let issuer = Issuer::start().await;
    let oauth = OAuth::new("test", MemoryStore::default());
    let sign_in = oauth.begin(&issuer.mock.endpoint(), REDIRECT).await.unwrap();
    let good = issuer.consent(sign_in.url());
    for (url, problem) in [
        ("the-code".to_owned(), "not a URL"),
        (format!("{good}x"), "`state` differs"),
        (format!("{good}&code=other"), "more than one `code`"),
        (format!("{good}&iss={}/&error=no", issuer.mock.origin), "another issuer"),
        (format!("{good}&error=access_denied&error_description=%1B[2J"), "access_denied: ?[2J"),
    ] {
        let error = sign_in.finish(&url).await.unwrap_err();
        assert!(error.to_string().contains(problem), "{error}");
    }
    assert!(issuer.mock.all().iter().all(|seen| seen.uri.path() != "/token"));
    sign_in.finish(&format!(" {good}\n")).await.unwrap();
}

#[tokio::test]
async fn the_loopback_waits_for_its_own_redirect() {
    let loopback = Loopback::bind(0).await.unwrap();
    let address = loopback.redirect_uri().split('/').nth(2).unwrap();
    let get = async |target: &str| {
        let mut stream = TcpStream::connect(address).await.unwrap();
        stream
            .write_all(format!("GET {target} HTTP/1.1\r\nHost: x\r\n\r\n").as_bytes())
            .await
            .unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).await.unwrap();
        response.split(' ').nth(1).unwrap().to_owned()
    };
    let (url, statuses) = tokio::join!(soon(loopback.wait("https://a.example/?state=s")), async {
        let _idle = TcpStream::connect(address).await.unwrap();
        [
            get("/favicon.ico").await,
            get("/callback?state=t").await,
            get("/callback?state=s&code=c").await,
        ]
    });
    assert_eq!(statuses, ["404", "404", "200"]);
    assert_eq!(url.unwrap(), format!("{}?state=s&code=c", loopback.redirect_uri()));
}

#[tokio::test]
async fn the_loopback_listens_where_the_redirect_says_and_nowhere_outside() {
    let first = Loopback::bind_at("http://localhost/done", None).await.unwrap();
    let taken = first.redirect_uri();
    assert!(taken.starts_with("http://localhost:") && taken.ends_with("/done"), "{taken}");
    let error = Loopback::bind_at(taken, None).await.unwrap_err();
    assert_eq!(error.kind(), io::ErrorKind::AddrInUse);
    assert_ne!(Loopback::bind_at(taken, Some(0)).await.unwrap().redirect_uri(), taken);
    for unfit in ["https://localhost/", "http://a.example/", "localhost"] {
        let error = Loopback::bind_at(unfit, None).await.unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::InvalidInput);
    }
}

#[tokio::test]
async fn an_added_parameter_replaces_none_of_the_protocol() {
    let issuer = Issuer::start().await;
    let oauth = OAuth::new("test", MemoryStore::default()).with_parameter("audience", "api");
    let oauth = oauth.with_parameter("state", "fixed").with_parameter("scope", "admin");
    issuer.sign_in(&oauth).await.unwrap();
    let state = issuer.state();
    assert_eq!([&state.asked["audience"], &state.asked["scope"]], ["api", "read"]);
    assert_ne!(state.asked["state"], "fixed");
}

#[test]
fn a_stored_record_still_opens() {
    let stored = json!({
        "server": "https://a.example", "network": "public", "resource": "https://a.example/mcp",
        "issuer": "https://b.example", "token_endpoint": "https://b.example/token", "scopes": ["x"],
        "client": {"id": "i", "secret": "s", "method": "client_secret_post", "is_manual": true},
        "tokens": {"access": "a", "refresh": "r", "due_at": 1},
    });
    let record: Record = serde_json::from_value(stored.clone()).unwrap();
    assert_eq!(record.secrets().collect::<Vec<_>>(), ["a", "r", "s"]);
    assert_eq!(json!(record), stored);
}

#[tokio::test]
async fn the_hosts_own_client_sends_the_sign_in_and_the_refresh_too() {
    let (issuer, oauth) = (Issuer::start().await, OAuth::new("test", MemoryStore::default()));
    let own = legacy::Client::builder(TokioExecutor::new()).build_http();
    let endpoint = issuer.mock.endpoint().with_http_client(move |mut request| {
        request.headers_mut().insert("x-own", "yes".parse().unwrap());
        own.request(request.map(http_body_util::Full::new))
    });
    let sign_in = oauth.begin(&endpoint, REDIRECT).await.unwrap();
    sign_in.finish(&issuer.consent(sign_in.url())).await.unwrap();
    let client = Client::connect(endpoint.with_oauth(oauth), options()).await.unwrap();
    issuer.state().is_expired = true;
    assert_eq!(call(&client).await.unwrap(), "ok");
    assert_eq!(issuer.state().refreshes, 1);
    assert!(issuer.mock.all().iter().all(|seen| seen.header("x-own").is_some()));
}
