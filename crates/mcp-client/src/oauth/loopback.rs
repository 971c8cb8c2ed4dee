// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Catches the browser's redirect on this machine: RFC 8252, section 7.3.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::timeout;
use url::{Host, Url};

use crate::http::net;

const MAX_REQUEST_BYTES: u64 = 64 << 10;
/// Browsers open connections ahead of need, and may never use them.
const MAX_CONNECTIONS: usize = 32;
const CONNECTION_TIMEOUT: Duration = Duration::from_secs(10);

/// A listener on loopback for the end of a sign-in.
#[derive(Debug)]
pub struct Loopback {
    listener: TcpListener,
    /// On `[::1]`, where a browser may look for `localhost` first.
    second: Option<TcpListener>,
    redirect_uri: Url,
}

impl Loopback {
    /// Listens at `http://127.0.0.1:PORT/callback`, or with 0 on any port that is free.
    ///
    /// # Errors
    ///
    /// If the port is taken.
    pub async fn bind(port: u16) -> io::Result<Self> {
        Self::bind_at("http://127.0.0.1/callback", Some(port)).await
    }

    /// Listens at `redirect_uri`, such as `http://localhost:3118/callback`. `port` replaces its
    /// port. With neither, or with 0, any port that is free is used.
    ///
    /// # Errors
    ///
    /// If it is not a plain HTTP URL on loopback, or the port is taken.
    pub async fn bind_at(redirect_uri: &str, port: Option<u16>) -> io::Result<Self> {
        let unfit = || {
            io::Error::new(
                io::ErrorKind::InvalidInput,
                "the redirect is not plain HTTP on loopback",
            )
        };
        let url = Url::parse(redirect_uri).ok().filter(|url| url.scheme() == "http");
        let mut url = url.filter(net::is_loopback).ok_or_else(unfit)?;
        let port = port.or(url.port()).unwrap_or(0);
        let listener = match url.host() {
            Some(Host::Ipv4(address)) => TcpListener::bind((address, port)).await?,
            Some(Host::Ipv6(address)) => TcpListener::bind((address, port)).await?,
            _ => TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?,
        };
        let port = listener.local_addr()?.port();
        let second = if url.domain().is_some() { bind_ipv6(port).await? } else { None };
        url.set_port(Some(port)).map_err(|()| unfit())?;
        Ok(Self { listener, second, redirect_uri: url })
    }

    /// For [`OAuth::begin`](super::OAuth::begin).
    pub fn redirect_uri(&self) -> &str {
        self.redirect_uri.as_str()
    }

    /// Waits for the browser to return from the page at `sign_in_url`, and gives the URL for
    /// [`SignIn::finish`](super::SignIn::finish). Other requests get 404 and change nothing.
    ///
    /// # Errors
    ///
    /// If `sign_in_url` is not a sign-in's, or the listener fails.
    pub async fn wait(&self, sign_in_url: &str) -> io::Result<String> {
        let state = Url::parse(sign_in_url).ok().as_ref().and_then(state_of);
        let state = state.ok_or_else(|| io::Error::other("the sign-in's URL has no `state`"))?;
        let mut connections = JoinSet::new();
        loop {
            tokio::select! {
                accepted = self.accept(), if connections.len() < MAX_CONNECTIONS => {
                    let answering = answer(accepted?, self.redirect_uri.clone(), state.clone());
                    connections.spawn(timeout(CONNECTION_TIMEOUT, answering));
                }
                Some(answered) = connections.join_next() => {
                    if let Ok(Ok(Some(url))) = answered {
                        return Ok(url.into());
                    }
                }
            }
        }
    }

    async fn accept(&self) -> io::Result<TcpStream> {
        let accepted = match &self.second {
            Some(second) => tokio::select! {
                accepted = self.listener.accept() => accepted,
                accepted = second.accept() => accepted,
            },
            None => self.listener.accept().await,
        };
        Ok(accepted?.0)
    }
}

/// `None` on a machine with no IPv6. A port that is taken is an error: its holder would get the code.
async fn bind_ipv6(port: u16) -> io::Result<Option<TcpListener>> {
    match TcpListener::bind((Ipv6Addr::LOCALHOST, port)).await {
        Err(error) if error.kind() == io::ErrorKind::AddrInUse => Err(error),
        bound => Ok(bound.ok()),
    }
}

/// The page repeats nothing of the request.
async fn answer(mut stream: TcpStream, redirect_uri: Url, state: String) -> Option<Url> {
    let mut lines = BufReader::new((&mut stream).take(MAX_REQUEST_BYTES)).lines();
    let first = lines.next_line().await.ok()??;
    // Closing with headers unread would reset the connection before the page is shown.
    while lines.next_line().await.is_ok_and(|line| line.is_some_and(|line| !line.is_empty())) {}
    let target = first.strip_prefix("GET ").and_then(|rest| rest.split(' ').next());
    let url = target.and_then(|target| redirect_uri.join(target).ok());
    let url = url.filter(|url| url.path() == redirect_uri.path() && state_of(url) == Some(state));
    let (status, text) = match url {
        Some(_) => ("200 OK", "You can close this tab and return to the program that sent you.\n"),
        None => ("404 Not Found", "This is not the sign-in that is being waited for.\n"),
    };
    let length = text.len();
    let response = format!(
        "HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nContent-Length: {length}\r\n\
         Cache-Control: no-store\r\nConnection: close\r\n\r\n{text}"
    );
    let _ = stream.write_all(response.as_bytes()).await;
    url
}

fn state_of(url: &Url) -> Option<String> {
    url.query_pairs().filter(|(key, _)| key == "state").last().map(|(_, state)| state.into_owned())
}
