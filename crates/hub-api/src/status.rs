// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! How the services are doing.

use serde::{Deserialize, Serialize};

record! {
    /// How one service is doing, as the process that answers sees it.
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
