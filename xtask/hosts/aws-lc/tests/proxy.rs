// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! One test, in a process of its own, since it sets variables.

use std::io::{self, Write};
use std::net::TcpStream;
use std::sync::mpsc;
use std::{env, thread};

use aws_lc::{Authority, seen_at};
use mcp_client::{Endpoint, Trust};

const CREDENTIALS: &str = "proxy-authorization: basic ywrhonb3";

#[tokio::test]
async fn the_environments_proxy_is_used_except_for_loopback() {
    let authority = Authority::default();
    let secure = authority.server();
    let behind = secure.trim_start_matches("https://").trim_end_matches("/mcp").to_owned();
    let (sender, heads) = mpsc::channel();
    let port = server::listen(move |mut client| {
        let head = server::read_request(&client)?.to_lowercase();
        sender.send(head.clone()).unwrap();
        if !head.starts_with("connect ") {
            return server::answer(client, "the proxy");
        }
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        let server = TcpStream::connect(&behind)?;
        for (mut from, mut to) in [(client.try_clone()?, server.try_clone()?), (server, client)] {
            thread::spawn(move || io::copy(&mut from, &mut to));
        }
        Ok(())
    });
    let proxy = format!("http://ada:pw@127.0.0.1:{}", port.unwrap());
    for (name, value) in [("HTTP_PROXY", &*proxy), ("HTTPS_PROXY", &proxy), ("NO_PROXY", "none")] {
        // SAFETY: the other threads only wait for a connection.
        unsafe { env::set_var(name, value) };
    }
    let trust = Trust::from_pem(&authority.pem()).unwrap();
    let at = |url: &str| seen_at(Endpoint::new(url).unwrap().with_trust(trust.clone()));

    let plain = server::plain().unwrap();
    for url in [&plain, &secure] {
        at(url).await.unwrap();
        assert!(heads.try_recv().is_err());
    }

    let named = plain.replace("127.0.0.1", "mcp.localhost");
    assert_eq!(at(&named).await.unwrap(), "the proxy");
    let head = heads.try_recv().unwrap();
    assert!(head.starts_with(&format!("post {named} ")) && head.contains(CREDENTIALS), "{head}");

    assert!(at(&secure.replace("127.0.0.1", "mcp.localhost")).await.unwrap().contains("TLS13"));
    let head = heads.try_recv().unwrap();
    assert!(head.starts_with("connect mcp.localhost:") && head.contains(CREDENTIALS), "{head}");
}
