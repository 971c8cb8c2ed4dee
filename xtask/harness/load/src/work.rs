// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What the driver sends, and what it takes for a right answer.

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

const USAGE: &str = "usage: load [--tool NAME] [--list TOOLS] [--calls N] [--rounds R] \
                     [--window W] [--bytes B] [--sockets] [--stateless] -- SERVER...";

/// One run, as the command line describes it.
pub struct Work {
    /// A tool that takes `{text}` and returns it as one text block.
    pub tool: String,
    /// Asks for the tool list instead, and expects at least this many in one page.
    pub list: Option<usize>,
    /// Requests in each round. A fifth as many go first, to warm the server up.
    pub calls: usize,
    pub rounds: usize,
    /// Requests in flight.
    pub window: usize,
    /// The length of each call's text.
    pub bytes: usize,
    /// Gives the server sockets for its input and output, as Node does, instead of pipes.
    pub sockets: bool,
    /// Speaks 2026-07-28 instead of 2025-11-25.
    pub stateless: bool,
    pub server: Vec<String>,
}

impl Work {
    pub fn parse(mut args: impl Iterator<Item = String>) -> Result<Self> {
        let mut work = Self {
            tool: "echo".to_owned(),
            list: None,
            calls: 10_000,
            rounds: 1,
            window: 1,
            bytes: 64,
            sockets: false,
            stateless: false,
            server: Vec::new(),
        };
        loop {
            let mut next = || args.next().context(USAGE);
            match next()?.as_str() {
                "--tool" => work.tool = next()?,
                "--list" => work.list = Some(next()?.parse()?),
                "--calls" => work.calls = next()?.parse()?,
                "--rounds" => work.rounds = next()?.parse()?,
                "--window" => work.window = next()?.parse()?,
                "--bytes" => work.bytes = next()?.parse()?,
                "--sockets" => work.sockets = true,
                "--stateless" => work.stateless = true,
                "--" => break,
                _ => bail!(USAGE),
            }
        }
        work.server.extend(args);
        ensure!(![work.server.len(), work.calls, work.rounds, work.window].contains(&0), USAGE);
        Ok(work)
    }

    pub fn revision(&self) -> &'static str {
        if self.stateless { "2026-07-28" } else { "2025-11-25" }
    }

    /// The first request, with id 0.
    pub fn greeting(&self) -> String {
        if self.stateless {
            return self.message(0, "server/discover", json!({}));
        }
        let params = json!({
            "protocolVersion": self.revision(),
            "capabilities": {},
            "clientInfo": {"name": "load", "version": "0"},
        });
        self.message(0, "initialize", params)
    }

    pub fn request(&self, id: usize) -> String {
        if self.list.is_some() {
            return self.message(id, "tools/list", json!({}));
        }
        let params = json!({"name": self.tool, "arguments": {"text": self.text(id)}});
        self.message(id, "tools/call", params)
    }

    pub fn accepts(&self, id: usize, result: &Value) -> bool {
        if self.stateless && result["resultType"] != "complete" {
            return false;
        }
        let Some(count) = self.list else {
            let content = json!([{"type": "text", "text": self.text(id)}]);
            return result["content"] == content && result["isError"] != true;
        };
        result["tools"].as_array().is_some_and(|tools| {
            tools.len() >= count
                && tools.iter().all(|tool| tool["inputSchema"].is_object())
                && tools.iter().any(|tool| tool["name"] == self.tool)
        })
    }

    /// Each call has a text of its own, so that a reply under the wrong id is caught.
    fn text(&self, id: usize) -> String {
        let unit = format!("{id} lorem ipsum ");
        let mut text = unit.repeat(self.bytes.div_ceil(unit.len()));
        text.truncate(self.bytes);
        text
    }

    fn message(&self, id: usize, method: &str, mut params: Value) -> String {
        if self.stateless {
            params["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": self.revision(),
                "io.modelcontextprotocol/clientInfo": {"name": "load", "version": "0"},
                "io.modelcontextprotocol/clientCapabilities": {},
            });
        }
        format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{params}}}"#) + "\n"
    }
}
