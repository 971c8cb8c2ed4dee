// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! An MCP client on a child's stdio, in plain JSON, so that it shares no code with the server.

use serde_json::{Value, json};

use super::{Process, column};

pub struct Session {
    pub process: Process,
    next_id: u64,
    /// Messages that arrived while another was awaited.
    unread: Vec<Value>,
}

impl Session {
    /// Makes the 2025-11-25 handshake.
    pub fn open(process: Process) -> Self {
        Self::open_with(process, json!({}))
    }

    /// The same, for a client that declares `capabilities`.
    pub fn open_with(process: Process, capabilities: Value) -> Self {
        let mut session = Self { process, next_id: 0, unread: Vec::new() };
        let client = json!({"name": "test", "version": "0"});
        let offer = json!({"protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": client});
        let reply = session.request("initialize", offer);
        assert_eq!(reply["result"]["protocolVersion"], "2025-11-25", "{reply}");
        session.notify("notifications/initialized", json!({}));
        session
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        let message = json!({"jsonrpc": "2.0", "method": method, "params": params});
        self.process.write(&format!("{message}\n"));
    }

    /// Sends a request without waiting, and returns its id.
    pub fn send(&mut self, method: &str, params: Value) -> u64 {
        self.next_id += 1;
        let message =
            json!({"jsonrpc": "2.0", "id": self.next_id, "method": method, "params": params});
        self.process.write(&format!("{message}\n"));
        self.next_id
    }

    pub fn send_call(&mut self, tool: &str, arguments: Value) -> u64 {
        self.send("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    /// The whole response to the request `id`.
    #[track_caller]
    pub fn reply(&mut self, id: u64) -> Value {
        self.receive(|message| message["id"] == id && message.get("method").is_none())
    }

    /// The next message from the server with this method.
    #[track_caller]
    pub fn notification(&mut self, method: &str) -> Value {
        self.receive(|message| message["method"] == method)
    }

    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        self.reply(id)
    }

    /// The whole response to a call.
    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let id = self.send_call(tool, arguments);
        self.reply(id)
    }

    /// The names on the first page of `tools/list`, sorted.
    #[track_caller]
    pub fn tool_names(&mut self) -> Vec<String> {
        let reply = self.request("tools/list", json!({}));
        let mut names = column(reply["result"]["tools"].as_array().unwrap(), "name");
        names.sort_unstable();
        names.into_iter().map(String::from).collect()
    }

    #[track_caller]
    fn receive(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(index) = self.unread.iter().position(&is_wanted) {
                return self.unread.remove(index);
            }
            self.unread.push(serde_json::from_str(&self.process.stdout_line("")).unwrap());
        }
    }
}

/// Whether a response to a call is a refusal or a failure of either kind.
pub fn is_error(reply: &Value) -> bool {
    reply.get("error").is_some() || reply["result"]["isError"] == true
}

/// The first text of a response to a call, or its error's message.
#[track_caller]
pub fn text_of(reply: &Value) -> &str {
    reply["result"]["content"][0]["text"].as_str().or(reply["error"]["message"].as_str()).unwrap()
}
