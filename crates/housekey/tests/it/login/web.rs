// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! As much of an HTTP server as the mocks of a login need.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use serde_json::{Value, json};

pub struct Request {
    pub origin: String,
    pub path: String,
    pub authorization: Option<String>,
    pub body: String,
}

pub struct Answer {
    pub status: u16,
    pub json: Value,
    /// The header `WWW-Authenticate`.
    pub challenge: Option<String>,
}

impl From<(u16, Value)> for Answer {
    fn from((status, json): (u16, Value)) -> Self {
        Self { status, json, challenge: None }
    }
}

/// Serves on loopback until the tests end, and returns the origin.
pub fn start(answer: impl Fn(Request) -> Answer + Send + Sync + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    let answer = Arc::new(answer);
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let answer = answer.clone();
            thread::spawn(move || serve(&stream, &*answer));
        }
    });
    origin
}

/// The reply of an MCP server whose one tool, `whoami`, says who the caller is.
pub fn whoami(request: &Value, caller: &str) -> (u16, Value) {
    let result = match request["method"].as_str().unwrap() {
        "server/discover" => {
            json!({"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}})
        }
        "tools/list" => json!({"tools": [{"name": "whoami", "inputSchema": {"type": "object"}}]}),
        _ => json!({"content": [{"type": "text", "text": format!("you are {caller}")}]}),
    };
    (200, json!({"jsonrpc": "2.0", "id": request["id"], "result": result}))
}

fn serve(mut stream: &TcpStream, answer: &impl Fn(Request) -> Answer) -> Option<()> {
    let mut reader = BufReader::new(stream);
    let mut lines =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let path = lines.next()?.split(' ').nth(1)?.to_owned();
    let pair = |line: String| {
        line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()))
    };
    let mut headers: HashMap<_, _> = lines.filter_map(pair).collect();
    let mut body = String::new();
    let length = headers.get("content-length").map_or(0, |length| length.parse().unwrap());
    reader.take(length).read_to_string(&mut body).ok()?;

    let origin = format!("http://{}", stream.local_addr().ok()?);
    let authorization = headers.remove("authorization");
    let Answer { status, json, challenge } = answer(Request { origin, path, authorization, body });
    let challenge = challenge.map(|text| format!("WWW-Authenticate: {text}\r\n"));
    let head =
        challenge.unwrap_or_default() + "Content-Type: application/json\r\nConnection: close";
    write!(stream, "HTTP/1.1 {status} -\r\n{head}\r\n\r\n{json}").ok()
}
