// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Reading and accepting the changed roles of a tunnel.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::RoleChange;

/// Lists a tunnel's changed roles that wait for the owner.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "List")]
pub struct ListRoleChanges {
    /// The service.
    pub service: String,
}
request!(ListRoleChanges, "role_change_list", Vec<RoleChange>);

/// Puts a tunnel's changed roles in force.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Accept")]
pub struct AcceptRoleChanges {
    /// The service.
    pub service: String,
    /// What `role_change_list` returned. Nothing is accepted if other changes wait by now.
    #[schemars(with = "Option<Vec<Value>>")]
    pub changes: Option<Vec<RoleChange>>,
}
request!(AcceptRoleChanges, "role_change_accept", Vec<RoleChange>);
