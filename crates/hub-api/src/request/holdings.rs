// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The question of who may do what.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::AccessOverview;

/// Lists all that an account holds, or each account. It waits for no service.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListAccess {
    /// Only this account.
    pub account: Option<String>,
}
request!(ListAccess, "access_list", AccessOverview);
