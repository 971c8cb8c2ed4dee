// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Bearer tokens.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Time;

record! {
    /// What is known of a token, which never includes the token itself.
    #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
    pub struct Token from TokenFields {
        /// Its name for `token revoke`.
        pub id: String,
        /// The account that it calls as, if it is an account's.
        pub account: Option<String>,
        /// The service that it connects as, if it is a tunnel's.
        pub service: Option<String>,
        /// Whether it is the owner's.
        pub owner: bool,
        /// Whether it is a monitor's, which may read `/metrics` and `status` and nothing else.
        #[serde(default)]
        pub monitor: bool,
        /// What the owner calls it.
        pub label: Option<String>,
        /// When it was last used, if ever. It may be up to a minute behind.
        pub last_used_at: Option<Time>,
        /// When it was issued.
        pub created_at: Time,
        /// When it stops working, if ever.
        pub expires_at: Option<Time>,
    }
}

record! {
    /// A new token. This is the only time that it can be read.
    #[derive(Clone, Serialize, Deserialize)]
    pub struct IssuedToken from IssuedTokenFields {
        /// Its name for `token revoke`.
        pub id: String,
        /// The bearer token.
        pub token: String,
        /// When it stops working, if ever.
        pub expires_at: Option<Time>,
    }
}

impl fmt::Debug for IssuedToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("IssuedToken").field("id", &self.id).finish_non_exhaustive()
    }
}
