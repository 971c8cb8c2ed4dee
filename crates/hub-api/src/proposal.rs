// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Tools that agents have asked for.

use serde::{Deserialize, Serialize};

use crate::Time;

record! {
    /// A tool that an agent has asked for.
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    pub struct Proposal from ProposalFields {
        /// The name that the tool would have, in `[a-z0-9_-]`.
        pub name: String,
        /// `scope.unknown.name`.
        pub capability: String,
        /// The service that would offer it.
        pub service: String,
        /// Who asked.
        pub account: String,
        /// Why, in the agent's words. Escape it before showing it.
        pub reason: String,
        /// When it was first asked for.
        pub created_at: Time,
    }
}
