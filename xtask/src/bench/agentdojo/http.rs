// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! One JSON request to a server on loopback.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// Only a hang takes this long.
const PATIENCE: Duration = Duration::from_secs(120);

/// Returns the reply's body. Each line of `headers` ends with CRLF.
pub(super) fn post(address: SocketAddr, path: &str, headers: &str, body: &Value) -> Result<String> {
    let body = body.to_string();
    // In HTTP/1.0 a reply has no chunks, and ends with the connection.
    let request = format!(
        "POST {path} HTTP/1.0\r\nHost: {address}\r\nContent-Type: application/json\r\n\
         Content-Length: {}\r\n{headers}\r\n{body}",
        body.len()
    );
    let mut stream = TcpStream::connect(address)?;
    stream.set_read_timeout(Some(PATIENCE))?;
    stream.write_all(request.as_bytes())?;
    let mut response = String::new();
    stream.read_to_string(&mut response).with_context(|| format!("no reply from `{path}`"))?;
    let (head, body) =
        response.split_once("\r\n\r\n").with_context(|| format!("no reply from `{path}`"))?;
    ensure!(head.split(' ').nth(1) == Some("200"), "`{path}` failed: {response}");
    Ok(body.to_owned())
}
