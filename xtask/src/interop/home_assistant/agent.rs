// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! An MCP client on a running `housekey serve`.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::thread;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::PATIENCE;

pub(super) struct Agent {
    child: Child,
    incoming: Receiver<Value>,
    unread: Vec<Value>,
    last_id: u64,
}

impl Agent {
    pub(super) fn start(serve: &mut Command) -> Result<Self> {
        let mut child = serve.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let lines = BufReader::new(child.stdout.take().context("no stdout")?).lines();
        let (sender, incoming) = channel();
        let mut messages = lines.map_while(|line| line.ok()?.parse().ok());
        thread::spawn(move || messages.try_for_each(|message| sender.send(message)));

        let mut agent = Self { child, incoming, unread: Vec::new(), last_id: 0 };
        let client = json!({"name": "interop", "version": "0"});
        let hello =
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
        let id = agent.send("initialize", &hello)?;
        agent.result(id)?;
        agent.write(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))?;
        Ok(agent)
    }

    pub(super) fn tools(&mut self) -> Result<Vec<Value>> {
        let id = self.send("tools/list", &json!({}))?;
        Ok(self.result(id)?.get("tools").and_then(Value::as_array).context("no tools")?.clone())
    }

    /// Returns the result as JSON text.
    pub(super) fn call(&mut self, tool: &str, arguments: &Value) -> Result<String> {
        let id = self.send_call(tool, arguments)?;
        Ok(self.result(id)?.to_string())
    }

    /// Returns the result's text.
    pub(super) fn text(&mut self, tool: &str, arguments: &Value) -> Result<String> {
        let id = self.send_call(tool, arguments)?;
        let result = self.result(id)?;
        Ok(result.pointer("/content/0/text").and_then(Value::as_str).context("no text")?.to_owned())
    }

    pub(super) fn send_call(&mut self, tool: &str, arguments: &Value) -> Result<u64> {
        self.send("tools/call", &json!({"name": tool, "arguments": arguments}))
    }

    pub(super) fn result(&mut self, id: u64) -> Result<Value> {
        let reply = self.take(|message| message.get("id") == Some(&id.into()))?;
        reply.get("result").cloned().with_context(|| format!("the request failed: {reply}"))
    }

    pub(super) fn wait_for_list_changed(&mut self) -> Result<()> {
        let method = json!("notifications/tools/list_changed");
        self.take(|message| message.get("method") == Some(&method)).map(drop)
    }

    fn send(&mut self, method: &str, params: &Value) -> Result<u64> {
        self.last_id += 1;
        self.write(
            &json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}),
        )?;
        Ok(self.last_id)
    }

    fn write(&mut self, message: &Value) -> Result<()> {
        let stdin = self.child.stdin.as_mut().context("no stdin")?;
        Ok(stdin.write_all(format!("{message}\n").as_bytes())?)
    }

    fn take(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Result<Value> {
        loop {
            if let Some(index) = self.unread.iter().position(&is_wanted) {
                return Ok(self.unread.remove(index));
            }
            self.unread.push(self.incoming.recv_timeout(PATIENCE).context("the hub went silent")?);
        }
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        // Both fail only if it has already ended.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
