// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The answers to questions about tools and calls.

use authority::{Mode, Risk, Verdict};
use serde::{Deserialize, Serialize};

record! {
    /// One row of the allowlist. Escape its texts before showing them: a service chose some.
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    pub struct ToolInfo from ToolInfoFields {
        /// Its exposed name.
        pub name: String,
        /// What it can do, as `scope.domain.action`.
        pub capability: String,
        /// The highest risk of any call.
        pub risk: Risk,
        /// Who holds it. Set when the rows are about one entity, with one for each account and tool.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub account: Option<String>,
        /// How the account holds it. Absent when no account was named.
        pub mode: Option<Mode>,
        /// When a call asks even under an allow grant, if some do and some do not.
        pub asks_when: Option<String>,
        /// Which of the account's calls run, ask or are refused, if that depends on a role's `when`
        /// or `limit`. Then `mode` is the best case.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub conditions: Option<String>,
        /// The account's learned rules for it, in words. A call that one covers does not ask.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub learned: Vec<String>,
        /// Its service.
        pub service: String,
        /// What the model is told.
        pub description: Option<String>,
        /// The entities that it acts on, or the rules that it runs under.
        pub targets: Vec<String>,
    }
}

record! {
    /// What would happen to a call, and why.
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    pub struct Explanation from ExplanationFields {
        /// Who would call.
        pub account: String,
        /// The name that would be called.
        pub tool: String,
        /// Whether it would run, ask or be refused.
        pub decision: Verdict,
        /// The grant, role, pattern or rule behind that, in order.
        pub reasons: Vec<String>,
        /// The tool's service. Absent, like the next two, if there is no such tool.
        pub service: Option<String>,
        /// What the call amounts to.
        pub capability: Option<String>,
        /// How much harm it can do.
        pub risk: Option<Risk>,
        /// The call in plain words, where its service has any.
        pub summary: Option<String>,
        /// The rules that `approve --always` would store.
        pub suggest: Vec<String>,
    }
}
