// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A client that polls the server's work itself.

use std::cell::Cell;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, SystemTime};

use mcp_core::{Caller, Message, Outbox, Revision, Server, Session, Work, meta};
use serde_json::{Value, json};

pub const MODERN: Revision = Revision::V2026_07_28;
pub const LEGACY: Revision = Revision::V2025_11_25;

thread_local!(pub static ELAPSED: Cell<Duration> = const { Cell::new(Duration::ZERO) });

pub struct Client<C = ()> {
    pub session: Session<C>,
    revision: Revision,
    capabilities: Value,
    outbox: Arc<dyn Outbox>,
    received: Arc<Mutex<Vec<Value>>>,
}

impl Client {
    /// One that has done its handshake, and can answer every kind of question.
    pub fn open(server: &Server, revision: Revision) -> Self {
        let all = json!({"elicitation": {"form": {}, "url": {}}, "sampling": {}, "roots": {}});
        Self::new(server, (), revision, all).greet()
    }
}

impl<C: Caller> Client<C> {
    pub fn new(server: &Server<C>, caller: C, revision: Revision, capabilities: Value) -> Self {
        let received = Arc::<Mutex<Vec<Value>>>::default();
        let sink = received.clone();
        let outbox: Arc<dyn Outbox> = Arc::new(move |json: Vec<u8>| {
            sink.lock().unwrap().push(serde_json::from_slice(&json).unwrap());
            true
        });
        let clock = || SystemTime::UNIX_EPOCH + ELAPSED.get();
        let session = Session::new(server, caller, outbox.clone(), clock);
        Self { session, revision, capabilities, outbox, received }
    }

    pub fn greet(self) -> Self {
        if !self.revision.is_stateless() {
            let version = self.revision.as_str();
            let hello = json!({"protocolVersion": version, "capabilities": self.capabilities});
            assert_eq!(self.result("initialize", hello)["protocolVersion"], version);
        }
        self
    }

    /// A request with id 1.
    pub fn message(&self, method: &str, mut params: Value) -> Value {
        if self.revision.is_stateless() {
            params["_meta"][meta::PROTOCOL_VERSION] = self.revision.as_str().into();
            params["_meta"][meta::CLIENT_CAPABILITIES] = self.capabilities.clone();
        }
        json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
    }

    pub fn handle(&self, message: Message) -> Option<Work> {
        self.session.handle(message, &self.outbox)
    }

    /// The reply to some text, which must not have to wait.
    pub fn send(&self, text: impl ToString) -> Option<Value> {
        finish(&mut self.handle(Message::parse(text.to_string().as_bytes()))?)
    }

    /// Sends a request that has to wait.
    pub fn start(&self, method: &str, params: Value) -> Work {
        let json = self.message(method, params).to_string();
        let mut work = self.handle(Message::parse(json.as_bytes())).unwrap();
        assert_eq!(poll(&mut work), Poll::Pending);
        work
    }

    pub fn request(&self, method: &str, params: Value) -> Value {
        self.send(self.message(method, params)).unwrap()
    }

    pub fn result(&self, method: &str, params: Value) -> Value {
        let reply = self.request(method, params);
        reply.get("result").unwrap_or_else(|| panic!("{reply}")).clone()
    }

    pub fn error_code(&self, method: &str, params: Value) -> Value {
        self.request(method, params)["error"]["code"].clone()
    }

    pub fn call(&self, name: &str) -> Value {
        self.result("tools/call", json!({"name": name}))
    }

    pub fn cancel(&self) {
        let params = json!({"requestId": 1});
        let notice =
            json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params});
        assert_eq!(self.send(notice), None);
    }

    /// What came through the outbox since this was last called.
    pub fn received(&self) -> Vec<Value> {
        std::mem::take(&mut self.received.lock().unwrap())
    }
}

pub fn poll(work: &mut Work) -> Poll<Option<Value>> {
    let polled = Pin::new(work).poll(&mut Context::from_waker(Waker::noop()));
    polled.map(|reply| reply.map(|reply| serde_json::from_slice(reply.json()).unwrap()))
}

pub fn finish(work: &mut Work) -> Option<Value> {
    let Poll::Ready(reply) = poll(work) else { panic!("the work is still waiting") };
    reply
}
