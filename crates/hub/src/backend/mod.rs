// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What the hub needs of a service, whatever its kind.
//!
//! A kind says what its tools are, whether it is up, what a call amounts to, and runs it. It never
//! decides, asks or records: the layer `call` does that around it.

mod confinement;
mod entities;
mod excerpt;
mod faults;
mod features;
mod fingerprint;
mod for_agents;
mod masking;
mod recorder;
mod remembered;
mod secret_search;
pub(crate) mod shell_line;
mod tool;

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;

use authority::{Coverage, Grant, Patterns, Risk, ToolRule};
use house_model::Service;
use house_runner::LinePlan;
use hub_api::{LearnedRule, Outcome, Time};
use hub_store::Credentials;
use mcp_catalog::{BoxFuture, Context, Error, Object, ToolResult};

pub(crate) use self::confinement::sandbox_policy;
pub(crate) use self::entities::{OfHouse, OnEntity};
pub(crate) use self::faults::{Faults, SearchPath, folder_fault, program_fault};
pub(crate) use self::features::{Features, Inventory, Sender, failed_during_call};
pub(crate) use self::fingerprint::{Fingerprint, Instructions, definition};
pub(crate) use self::for_agents::{masked, masked_result};
pub(crate) use self::masking::{Masking, Shown};
pub(crate) use self::recorder::Recorder;
pub(crate) use self::tool::{Asks, Outline, Tool};
use crate::base::{Caller, Clock, Shared};

/// One service in one process.
///
/// It is built when first needed, without I/O that may be slow, and lives until the service's
/// settings or credentials change. Dropping it must end whatever it started.
pub(crate) trait Backend: Any + Send + Sync {
    /// Begins to connect, in the background. Called before every use, so it must be cheap again.
    fn start(&self) {}

    /// Waits until the first attempt to connect has succeeded or failed. The hub bounds the wait.
    fn finished_starting(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {})
    }

    /// The last known tools, with distinct names, or `None` if they have never been known.
    ///
    /// Return the same `Arc` until they change, and then tell `Shared::changes`.
    fn tools(&self) -> Option<Arc<[Tool]>>;

    /// Why calls cannot be made now, if that is known. Agents are told the first line, and
    /// `status` shows them all; stored credentials are masked in both.
    fn outage(&self) -> Option<String>;

    /// Set if it is connected but answers nothing: why, for `status`. Calls are still sent to it.
    fn frozen(&self) -> Option<String> {
        None
    }

    /// Looks at its folders and programs, as hubs with each of these `paths` would find them. It may
    /// block, so it is called off the runtime, and never for a call.
    fn faults(&self, paths: &[SearchPath]) -> Faults {
        let _ = paths;
        Faults::default()
    }

    /// When a client's hook last asked, if it is of the kind that hooks ask.
    fn last_hook(&self) -> BoxFuture<'_, hub_api::Result<Option<Time>>> {
        Box::pin(async { Ok(None) })
    }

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
    fn run<'a>(&'a self, run: Run<'a>) -> BoxFuture<'a, Result<Finished, Error>>;

    /// Its prompts, resources and completions, if it is of a kind that can have any.
    fn features(&self) -> Option<&dyn Features> {
        None
    }

    /// The owner has restarted the service. From now on, a server that has frozen is ended, and not
    /// kept for its calls.
    fn note_restart(&self) {}

    /// Ends whatever it started, because the service was changed or the hub is closing. None of its
    /// calls is in flight.
    fn stop(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {})
    }
}

/// What a backend is built from.
#[derive(Clone, Debug)]
pub(crate) struct Setup {
    /// Rely on its `slug`, `kind` and `timeout_ms` alone: a backend outlives changes to the rest.
    pub(crate) service: Arc<Service>,
    pub(crate) credentials: Credentials,
    pub(crate) shared: Arc<Shared>,
}

