// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! An HTTP server on loopback that stands in for a model. The test writes each of its replies.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use anyhow::{Context, Result};
use serde_json::Value;

pub(super) struct Model {
    listener: TcpListener,
    url: String,
    sender: Sender<Request>,
    requests: Receiver<Request>,
}

/// A request that waits for its reply.
pub(super) struct Request {
    pub(super) body: Value,
    stream: TcpStream,
}

impl Model {
    pub(super) fn listen() -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let url = format!("http://{}", listener.local_addr()?);
        let (sender, requests) = mpsc::channel();
        Ok(Self { listener, url, sender, requests })
    }

    pub(super) fn url(&self) -> &str {
        &self.url
    }

    /// The next request, if one has arrived. A connection that brings no JSON is closed.
    pub(super) fn poll(&self) -> Option<Request> {
        while let Ok((stream, _)) = self.listener.accept() {
            // A client may connect long before it has anything to send.
            let sender = self.sender.clone();
            thread::spawn(move || Request::read(stream).map(|request| sender.send(request).ok()));
        }
        self.requests.try_recv().ok()
    }
}

impl Request {
    fn read(stream: TcpStream) -> Result<Self> {
        let mut reader = BufReader::new(&stream);
        let mut length = 0;
        for line in reader.by_ref().lines() {
            let line = line?.to_ascii_lowercase();
            if line.is_empty() {
                break;
            }
            if let Some(value) = line.strip_prefix("content-length:") {
                length = value.trim().parse()?;
            }
        }
        let body = serde_json::from_reader(reader.take(length))?;
        Ok(Self { body, stream })
    }

    /// Replies with server-sent `events`.
    pub(super) fn reply(mut self, events: &[Value]) -> Result<()> {
        let body: String = events.iter().map(|event| format!("data: {event}\n\n")).collect();
        let head = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close";
        let reply = format!("{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len());
        self.stream.write_all(reply.as_bytes()).context("the agent has hung up on its model")
    }
}
