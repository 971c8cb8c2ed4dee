// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What a server has changed in its tools or instructions since they were trusted.

use serde::{Deserialize, Serialize};
use serde_json::Value;

record! {
    /// One tool that a server has added or changed, or its changed instructions.
    ///
    /// Its texts come from the server: escape them for the place where they are shown.
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    pub struct ToolChange from ToolChangeFields {
        /// The service's own name for the tool. Absent for its instructions.
        pub tool: Option<String>,
        /// Names this very version, for `tool_change_accept`.
        pub fingerprint: String,
        /// What was trusted: a tool's description and schemas, or the instructions. Absent if it is new.
        pub before: Option<Value>,
        /// The same as it is now.
        pub after: Value,
        /// Whether `pin` keeps it from agents until it is accepted.
        pub is_held_back: bool,
        /// The accounts whose grants cover it.
        pub accounts: Vec<String>,
        /// All this in words. Safe to print.
        pub summary: String,
    }
}
