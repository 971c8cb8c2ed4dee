// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A host whose reqwest has no TLS feature.

use mcp_client::{Client, Endpoint, ErrorKind, Options};

#[tokio::test]
async fn its_own_reqwest_works_and_still_has_no_tls() {
    let url = server::plain().unwrap();
    let own = reqwest::Client::new();
    assert_eq!(own.post(&url).send().await.unwrap().status(), 200);
    let refused = own.post(url.replace("http:", "https:")).send().await.unwrap_err();
    assert!(format!("{refused:?}").contains("scheme is not http"), "{refused:?}");

    Client::connect(Endpoint::new(&url).unwrap(), Options::new("host", "1")).await.unwrap();
}

fn through(client: reqwest::Client, url: &str) -> Endpoint {
    Endpoint::new(url).unwrap().with_http_client(move |request| {
        let client = client.clone();
        async move { client.execute(request.try_into()?).await.map(http::Response::from) }
    })
}

#[tokio::test]
async fn its_own_client_sends_the_requests() {
    let own = reqwest::Client::builder().no_proxy().user_agent("the-host").build().unwrap();
    let endpoint = through(own, &server::plain().unwrap());
    let client = Client::connect(endpoint, Options::new("host", "1")).await.unwrap();
    assert!(client.server().instructions().unwrap().contains("user-agent: the-host"));
}

#[tokio::test]
async fn its_own_clients_error_keeps_its_causes_and_loses_the_url() {
    // Bound, and so nobody else's, but not listening.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}/canary?key=canary", socket.local_addr().unwrap());
    let own = reqwest::Client::builder().no_proxy().build().unwrap();
    let error = Client::connect(through(own, &url), Options::new("host", "1")).await.unwrap_err();
    let text = error.to_string();
    assert_eq!(error.kind(), ErrorKind::Unreachable);
    assert!(text.contains("error sending request") && text.contains("refused"), "{text}");
    assert!(!text.contains("canary"), "{text}");
}