/// A call to assess.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Call<'a> {
    pub(crate) tool: &'a Tool,
    pub(crate) arguments: &'a Object,
    pub(crate) caller: &'a Caller,
    /// The account's learned rules on this service. Some may have expired.
    pub(crate) learned: &'a [LearnedRule],
    pub(crate) clock: &'a Clock,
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
    /// Set if the call stands for several of its tool, or holds more than conditions should see. These
    /// are then judged in place of its arguments, and it runs only if all of them may.
    pub(crate) parts: Vec<Object>,
    /// The argument that tells one part from another, for naming them.
    pub(crate) part_key: &'static str,
    /// Set for a call on a house whose caller has roles that pick entities. Each is the index of a part,
    /// and entities that one grant must cover together. They are judged in place of the parts.
    pub(crate) entities: Vec<(usize, Vec<String>)>,
    /// An argument that no part has. A rule that is learned says that it is free.
    pub(crate) unjudged: Option<&'static str>,
    /// Why it asks whatever the grants and rules say, if it does. It may quote the call.
    pub(crate) always_asks: Option<String>,
    /// What else the owner's decision rests on, such as an alarm's state. An approval holds only
    /// while this is the same.
    pub(crate) circumstances: Option<String>,
    /// Set for an action on the house: exactly what is sent.
    pub(crate) house_plan: Option<house_tools::Plan>,
    /// Set for a critical call on the house: the tools that may make one without asking.
    pub(crate) critical: Option<Patterns>,
    /// Set for a shell line.
    pub(crate) coverage: Option<Coverage>,
    /// Set for a shell line: how it runs, if it does.
    pub(crate) line_plan: Option<LinePlan>,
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
    /// For a kind that makes the call wait before it acts.
    pub(crate) permission: Arc<dyn Permission>,
    /// For a kind that stores any of the arguments itself.
    pub(crate) masking: &'a Masking,
    pub(crate) context: Context<Caller>,
}

/// What let a request through. The owner may take it away while the request waits.
pub(crate) trait Permission: std::fmt::Debug + Send + Sync {
    /// Whether the request would still be let through. `arguments` are needed for a call that was
    /// allowed for what they are, as a shell line is.
    fn still_stands<'a>(&'a self, arguments: Option<&'a Object>) -> BoxFuture<'a, bool>;
}

/// What the agent is told of a request whose [`Permission`] has gone.
pub(crate) const WITHDRAWN: &str = "the call was stopped while it waited, because the owner has \
    changed its service or what this account may do";

/// The key of [`Run::round`] in a memo.
pub(crate) const ROUND: &str = "round";

/// A result, and how the audit trail should describe it.
#[derive(Debug)]
pub(crate) struct Finished {
    pub(crate) result: ToolResult,
    pub(crate) outcome: Outcome,
}

impl<'a> Call<'a> {
    /// The account's learned shell rules on this service that have not expired.
    pub(crate) fn rules(&self) -> impl Iterator<Item = &'a LearnedRule> {
        self.live_rules().filter(|rule| rule.tool_rule.is_none())
    }

    /// The same for its rules about tools.
    pub(crate) fn tool_rules(&self) -> impl Iterator<Item = &'a ToolRule> {
        self.live_rules().filter_map(|rule| rule.tool_rule.as_ref())
    }

    fn live_rules(&self) -> impl Iterator<Item = &'a LearnedRule> {
        let clock = self.clock;
        self.learned.iter().filter(|rule| clock.is_before(rule.expires_at))
    }
}

impl Assessment {
    /// What conditions and rules are tested on, for a call with these arguments.
    pub(crate) fn parts_of<'a>(&'a self, arguments: &'a Object) -> &'a [Object] {
        if self.parts.is_empty() { std::slice::from_ref(arguments) } else { &self.parts }
    }
}

impl From<ToolResult> for Finished {
    fn from(result: ToolResult) -> Self {
        Self { outcome: if result.is_error() { Outcome::Error } else { Outcome::Ok }, result }
    }
}

/// What `${env:NAME}` stands for: a stored secret comes before a variable of the hub's own.
pub(crate) fn secret_or_variable(name: &str, secrets: &BTreeMap<String, String>) -> Option<String> {
    secrets.get(name).cloned().or_else(|| std::env::var(name).ok())
}

/// "a, b, c, d, e and 2 more"
pub(crate) fn first_few(names: &[impl AsRef<str>]) -> String {
    let first: Vec<_> = names.iter().take(5).map(AsRef::as_ref).collect();
    match names.len() - first.len() {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}
