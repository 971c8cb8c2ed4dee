// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use http::Method;
use mcp_transport_http::{OriginGuard, Transport};

use crate::support::{Headers, Host, call, stateless, text};

/// Each case is a `Host`, an `Origin` or none, and whether they are served.
async fn check(guard: OriginGuard, cases: &[(&str, &str, bool)]) {
    let server = Host::new(Transport::new().origin_guard(guard));
    for &(host, origin, is_served) in cases {
        let request = stateless(call("who", 0)).with("host", host);
        let request = if origin.is_empty() { request } else { request.with("origin", origin) };
        assert_eq!(
            server.status(request).await,
            if is_served { 200 } else { 403 },
            "{host} {origin}"
        );
    }
}

#[tokio::test]
async fn by_default_only_local_hosts_and_origins_are_served() {
    let cases = [
        ("LOCALHOST:8080", "http://localhost:3000", true),
        ("127.0.0.1", "https://127.0.0.1", true),
        ("[::1]:80", "http://[::1]", true),
        ("other.example", "", false),
        ("other.example", "http://other.example", false),
        ("localhost.other.example", "", false),
        ("127.0.0.1.other.example", "", false),
        ("localhost:80@other.example", "", false),
        ("192.0.2.1", "", false),
        ("", "", false),
        ("localhost", "http://other.example", false),
        ("localhost", "http://localhost.other.example", false),
        ("localhost", "http://localhost:1@other.example", false),
        ("localhost", "null", false),
    ];
    check(OriginGuard::new(), &cases).await;
}

#[tokio::test]
async fn a_host_can_allow_more() {
    let guard = OriginGuard::new().allow_host("hub.example").allow_host("one.example:81");
    let cases = [
        ("HUB.example:8443", "https://hub.example:8443", true),
        ("hub.example:8443", "https://hub.example:9000", false),
        ("hub.example", "https://app.example", true),
        ("hub.example", "http://app.example", false),
        ("one.example:81", "", true),
        ("one.example:82", "", false),
        ("192.0.2.1:80", "http://192.0.2.1:80", true),
        ("192.0.2.1:80", "http://192.0.2.2:80", false),
    ];
    check(guard.allow_ip_hosts().allow_origin("https://app.example/"), &cases).await;
    let cases = [("other.example", "", true), ("other.example", "http://other.example", false)];
    check(OriginGuard::new().allow_any_host(), &cases).await;
}

#[tokio::test]
async fn every_host_that_a_request_names_is_checked() {
    let host = Host::new(Transport::new());
    let (mut twice, mut in_uri) = (stateless(call("who", 0)), stateless(call("who", 0)));
    twice.headers_mut().append("host", "other.example".parse().unwrap());
    *in_uri.uri_mut() = "http://other.example/mcp".parse().unwrap();
    assert_eq!(host.status(twice).await, 403);
    assert_eq!(host.status(in_uri).await, 403);
    assert_eq!(host.status(stateless(call("who", 0)).without("host")).await, 400);
}

#[tokio::test]
async fn the_host_says_who_is_calling_on_every_request() {
    let host = Host::new(Transport::new());
    let (_, reply) = host.json(stateless(call("who", 0)).with("authorization", "bob")).await;
    assert_eq!(text(&reply), "bob");

    let session = host.open("ada", "2025-11-25").await;
    for request in [stateless(call("write", 0)), session.ping(), session.bare(Method::GET)] {
        let response = host.send(request.without("authorization")).await;
        assert_eq!(response.status(), 401);
        assert_eq!(response.headers()["www-authenticate"], "Bearer");
    }
    assert!(host.log().is_empty());
}

#[tokio::test]
async fn media_types_are_checked_leniently() {
    let host = Host::new(Transport::new());
    let who = || stateless(call("who", 0));
    let cases = [
        (who().with("content-type", "Application/JSON; charset=utf-8"), 200),
        (who().with("content-type", "text/plain"), 415),
        (who().without("content-type"), 415),
        (who().without("accept"), 200),
        (who().with("accept", "*/*"), 200),
        (who().with("accept", "application/json"), 200),
        (who().with("accept", "text/html, application/json;q=0"), 406),
    ];
    for (request, status) in cases {
        let headers = request.headers().clone();
        assert_eq!(host.json(request).await.0, status, "{headers:?}");
    }
    let only_events = host.stream(who().with("accept", "text/event-stream")).await;
    assert_eq!(text(&only_events.rest().await[0]), "ada");
}
