// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Messages that wait for the transport. A request can be taken back until it leaves.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};
use tokio::sync::Notify;

use crate::lock;

pub(crate) struct Outbox {
    queue: Mutex<VecDeque<Outgoing>>,
    is_filled: Notify,
    capacity: usize,
    one_way_count: AtomicU64,
}

pub(crate) struct Outgoing {
    pub(crate) kind: Kind,
    pub(crate) text: String,
}

#[derive(PartialEq)]
pub(crate) enum Kind {
    Request(u64),
    Notification(String),
    Response,
}

impl Outbox {
    pub(crate) fn new(capacity: usize) -> Self {
        let one_way_count = AtomicU64::new(0);
        Self { queue: Mutex::default(), is_filled: Notify::new(), capacity, one_way_count }
    }

    /// How many notifications and responses it has taken so far.
    pub(crate) fn one_way_count(&self) -> u64 {
        self.one_way_count.load(Ordering::Relaxed)
    }

    /// Queues `message`. A notification or a response is dropped if the queue is full. A request
    /// never is, since the number in flight bounds those.
    pub(crate) fn push(&self, message: Outgoing) {
        let mut queue = lock(&self.queue);
        if !matches!(message.kind, Kind::Request(_)) {
            if queue.len() >= self.capacity {
                return;
            }
            self.one_way_count.fetch_add(1, Ordering::Relaxed);
        }
        queue.push_back(message);
        if queue.len() == 1 {
            self.is_filled.notify_one();
        }
    }

    /// Takes a request back. `false` if it has left.
    pub(crate) fn withdraw(&self, id: u64) -> bool {
        let mut queue = lock(&self.queue);
        let place = queue.iter().position(|message| message.kind == Kind::Request(id));
        place.and_then(|place| queue.remove(place)).is_some()
    }

    /// Waits for a message. There is one taker.
    pub(crate) async fn take(&self) -> Outgoing {
        loop {
            match self.try_take() {
                Some(message) => return message,
                None => self.is_filled.notified().await,
            }
        }
    }

    pub(crate) fn try_take(&self) -> Option<Outgoing> {
        lock(&self.queue).pop_front()
    }
}

impl Outgoing {
    pub(crate) fn notification(method: &str, params: Option<Value>) -> Self {
        let message = match params {
            Some(params) => json!({"jsonrpc": "2.0", "method": method, "params": params}),
            None => json!({"jsonrpc": "2.0", "method": method}),
        };
        Self { kind: Kind::Notification(method.to_owned()), text: message.to_string() }
    }

    pub(crate) fn response(id: &Value, outcome: Result<Value, mcp_catalog::Error>) -> Self {
        let message = match outcome {
            Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
            Err(error) => json!({"jsonrpc": "2.0", "id": id, "error": encode_error(&error)}),
        };
        Self { kind: Kind::Response, text: message.to_string() }
    }
}

fn encode_error(error: &mcp_catalog::Error) -> Value {
    let code = match error.kind() {
        mcp_catalog::ErrorKind::Code(code) => code,
        mcp_catalog::ErrorKind::InvalidParams => mcp_core::code::INVALID_PARAMS,
        mcp_catalog::ErrorKind::MissingCapability => mcp_core::code::METHOD_NOT_FOUND,
        _ => mcp_core::code::INTERNAL_ERROR,
    };
    match error.data() {
        Some(data) => json!({"code": code, "message": error.message(), "data": data}),
        None => json!({"code": code, "message": error.message()}),
    }
}
