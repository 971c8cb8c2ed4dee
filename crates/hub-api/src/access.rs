// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What a plan would change about who may do what.

use authority::{Mode, Risk};
use serde::{Deserialize, Serialize};

record! {
    /// One line of the change in access.
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    pub struct AccessChange from AccessChangeFields {
        /// Whose access it is.
        pub account: String,
        /// On which service.
        pub service: String,
        /// Which way it goes.
        pub change: Shift,
        /// The service's own name for the tool. Absent, like the next three, if its tools are unknown.
        pub tool: Option<String>,
        /// What the tool can do.
        pub capability: Option<String>,
        /// How much harm it can do.
        pub risk: Option<Risk>,
        /// How it is held afterwards, or was held if it is lost.
        pub mode: Option<Mode>,
        /// The entities or rules concerned, if the tool has any.
        pub targets: Vec<String>,
        /// The conditions and limits that it is held under, or was if it is lost, in words.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub conditions: Option<String>,
        /// Those of the entities on which it is critical.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        #[doc(hidden)]
        pub critical_targets: Vec<String>,
        /// Those that are covers, and would be critical but for their class.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        #[doc(hidden)]
        pub harmless_covers: Vec<String>,
        /// What the summary has in brackets, such as "no longer asks".
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[doc(hidden)]
        pub note: Option<String>,
        /// All this in words: "claude gains homelab.docker.restart (asks)". Safe to print.
        pub summary: String,
    }
}

named_enum! {
    /// Which way access changes.
    Shift {
        /// The account can do something new, or no longer has to ask.
        Gains = "gains",
        /// It can no longer do something.
        Loses = "loses",
        /// It now has to ask for something that it was allowed.
        MustAsk = "must_ask",
        /// Its access may change, but the service's tools are not known.
        Unknown = "unknown",
    }
}

/// Something in a role that does not fit the tools that its service is known to have.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RoleWarning {
    /// The keys that lead to it in the file.
    pub path: Vec<String>,
    /// What is wrong. Safe to print, as is `help`.
    pub message: String,
    /// What to do about it.
    pub help: Option<String>,
}

/// Something about a service's sandbox that only the hub's machine can tell.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SandboxProblem {
    /// Whether the plan must not be applied. Otherwise it is a warning.
    pub is_error: bool,
    /// The keys that lead to it in the file.
    pub path: Vec<String>,
    /// What is wrong. Safe to print, as is `help`.
    pub message: String,
    /// What to do about it.
    pub help: Option<String>,
}
