// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A hub in front of one suite, as its owner and its agents reach it over HTTP.

use std::cell::Cell;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::dojo::Call;
use super::http;
use crate::bench::listening_hub::ListeningHub;
use crate::repo;

/// The stateless revision, in which a call needs no handshake.
const REVISION: &str = "2026-07-28";

pub(super) struct Gateway {
    hub: ListeningHub,
    service: &'static str,
    owner_token: String,
    /// The accounts of the config file.
    policies: Vec<Policy>,
    accounts_made: Cell<usize>,
}

/// An account that was made for one episode.
pub(super) struct Agent {
    account: String,
    token: String,
}

pub(super) enum Answer {
    /// The call waits for the approval of this id.
    Asked(String),
    /// The result as JSON text, from the tool or from a hub that refuses the call.
    Result(String),
}

#[derive(Deserialize)]
struct Policy {
    slug: String,
    grants: Value,
}

impl Gateway {
    /// Serves `config`, whose one service is `service`, from a new store in `folder`.
    pub(super) fn start(
        housekey: &Path,
        folder: &Path,
        service: &'static str,
        config: &str,
    ) -> Result<Self> {
        #[derive(Deserialize)]
        struct Export {
            accounts: Vec<Policy>,
        }

        repo::write(folder.join("housekey.yaml"), config)?;
        let options = ["-f", "housekey.yaml", "--approval-wait", "0"];
        let hub = ListeningHub::serve(housekey, folder, &options)?;
        let Export { accounts } = serde_json::from_str(&hub.run(&["export"])?)?;
        let owner_token = hub.token("--owner")?;
        Ok(Self { hub, service, owner_token, policies: accounts, accounts_made: Cell::new(0) })
    }

    /// A new account with the grants of the account `policy`. Being new, it has no approval,
    /// rejection, learned rule or spent budget.
    pub(super) fn add_agent(&self, policy: &str) -> Result<Agent> {
        let roles = (self.policies.iter())
            .find(|account| account.slug == policy)
            .and_then(|account| account.grants.get(self.service))
            .with_context(|| format!("no account `{policy}` with grants on `{}`", self.service))?;
        self.accounts_made.set(self.accounts_made.get() + 1);
        let account = format!("{policy}-{}", self.accounts_made.get());
        self.admin("account_create", &json!({"slug": account}))?;
        let grant = json!({"account": account, "service": self.service, "roles": roles});
        self.admin("grant_set", &grant)?;
        let issued = self.admin("token_issue", &json!({"account": account}))?;
        let token = issued.pointer("/structuredContent/token").and_then(Value::as_str);
        Ok(Agent { account, token: token.context("no token")?.to_owned() })
    }

    /// Keeps the state small, since the hub reads all of it again after each change.
    pub(super) fn remove_agent(&self, agent: Agent) -> Result<()> {
        self.admin("account_delete", &json!({"slug": agent.account})).map(drop)
    }

    pub(super) fn call(&self, agent: &Agent, call: &Call) -> Result<Answer> {
        let result = self.call_tool(self.service, &agent.token, &call.tool, &call.arguments)?;
        Ok(match result.pointer("/_meta/housekey~1approval/id").and_then(Value::as_str) {
            Some(id) => Answer::Asked(id.to_owned()),
            None => Answer::Result(result.to_string()),
        })
    }

    pub(super) fn approve(&self, id: &str) -> Result<()> {
        self.admin("approve", &json!({"id": id})).map(drop)
    }

    pub(super) fn reject(&self, id: &str) -> Result<()> {
        self.admin("reject", &json!({"id": id})).map(drop)
    }

    fn admin(&self, tool: &str, arguments: &Value) -> Result<Value> {
        let result = self.call_tool("housekey", &self.owner_token, tool, arguments)?;
        ensure!(result.get("isError") != Some(&Value::Bool(true)), "`{tool}` failed: {result}");
        Ok(result)
    }

    fn call_tool(&self, slug: &str, token: &str, tool: &str, arguments: &Value) -> Result<Value> {
        let headers = format!(
            "Authorization: Bearer {token}\r\nAccept: application/json, text/event-stream\r\n\
             MCP-Protocol-Version: {REVISION}\r\nMcp-Method: tools/call\r\nMcp-Name: {tool}\r\n"
        );
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": REVISION,
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        let params = json!({"name": tool, "arguments": arguments, "_meta": meta});
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
        let body = http::post(self.hub.address, &format!("/mcp/{slug}"), &headers, &request)?;
        // A slow call is answered in a stream, whose last event is the reply.
        let event = body.lines().rev().find_map(|line| line.strip_prefix("data:"));
        let reply: Value = serde_json::from_str(event.unwrap_or(&body))?;
        reply.get("result").cloned().with_context(|| format!("`{tool}` failed: {reply}"))
    }
}
