// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Just enough HTTP/1.1 and MCP to make calls on one connection.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

/// A call that takes longer counts as unanswered.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Connection {
    stream: BufReader<TcpStream>,
    path: String,
    /// Sent with every request.
    headers: String,
    is_stateless: bool,
}

impl Connection {
    /// Connects and, unless it is stateless, opens a session of 2025-11-25.
    pub fn open(address: SocketAddr, path: &str, token: &str, is_stateless: bool) -> Result<Self> {
        let stream = TcpStream::connect(address)?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        let revision = if is_stateless { "2026-07-28" } else { "2025-11-25" };
        let headers = format!(
            "Host: {address}\r\nAuthorization: Bearer {token}\r\nContent-Type: application/json\r\n\
             Accept: application/json, text/event-stream\r\nMCP-Protocol-Version: {revision}\r\n"
        );
        let stream = BufReader::new(stream);
        let mut connection = Self { stream, path: path.to_owned(), headers, is_stateless };
        if !is_stateless {
            let info = json!({"name": "http-load", "version": "0"});
            let params =
                json!({"protocolVersion": revision, "capabilities": {}, "clientInfo": info});
            for message in [
                json!({"jsonrpc": "2.0", "id": "i", "method": "initialize", "params": params}),
                json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
            ] {
                connection.send(&connection.request("POST", "", &message.to_string()))?;
                connection.receive()?;
            }
        }
        Ok(connection)
    }

    /// The bytes of a call, to send later.
    pub fn call(&self, id: usize, tool: &str, arguments: Value) -> String {
        let mut params = json!({"name": tool, "arguments": arguments});
        let mut headers = String::new();
        if self.is_stateless {
            params["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": "2026-07-28",
                "io.modelcontextprotocol/clientCapabilities": {},
            });
            headers = format!("Mcp-Method: tools/call\r\nMcp-Name: {tool}\r\n");
        }
        let message = json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params});
        self.request("POST", &headers, &message.to_string())
    }

    pub fn send(&mut self, request: &str) -> Result<()> {
        Ok(self.stream.get_mut().write_all(request.as_bytes())?)
    }

    /// The body of the next response, which must be a success.
    pub fn receive(&mut self) -> Result<Vec<u8>> {
        let status = self.line()?;
        let (mut length, mut is_chunked) = (0, false);
        while let Some((name, value)) = self.line()?.split_once(": ") {
            if name.eq_ignore_ascii_case("content-length") {
                length = value.parse()?;
            } else if name.eq_ignore_ascii_case("transfer-encoding") {
                is_chunked = true;
            } else if name.eq_ignore_ascii_case("mcp-session-id") && !self.headers.contains(value) {
                self.headers += &format!("Mcp-Session-Id: {value}\r\n");
            }
        }
        let mut body = Vec::with_capacity(length);
        self.stream.by_ref().take(length as u64).read_to_end(&mut body)?;
        while is_chunked {
            let length = u64::from_str_radix(&self.line()?, 16)?;
            self.stream.by_ref().take(length).read_to_end(&mut body)?;
            self.line()?;
            is_chunked = length > 0;
        }
        ensure!(status.contains(" 20"), "{status}: {:.300}", String::from_utf8_lossy(&body));
        Ok(body)
    }

    /// Ends the session, if there is one.
    pub fn close(mut self) -> Result<()> {
        if !self.is_stateless {
            self.send(&self.request("DELETE", "", ""))?;
            self.receive()?;
        }
        Ok(())
    }

    fn request(&self, method: &str, more_headers: &str, body: &str) -> String {
        let (Self { path, headers, .. }, length) = (self, body.len());
        format!(
            "{method} {path} HTTP/1.1\r\n{headers}{more_headers}Content-Length: {length}\r\n\r\n{body}"
        )
    }

    fn line(&mut self) -> Result<String> {
        let mut line = String::with_capacity(80);
        let read = self.stream.read_line(&mut line).context("a request went unanswered")?;
        ensure!(read > 0, "the server closed the connection");
        line.truncate(line.trim_end().len());
        Ok(line)
    }
}

/// The reply in a body of JSON, or in the last event of a stream.
pub fn reply_in(body: &[u8]) -> Result<Value> {
    let body = str::from_utf8(body)?;
    let event = body.lines().rev().find_map(|line| line.strip_prefix("data:"));
    Ok(serde_json::from_str(event.unwrap_or(body))?)
}
