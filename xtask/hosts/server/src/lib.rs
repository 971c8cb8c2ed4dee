// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A server on loopback that answers the first request of MCP, and tells a test what it saw.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

/// Runs `serve` for each connection, and returns the port.
pub fn listen(serve: impl Fn(TcpStream) -> io::Result<()> + Send + 'static) -> io::Result<u16> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let port = listener.local_addr()?.port();
    thread::spawn(move || listener.incoming().flatten().for_each(|stream| drop(serve(stream))));
    Ok(port)
}

/// Reads one request, and returns its head.
pub fn read_request(stream: impl Read) -> io::Result<String> {
    let mut reader = BufReader::new(stream);
    let mut head = String::new();
    while reader.read_line(&mut head)? > "\r\n".len() {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    reader.read_exact(&mut vec![0; length.unwrap_or(0)])?;
    Ok(head)
}

/// Answers `server/discover`, with `seen` as the server's instructions.
pub fn answer(mut stream: impl Write, seen: &str) -> io::Result<()> {
    let result = format!(r#"{{"supportedVersions":["2026-07-28"],"instructions":{seen:?}}}"#);
    let body = format!(r#"{{"jsonrpc":"2.0","id":1,"result":{result}}}"#);
    let length = body.len();
    write!(
        stream,
        "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n{body}"
    )?;
    stream.flush()
}

/// The URL of a server without TLS, which sees each request's head.
pub fn plain() -> io::Result<String> {
    let port = listen(|stream| answer(&stream, &read_request(&stream)?))?;
    Ok(format!("http://127.0.0.1:{port}/mcp"))
}
