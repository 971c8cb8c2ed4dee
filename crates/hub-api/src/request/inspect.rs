// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Questions about tools and calls. None of them runs a tool.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Explanation, ToolInfo};

/// Lists an account's tools, or all, by capability.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListTools {
    /// Only what this account holds.
    pub account: Option<String>,
    /// Only what is under this id or pattern, such as `house.lock`. Or an entity's id, for who can reach it.
    pub capability: Option<String>,
}
request!(ListTools, "tool_list", Vec<ToolInfo>);

/// Says what would happen to a call, and why.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Explain {
    /// Who would call.
    pub account: String,
    /// The name that would be called.
    pub tool: String,
    /// Without them, a tool that needs some is explained by its grants alone.
    pub arguments: Option<Map<String, Value>>,
}
request!(Explain, "explain", Explanation);
