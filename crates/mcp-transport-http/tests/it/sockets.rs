// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Mounted in axum, over real connections.

use std::net::SocketAddr;
use std::time::Duration;

use http::Response;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use mcp_transport_http::Transport;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use crate::support::{Host, Post, call, listen, post, seconds, stateless, with_progress};

/// Serves until the sender is dropped.
async fn serve(host: &Host) -> (SocketAddr, oneshot::Sender<()>, JoinHandle<()>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (address, endpoint) = (listener.local_addr().unwrap(), host.endpoint.clone());
    let (stop, stopped) = oneshot::channel();
    let server = axum::serve(listener, axum::Router::new().route_service("/mcp", endpoint.clone()));
    let server = server.with_graceful_shutdown(async move {
        stopped.await.unwrap_err();
        endpoint.shutdown().await;
    });
    (address, stop, tokio::spawn(async { server.await.unwrap() }))
}

/// Sends on a connection of its own, which closes when the response or this future is dropped.
async fn send(address: SocketAddr, request: Post) -> Response<Incoming> {
    let socket = TokioIo::new(TcpStream::connect(address).await.unwrap());
    let (mut sender, connection) = hyper::client::conn::http1::handshake(socket).await.unwrap();
    tokio::spawn(connection);
    sender.send_request(request).await.unwrap()
}

async fn until_logged(host: &Host, expected: &[&str]) {
    let logged = async {
        while host.log() != expected {
            sleep(Duration::from_millis(5)).await;
        }
    };
    assert!(timeout(seconds(60), logged).await.is_ok(), "{:?}", host.log());
}

#[tokio::test]
async fn closing_the_connection_cancels_a_stateless_call() {
    let host = Host::new(Transport::new().keep_alive(seconds(3600)));
    let (address, _stop, _server) = serve(&host).await;
    let silent = tokio::spawn(send(address, stateless(call("read", 200))));
    until_logged(&host, &["began"]).await;
    silent.abort();
    until_logged(&host, &["began", "stopped"]).await;
    drop(send(address, stateless(with_progress(call("read", 200)))).await);
    until_logged(&host, &["began", "stopped", "began", "stopped"]).await;
}

#[tokio::test]
async fn an_oversized_body_is_refused_and_serving_goes_on() {
    let host = Host::new(Transport::new().max_message_bytes(1000));
    let (address, _stop, _server) = serve(&host).await;
    assert_eq!(send(address, post(" ".repeat(200_000))).await.status(), 413);
    let response = send(address, stateless(call("who", 0))).await;
    assert_eq!(response.status(), 200);
    assert!(response.headers().contains_key("content-length"));
}

#[tokio::test]
async fn an_open_subscription_does_not_hold_up_the_servers_exit() {
    let host = Host::new(Transport::new().drain_timeout(seconds(3600)));
    let (address, stop, server) = serve(&host).await;
    let subscription = send(address, listen()).await;
    drop(stop);
    timeout(seconds(60), server).await.unwrap().unwrap();
    let events = subscription.into_body().collect().await.unwrap().to_bytes();
    assert!(str::from_utf8(&events).unwrap().contains(r#""resultType":"complete""#));
}
