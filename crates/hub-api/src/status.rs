// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! How the services are doing.

use serde::{Deserialize, Serialize};

use crate::Time;

record! {
    /// How one service is doing, as the process that answers sees it, and those that serve from its store.
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    pub struct ServiceStatus from ServiceStatusFields {
        /// Its slug.
        pub service: String,
        /// Its kind.
        pub kind: String,
        /// Whether it takes calls.
        pub status: Health,
        /// Why it is down, in one or more lines.
        pub reason: Option<String>,
        /// Whether it is down only because its first start has not ended yet.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub starting: bool,
        /// How many tools it has, or last had. Absent if that has never been known.
        pub tools: Option<usize>,
        /// The tools that cannot run, by the service's own names. `reason` or a note says why.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub broken_tools: Vec<String>,
        /// For a `native` service, the time of the newest record of a client's hook.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub last_hook: Option<Time>,
        /// What else needs the owner's attention.
        pub notes: Vec<String>,
    }
}

named_enum! {
    /// Whether a service takes calls.
    Health {
        /// It does.
        Up = "up",
        /// It cannot.
        Down = "down",
        /// The owner has put it aside.
        Archived = "archived",
    }
}

/// What a restart has reached.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Restarted {
    /// The service's slug.
    pub service: String,
    /// How many processes were serving from the store. With none, nothing was restarted.
    pub processes: usize,
}
