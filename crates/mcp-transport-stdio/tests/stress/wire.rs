// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Requests as lines of text, and checks on replies.

use serde_json::{Value, json};

pub const PARSE_ERROR: i64 = -32700;
pub const INVALID_REQUEST: i64 = -32600;
pub const METHOD_NOT_FOUND: i64 = -32601;
pub const INVALID_PARAMS: i64 = -32602;

/// A sleep that outlasts any test.
pub const FOR_EVER: u64 = 3_600_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Era {
    Handshake,
    Stateless,
}

impl Era {
    /// What opens a conversation. It gets one reply, with the id 0.
    pub fn greeting(self) -> String {
        match self {
            Self::Handshake => {
                initialize("2025-11-25") + &notification("notifications/initialized", json!({}))
            }
            Self::Stateless => self.request(0, "server/discover", json!({})),
        }
    }

    pub fn request(self, id: impl Into<Value>, method: &str, mut params: Value) -> String {
        if self == Self::Stateless {
            params["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": "2026-07-28",
                "io.modelcontextprotocol/clientCapabilities": {},
            });
        }
        let request =
            json!({"jsonrpc": "2.0", "id": id.into(), "method": method, "params": params});
        format!("{request}\n")
    }

    pub fn call(self, id: impl Into<Value>, tool: &str, arguments: Value) -> String {
        self.request(id, "tools/call", json!({"name": tool, "arguments": arguments}))
    }

    pub fn echo(self, id: impl Into<Value>, text: &str) -> String {
        self.call(id, "echo", json!({"text": text}))
    }

    pub fn sleep(self, id: impl Into<Value>, ms: u64) -> String {
        self.call(id, "sleep", json!({"ms": ms}))
    }
}

pub fn initialize(revision: &str) -> String {
    let info = json!({"name": "stress", "version": "0"});
    let params = json!({"protocolVersion": revision, "capabilities": {}, "clientInfo": info});
    Era::Handshake.request(0, "initialize", params)
}

pub fn notification(method: &str, params: Value) -> String {
    format!("{}\n", json!({"jsonrpc": "2.0", "method": method, "params": params}))
}

pub fn cancel(id: impl Into<Value>) -> String {
    notification("notifications/cancelled", json!({"requestId": id.into()}))
}

#[derive(Debug)]
pub struct Reply(pub Value);

impl Reply {
    pub fn parse(line: &[u8]) -> Self {
        let reply: Value = serde_json::from_slice(line).unwrap();
        assert_eq!(reply["jsonrpc"], "2.0", "{reply}");
        Self(reply)
    }

    #[track_caller]
    pub fn says(&self, id: impl Into<Value>, text: &str) {
        assert_eq!(self.0["id"], id.into(), "{self:?}");
        assert_eq!(
            self.0["result"]["content"],
            json!([{"type": "text", "text": text}]),
            "{self:?}"
        );
        assert_ne!(self.0["result"]["isError"], true, "{self:?}");
    }

    /// An error about a request that could not be read has a null id, or none.
    #[track_caller]
    pub fn is_error(&self, id: impl Into<Value>, code: i64) {
        assert_eq!(
            (&self.0["id"], &self.0["error"]["code"]),
            (&id.into(), &code.into()),
            "{self:?}"
        );
    }

    #[track_caller]
    pub fn is_tool_error(&self, id: impl Into<Value>, naming: &str) {
        assert_eq!(self.0["id"], id.into(), "{self:?}");
        assert_eq!(self.0["result"]["isError"], true, "{self:?}");
        assert!(self.0["result"]["content"].to_string().contains(naming), "{self:?}");
    }

    /// For where the specification allows a protocol error or a tool error.
    #[track_caller]
    pub fn is_refusal(&self) {
        assert!(self.0["error"].is_object() || self.0["result"]["isError"] == true, "{self:?}");
    }
}
