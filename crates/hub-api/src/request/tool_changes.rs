// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Reading and accepting what a server has changed in its tools.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Done;
use crate::ToolChange;

/// Lists the tools and instructions of a service that are not as they were trusted.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListToolChanges {
    /// The service.
    pub service: String,
}
request!(ListToolChanges, "tool_change_list", Vec<ToolChange>);

/// Trusts changed tools or instructions as they are now.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AcceptToolChanges {
    /// The service.
    pub service: String,
    /// From `tool_change_list`. Nothing is accepted if one of them has changed again.
    pub fingerprints: Vec<String>,
}
request!(AcceptToolChanges, "tool_change_accept", Done);
