// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Approvals, and the rules that they can leave behind. An approval lets one call run once.

use std::time::Duration;

use authority::{Risk, ToolRule};
use house_model::ProcessSettings;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Outcome, Time};

/// How long an approval can still be listed after it has expired. The audit trail keeps the rest.
pub const APPROVAL_KEPT: Duration = Duration::from_hours(24);

record! {
    /// A question to the owner about one call.
    ///
    /// Its texts come from the agent: escape them for the place where they are shown.
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    pub struct Approval from ApprovalFields {
        /// Its name for `approve` and `reject`.
        pub id: String,
        /// Who asks.
        pub account: String,
        /// The tool's service.
        pub service: String,
        /// The tool's exposed name.
        pub tool: String,
        /// The whole arguments, masked.
        pub arguments: Value,
        /// Each place in the arguments that is masked because it holds a secret, and which secret.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub hidden: Vec<String>,
        /// Where it stands.
        pub status: ApprovalStatus,
        /// The rules that `--always` would store: a shell line's prefixes, or a rule for the tool in words.
        /// Empty if there are none to offer.
        pub suggest: Vec<String>,
        /// The wider rules that `--always --wide` would store.
        pub collapsed: Vec<String>,
        /// The rule that `--always` would store for a call that is no shell line. If `suggest` is empty,
        /// it is the one that `--wide` would.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[doc(hidden)]
        pub tool_rule: Option<ToolRule>,
        /// What the call amounts to.
        pub capability: String,
        /// How much harm it can do.
        pub risk: Risk,
        /// The call in plain words, where its service has any.
        pub summary: Option<String>,
        /// Why it asks.
        pub reasons: Vec<String>,
        /// When it was asked for.
        pub created_at: Time,
        /// When it lapses, decided or not.
        pub expires_at: Time,
        /// The rules that the owner's approval left, as they were then.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub learned: Vec<LearnedRule>,
        /// When the owner rejected it, for as long as that stands.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub rejected_at: Option<Time>,
        /// What the owner told the agent then.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub rejection_reason: Option<String>,
        /// While it is pending or approved: whether a call in any process is waiting for it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub agent_waits: Option<bool>,
        /// Why its call cannot run, where the status does not say it all.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub obstacle: Option<ApprovalObstacle>,
        /// How the call that used it went, as the audit trail has it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub outcome: Option<Outcome>,
    }
}

named_enum! {
    /// Where an approval stands.
    ApprovalStatus {
        /// It waits for the owner.
        Pending = "pending",
        /// The next such call will run.
        Approved = "approved",
        /// The owner said no.
        Rejected = "rejected",
        /// Its call has run.
        Used = "used",
        /// Its time ran out, or its service was changed.
        Expired = "expired",
        /// Nobody decided it: a rule or a grant came to cover the call, and it ran under that.
        Allowed = "allowed",
    }
}

named_enum! {
    /// Why an approval's call cannot run.
    ApprovalObstacle {
        /// It expired while it was pending.
        Unanswered = "unanswered",
        /// It was approved, and expired before a call used it.
        Unused = "unused",
        /// It expired because its service's settings changed.
        ServiceChanged = "service_changed",
        /// It expired because the server changed the tool.
        ToolChanged = "tool_changed",
        /// It is pending or approved, but its account does not hold the tool now.
        NotGranted = "not_granted",
        /// It was approved, and is rejected because the owner took that back.
        Withdrawn = "withdrawn",
    }
}

record! {
    /// A rule that one account has on one service, through `approve --always` or `rules add`.
    #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
    pub struct LearnedRule from LearnedRuleFields {
        /// Its name for `rules revoke`.
        pub id: String,
        /// Whose it is.
        pub account: String,
        /// Where it counts.
        pub service: String,
        /// The words that a command must start with, or else a rule about a tool's arguments, in words.
        pub rule: String,
        /// Set for a rule that is about a tool's arguments, and not about shell lines.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[doc(hidden)]
        pub tool_rule: Option<ToolRule>,
        /// Set for a shell rule that covers only lines whose paths stay in the service's root.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub stays_in_root: bool,
        /// When it was learned.
        pub created_at: Time,
        /// When it lapses, if ever.
        pub expires_at: Option<Time>,
    }
}

impl LearnedRule {
    /// The service's own name for the tool that it serves.
    #[doc(hidden)]
    pub fn tool(&self) -> &str {
        self.tool_rule.as_ref().map_or(ProcessSettings::RUN, ToolRule::tool)
    }
}

record! {
    /// What the owner's decision did.
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    pub struct Decided from DecidedFields {
        /// The approval, with its new status.
        pub approval: Approval,
        /// The rules that were learned.
        pub rules: Vec<LearnedRule>,
    }
}

/// A shell rule that the owner has added by hand.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AddedRule {
    /// The rule.
    pub rule: LearnedRule,
    /// Why it is dangerous, if it is.
    pub warning: Option<String>,
}
