// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey serve --listen`, and a client for it that hides nothing of HTTP.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use super::{Home, PATIENCE, Process};

/// A hub that listens on loopback.
pub struct Server {
    pub process: Process,
    /// Without a path.
    pub url: String,
}

pub struct Response {
    pub status: u16,
    head: String,
    pub body: String,
}

impl Home {
    /// Starts `housekey serve --listen` on a free port.
    pub fn listen(&self, more: &[&str]) -> Server {
        self.listen_on("127.0.0.1:0", more)
    }

    pub fn listen_on(&self, address: &str, more: &[&str]) -> Server {
        let process = self.start(&[&["serve", "--listen", address], more].concat());
        let url = process.stderr_line("Listening on").split_whitespace().last().unwrap().to_owned();
        Server { process, url }
    }

    /// A new token for `holder`: an account, `--owner`, or `--service=SLUG`.
    pub fn token(&self, holder: &str) -> String {
        self.json(&["token", "issue", holder])["token"].as_str().unwrap().to_owned()
    }
}

impl Server {
    pub fn address(&self) -> &str {
        self.url.split_once("://").unwrap().1
    }

    /// Sends a request such as `GET /health`. HTTP/1.0 keeps the reply free of chunks.
    pub fn send(&self, request: &str, headers: &[(&str, &str)], body: &str) -> TcpStream {
        let mut text = format!("{request} HTTP/1.0\r\nContent-Length: {}\r\n", body.len());
        let has_host = headers.iter().any(|(name, _)| *name == "Host");
        for (name, value) in
            headers.iter().copied().chain((!has_host).then_some(("Host", self.address())))
        {
            text += &format!("{name}: {value}\r\n");
        }
        let mut stream = TcpStream::connect(self.address()).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.write_all(format!("{text}\r\n{body}").as_bytes()).unwrap();
        stream
    }

    /// Posts one JSON-RPC request as `token`, without waiting for the reply.
    pub fn post(
        &self,
        path: &str,
        token: &str,
        headers: &[(&str, &str)],
        message: Value,
    ) -> TcpStream {
        let bearer = format!("Bearer {token}");
        let usual = [
            ("Authorization", bearer.as_str()),
            ("Content-Type", "application/json"),
            ("Accept", "application/json, text/event-stream"),
        ];
        self.send(&format!("POST {path}"), &[&usual, headers].concat(), &message.to_string())
    }

    /// Starts a request of 2026-07-28, which needs no session.
    pub fn begin(&self, path: &str, token: &str, method: &str, mut params: Value) -> TcpStream {
        params["_meta"]["io.modelcontextprotocol/protocolVersion"] = "2026-07-28".into();
        params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({"elicitation": {}});
        let mut headers = vec![("MCP-Protocol-Version", "2026-07-28"), ("Mcp-Method", method)];
        headers.extend(params["name"].as_str().map(|name| ("Mcp-Name", name)));
        let message = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        self.post(path, token, &headers, message)
    }

    pub fn request(&self, path: &str, token: &str, method: &str, params: Value) -> Response {
        Response::read(self.begin(path, token, method, params))
    }

    pub fn call(&self, path: &str, token: &str, tool: &str, arguments: Value) -> Response {
        self.request(path, token, "tools/call", json!({"name": tool, "arguments": arguments}))
    }
}

impl Response {
    /// Reads until the server closes the connection.
    pub fn read(mut stream: TcpStream) -> Self {
        let mut text = String::new();
        stream.read_to_string(&mut text).unwrap();
        let (head, body) = text.split_once("\r\n\r\n").unwrap();
        let status = head.split(' ').nth(1).unwrap().parse().unwrap();
        Self { status, head: head.to_owned(), body: body.to_owned() }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.head.lines().filter_map(|line| line.split_once(": "));
        headers.find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    /// The body, or the last event of a stream.
    #[track_caller]
    pub fn json(&self) -> Value {
        let event = self.body.lines().rev().find_map(|line| line.strip_prefix("data:"));
        serde_json::from_str(event.unwrap_or(&self.body)).unwrap()
    }
}
