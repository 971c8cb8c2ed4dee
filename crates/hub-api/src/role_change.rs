// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Changes that a tunnel has announced to its roles.

use authority::DeclaredRole;
use serde::{Deserialize, Serialize};

record! {
    /// A role that a tunnel announced otherwise than it is in force.
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    pub struct RoleChange from RoleChangeFields {
        /// Its name.
        pub role: String,
        /// What is in force. Absent if the role is new.
        pub before: Option<DeclaredRole>,
        /// What the tunnel announced. Absent if it dropped the role.
        pub after: Option<DeclaredRole>,
        /// Who holds it.
        pub accounts: Vec<String>,
        /// All this in words. Safe to print.
        pub summary: String,
    }
}
