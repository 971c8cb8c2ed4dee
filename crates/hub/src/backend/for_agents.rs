// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Masks stored secrets in what a service sends to an agent.

use authority::Secrets;
use mcp_catalog::ToolResult;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// A tool's result, with every field masked.
pub(crate) fn masked_result(result: ToolResult, secrets: &Secrets) -> ToolResult {
    if secrets.is_empty() {
        return result;
    }
    let mut whole = Value::from(result);
    secrets.mask_json(&mut whole);
    let Value::Object(fields) = whole else { return ToolResult::default() };
    let unreadable =
        |_| ToolResult::error("the call ran, but its result cannot be shown without a secret");
    ToolResult::try_from(fields).unwrap_or_else(unreadable)
}

/// Anything else of MCP's, such as a tool or a question. `None` if it is not valid once masked.
pub(crate) fn masked<T: Serialize + DeserializeOwned>(item: T, secrets: &Secrets) -> Option<T> {
    if secrets.is_empty() {
        return Some(item);
    }
    let original = json!(item);
    let mut copy = original.clone();
    secrets.mask_json(&mut copy);
    if copy == original { Some(item) } else { serde_json::from_value(copy).ok() }
}
