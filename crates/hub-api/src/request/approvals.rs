// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Approvals, learned rules and proposals: what waits for the owner, and what was decided.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Done;
use crate::{AddedRule, Approval, Decided, LearnedRule, Proposal};

/// Lists the calls that wait for the owner.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "List")]
pub struct ListApprovals {
    /// Also those that are decided, used or expired.
    #[serde(default)]
    pub all: bool,
}
request!(ListApprovals, "approval_list", Vec<Approval>);

/// Reads approvals by their ids. One that does not exist is left out.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetApprovals {
    /// The approvals.
    #[schemars(length(max = 1000))]
    pub ids: Vec<String>,
}
request!(GetApprovals, "approval_get", Vec<Approval>);

/// Lets one waiting or rejected call run, once.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Approve {
    /// The approval.
    pub id: String,
    /// Also store the suggested rules.
    #[serde(default)]
    pub always: bool,
    /// Store the collapsed rules instead.
    #[serde(default)]
    pub wide: bool,
    /// How long the rules last.
    pub for_seconds: Option<u64>,
    /// Arguments that may have any value under the rule.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub free: Vec<String>,
}
request!(Approve, "approve", Decided);

/// Refuses one waiting call.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "ById")]
pub struct Reject {
    /// The approval.
    pub id: String,
    /// Why, for the agent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}
request!(Reject, "reject", Decided);

/// Takes back an approval that no call has used. The call then counts as rejected.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Withdraw {
    /// The approval.
    pub id: String,
}
request!(Withdraw, "withdraw", Decided);

/// Lists the rules that were learned.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Nothing")]
pub struct ListRules {}
request!(ListRules, "rule_list", Vec<LearnedRule>);

/// Adds a shell rule, as if it had been learned.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AddRule {
    /// Whose it is.
    pub account: String,
    /// A `process` service with a `shell`.
    pub service: String,
    /// The words that a command must start with.
    pub rule: String,
    /// How long it lasts.
    pub for_seconds: Option<u64>,
}
request!(AddRule, "rule_add", AddedRule);

/// Removes a learned rule.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "ById")]
pub struct RevokeRule {
    /// The rule.
    pub id: String,
}
request!(RevokeRule, "rule_revoke", Done);

/// Lists the tools that agents have asked for.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "ListTools")]
pub struct ListProposals {
    /// Only this account's.
    pub account: Option<String>,
    /// Only what is under this id or pattern, such as `house.lock`.
    pub capability: Option<String>,
}
request!(ListProposals, "proposal_list", Vec<Proposal>);

/// Drops one account's proposal, or every account's of that name.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Dismiss")]
pub struct DismissProposal {
    /// The service.
    pub service: String,
    /// The proposed name.
    pub name: String,
    /// Only this account's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub account: Option<String>,
}
request!(DismissProposal, "proposal_dismiss", Done);
