// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The records of the audit trail, and how to ask for them.

use std::borrow::Cow;

use house_tools::native::NativeTool;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Time;

/// The service that the owner's changes are recorded under. The admin tools are served under it too.
pub const OWNER_SERVICE: &str = "housekey";

/// The tool that a change in a server's tools is recorded under.
pub const TOOLS_CHANGED: &str = "tools_changed";

/// The tool that the deletion of old records is recorded under.
pub const PRUNING: &str = "audit_prune";

/// The tool that a tunnel's registration is recorded under.
const TUNNEL_REGISTRATION: &str = "hub/register";

/// The `tool` of the record that an account has gained or lost an entity of a house by a move.
pub const ACCESS_CHANGED: &str = "access_changed";

record! {
    /// One call, refusal, approval decision or admin change.
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    pub struct Record from RecordFields {
        /// Rises with each record written.
        pub id: i64,
        /// When the call arrived.
        pub time: Time,
        /// Who called. Absent for the owner's changes, and for a tunnel's registration.
        pub account: Option<String>,
        /// The service, which is `housekey` for the owner's changes. Absent for an unknown tool.
        pub service: Option<String>,
        /// The tool's exposed name.
        pub tool: String,
        /// What the call amounted to. The commands of one line are joined by spaces.
        pub capability: Option<String>,
        /// How it ended.
        pub outcome: Outcome,
        /// How long it took, the wait for an approval included.
        pub duration_ms: Option<u32>,
        /// The masked arguments, or null if bodies are not logged.
        pub arguments: Value,
        /// The masked result, or null if bodies are not logged.
        pub result: Value,
        /// The approval that was asked for, decided or used.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub approval: Option<String>,
        /// Why the hub refused or asked. For an action on a house it starts with the call in words.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub detail: Option<String>,
        /// Each place in the arguments that is masked because it holds a secret, and which secret.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub hidden: Vec<String>,
        /// The id of the token that it came with; for a decision, the owner's. Absent if it needed
        /// none, as on stdio.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub token: Option<String>,
        /// That token's label, also once the token has been revoked.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub token_label: Option<String>,
        /// For the owner's decision: what was asked, as the record of the call has it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[doc(hidden)]
        pub asked: Option<Asked>,
    }
}

/// The call that the owner decided on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Asked {
    /// When it first arrived.
    pub time: Time,
    /// See [`Record::arguments`].
    pub arguments: Value,
    /// See [`Record::detail`].
    pub detail: Option<String>,
    /// See [`Record::hidden`].
    pub hidden: Vec<String>,
}

impl Record {
    /// Its arguments, or for a decision those of the call that asked.
    #[doc(hidden)]
    pub fn call_arguments(&self) -> &Value {
        self.asked.as_ref().map_or(&self.arguments, |asked| &asked.arguments)
    }

    /// For a decision: how long after the question it came.
    #[doc(hidden)]
    pub fn waited_ms(&self) -> Option<u64> {
        Some(self.time.unix_millis().abs_diff(self.asked.as_ref()?.time.unix_millis()))
    }

    /// What is masked in [`Self::call_arguments`].
    #[doc(hidden)]
    pub fn call_hidden(&self) -> &[String] {
        self.asked.as_ref().map_or(&self.hidden, |asked| &asked.hidden)
    }

    /// The arguments for a short line: for a client's own tool, only its line, path, address or name.
    #[doc(hidden)]
    pub fn main_arguments(&self) -> Cow<'_, Value> {
        let is_native = self.capability.as_deref().is_some_and(|id| id.starts_with("native."));
        let mut names = NativeTool::ALL.into_iter().map(NativeTool::argument);
        match names.find_map(|name| Some((name, self.call_arguments().get(name)?))) {
            Some((name, value)) if is_native => Cow::Owned(serde_json::json!({name: value})),
            _ => Cow::Borrowed(self.call_arguments()),
        }
    }

    /// Who acted, for a person to read: the account, `(owner)`, `(tunnel)` or `(hub)`.
    pub fn actor(&self) -> &str {
        Self::actor_of(self.account.as_deref(), &self.tool)
    }

    /// [`Self::actor`] of a record with this account and tool.
    #[doc(hidden)]
    pub fn actor_of<'a>(account: Option<&'a str>, tool: &str) -> &'a str {
        match (account, tool) {
            (Some(account), _) => account,
            (None, TUNNEL_REGISTRATION) => "(tunnel)",
            (None, PRUNING | crate::FAULT_FOUND | TOOLS_CHANGED | ACCESS_CHANGED) => "(hub)",
            (None, _) => "(owner)",
        }
    }
}

named_enum! {
    /// How a call ended.
    Outcome {
        /// It ran and succeeded.
        Ok = "ok",
        /// It ran and failed.
        Error = "error",
        /// It is running, or the process died while it ran. Once it has ended, its final record is
        /// shown instead.
        Started = "started",
        /// Its time ran out. It may have acted.
        Timeout = "timeout",
        /// The connection to the service was lost. It may have acted.
        Unknown = "unknown",
        /// The client gave up. If it had started, it may have acted.
        Cancelled = "cancelled",
        /// The service put a question to the client, which may call again with the answer.
        InputRequired = "input_required",
        /// The account holds no such tool.
        Denied = "denied",
        /// The arguments were refused.
        Invalid = "invalid",
        /// The service was archived or down, or a limit was reached.
        Unavailable = "unavailable",
        /// It needs an approval that has not been given yet.
        Pending = "pending",
        /// The owner approved it.
        Approved = "approved",
        /// The owner rejected it.
        Rejected = "rejected",
        /// A client was told that it may run its own tool, and has not said how that ended.
        Allowed = "allowed",
    }
}

impl Outcome {
    /// Whether a call that ended so was refused.
    #[doc(hidden)]
    pub fn is_refusal(self) -> bool {
        matches!(self, Self::Denied | Self::Invalid | Self::Unavailable | Self::Rejected)
    }
}

named_enum! {
    /// A group of records that a summary counts.
    RecordKind {
        /// What accounts have sent, however it ended.
        Calls = "calls",
        /// The calls that were denied, invalid, unavailable or rejected.
        Refusals = "refusals",
        /// One record for each question to the owner: the last decision, or else the call that asked.
        Questions = "questions",
        /// The questions that the owner has decided.
        Answered = "answered",
        /// The other questions.
        Unanswered = "unanswered",
    }
}

/// Which records to read. By default, the last 100.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct AuditQuery {
    /// Only this account's.
    pub account: Option<String>,
    /// Only this service's.
    pub service: Option<String>,
    /// Only those of the tools that this name or pattern matches, with or without the service's prefix.
    pub tool: Option<String>,
    /// Only those whose `tool` is exactly this.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[doc(hidden)]
    pub exact_tool: Option<String>,
    /// Only those that hold each of these words, in any case. Results are not searched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub search: Option<String>,
    /// Only those of this kind.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[doc(hidden)]
    pub kind: Option<RecordKind>,
    /// Only those about one of these approvals.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub approvals: Vec<String>,
    /// Only those that ended so.
    pub outcome: Option<Outcome>,
    /// Only those from this time on.
    #[schemars(with = "Option<String>")]
    pub since: Option<Time>,
    /// Only those before this time.
    #[schemars(with = "Option<String>")]
    pub until: Option<Time>,
    /// The first ones after this id, instead of the last ones. 0 reads from the start.
    pub after: Option<i64>,
    /// Only those before this id.
    pub before: Option<i64>,
    /// How many at most, up to 1,000. Page with `after` or `before` for more.
    pub limit: Option<u32>,
}
