// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What the hub needs of a service, whatever its kind.
//!
//! A kind says what its tools are, whether it is up, what a call amounts to, and runs it. It never
//! decides, asks or records: `dispatch` does that around it.

use std::any::Any;
use std::sync::Arc;

use authority::{Coverage, Grant, Patterns, Risk};
use house_tools::{CapabilityId, Row};
use mcp_catalog::{BoxFuture, Context, Error, Object, ToolResult, ToolSpec};

use super::Link;
use crate::audit::Masking;
use crate::{Caller, LearnedRule, Outcome};

/// One service in one process.
///
/// It is built when first needed, without I/O that may be slow, and lives until the service's
/// settings or credentials change. Dropping it must end whatever it started.
pub(crate) trait Backend: Any + Send + Sync {
    /// Begins to connect, in the background. Called before every use, so it must be cheap again.
    fn start(&self) {}

    /// Waits until the first attempt to connect has succeeded or failed. The hub bounds the wait.
    fn settled(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {})
    }

    /// The last known tools, with distinct names, or `None` if they have never been known.
    ///
    /// Return the same `Arc` until they change, and then tell `Shared::changes`.
    fn tools(&self) -> Option<Arc<[Tool]>>;

    /// Why calls cannot be made now, if that is known. Agents are told the first line, and
    /// `status` shows them all; stored credentials are masked in both.
    fn outage(&self) -> Option<String>;

    /// Set if it is up, but in another process on this store: where, for `status`.
    fn elsewhere(&self) -> Option<String> {
        None
    }

    /// What else the owner should see in `status`.
    fn notes(&self) -> Vec<String> {
        Vec::new()
    }

    /// Works out what a call with valid arguments amounts to, without acting. The error is the
    /// answer to a call that could never run, so that the owner is not asked about it.
    fn assess<'a>(&'a self, call: Call<'a>) -> BoxFuture<'a, Result<Assessment, ToolResult>> {
        let _ = call;
        Box::pin(async { Ok(Assessment::default()) })
    }

    /// Runs a call that is granted, approved if need be, and on record. Never retries one that
    /// may have acted.
    fn run<'a>(&'a self, run: Run<'a>) -> BoxFuture<'a, Result<Ran, Error>>;

    /// The MCP server behind it, which may have prompts and resources too.
    fn link(&self) -> Option<&Link> {
        None
    }

    /// Ends whatever it started, before the process exits. No call is in flight.
    fn stop(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {})
    }
}

/// One tool of a service.
#[derive(Clone, Debug)]
pub(crate) struct Tool {
    /// Under the service's own name for it. An attached `Group` hides it until it is looked for.
    pub(crate) spec: Arc<ToolSpec>,
    pub(crate) outline: Outline,
}

/// What the allowlist shows of a tool. It needs no schema, so `diff` can afford thousands.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Outline {
    pub(crate) name: String,
    pub(crate) capability: CapabilityId,
    /// The highest of any call. A call that is not `Read` is recorded before it runs.
    pub(crate) risk: Risk,
    pub(crate) asks: Asks,
    /// What it can act on, such as entities.
    pub(crate) targets: Vec<String>,
}

/// When a tool asks even under an allow grant. For display: [`Assessment`] is what decides.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Asks {
    Never,
    /// Completes "asks when ...".
    When(String),
    Always,
}

/// A call to assess.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Call<'a> {
    pub(crate) tool: &'a Tool,
    pub(crate) arguments: &'a Object,

    learned: &'a [LearnedRule],
}

/// What one call amounts to. The default says no more than the tool's outline does.
#[derive(Debug, Default)]
pub(crate) struct Assessment {
    /// In place of the outline's; several are joined by spaces.
    pub(crate) capability: Option<String>,
    /// In place of the outline's.
    pub(crate) risk: Option<Risk>,
    /// The risk is only the service's word, so the call is recorded before it runs in any case.
    pub(crate) is_risk_claimed: bool,
    /// The call in plain words, for the owner: "unlock Front Door".
    pub(crate) summary: Option<String>,
    /// Set for a critical call on the house: the tools that may make one without asking.
    pub(crate) critical: Option<Patterns>,
    /// Set for a shell line.
    pub(crate) coverage: Option<Coverage>,
    /// The rules that `approve --always` stores.
    pub(crate) suggest: Vec<String>,
    /// The rules that `approve --always --wide` stores.
    pub(crate) collapsed: Vec<String>,
}

/// A call to run.
#[derive(Debug)]
pub(crate) struct Run<'a> {
    pub(crate) tool: &'a Tool,
    pub(crate) arguments: Object,
    /// What the decision was made on, a moment ago.
    pub(crate) assessment: &'a Assessment,
    /// What the caller holds on this service.
    pub(crate) grants: &'a [Grant],
    /// Set under an approval. Before relaying a question, put it in the memo under [`ROUND`]: the
    /// round that brings it back runs under the same approval, once.
    pub(crate) round: Option<&'a str>,
    /// For a kind that stores any of the arguments itself.
    pub(crate) masking: &'a Masking,
    pub(crate) context: Context<Caller>,
}

/// The key of [`Run::round`] in a memo.
pub(crate) const ROUND: &str = "round";

/// A result, and how the audit trail should describe it.
#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) result: ToolResult,
    pub(crate) outcome: Outcome,
}

impl<'a> Call<'a> {
    pub(crate) fn new(tool: &'a Tool, arguments: &'a Object, learned: &'a [LearnedRule]) -> Self {
        Self { tool, arguments, learned }
    }

    /// The account's learned rules on this service that have not expired.
    pub(crate) fn rules(&self) -> impl Iterator<Item = &'a str> {
        let now = crate::Time::now();
        let is_live = move |rule: &&LearnedRule| rule.expires_at.is_none_or(|end| now < end);
        self.learned.iter().filter(is_live).map(|rule| rule.rule.as_str())
    }
}

impl From<&Row> for Outline {
    fn from(row: &Row) -> Self {
        Self {
            name: row.name().to_owned(),
            capability: row.capability(),
            risk: row.risk(),
            asks: Asks::Never,
            targets: Vec::new(),
        }
    }
}

impl From<ToolResult> for Ran {
    fn from(result: ToolResult) -> Self {
        Self { outcome: if result.is_error() { Outcome::Error } else { Outcome::Ok }, result }
    }
}
