// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Approvals, and the rules that they can leave behind. An approval lets one call run once.

use authority::Risk;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Time;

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
        /// The prefix rules that `--always` would store. Empty if there are none to offer.
        pub suggest: Vec<String>,
        /// The wider rules that `--always --wide` would store.
        pub collapsed: Vec<String>,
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

record! {
    /// A prefix rule that one account has on one service through `approve --always`.
    #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
    pub struct LearnedRule from LearnedRuleFields {
        /// Its name for `rules revoke`.
        pub id: String,
        /// Whose it is.
        pub account: String,
        /// Where it counts.
        pub service: String,
        /// The words that a command must start with.
        pub rule: String,
        /// When it was learned.
        pub created_at: Time,
        /// When it lapses, if ever.
        pub expires_at: Option<Time>,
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
