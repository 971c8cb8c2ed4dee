// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What tells one version of a server's tool, or of its instructions, from another.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use mcp_catalog::ToolSpec;
use mcp_client::internal::AsSent;
use serde_json::{Value, json};

/// Goes before each digest. Whoever changes what is hashed must go on computing the old version for
/// what is stored under it, or every tool would look changed.
const VERSION: &str = "1";

/// The parts of a tool that count, beside its name. Annotations do not: some servers send them
/// unevenly, and no decision rests on them.
const PARTS: [&str; 3] = ["description", "inputSchema", "outputSchema"];

/// Attached to each tool of an MCP server. It is taken before any repair or masking.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Fingerprint(pub(crate) Box<str>);

/// What a server tells the model about itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Instructions {
    pub(crate) text: Arc<str>,
    pub(crate) fingerprint: Fingerprint,
}

impl Fingerprint {
    pub(crate) fn of_tool(spec: &ToolSpec) -> Self {
        Self::of(&json!([spec.name(), definition(spec)]))
    }

    pub(crate) fn of_instructions(text: &str) -> Self {
        Self::of(&text.into())
    }

    /// Objects are sorted by key, so the order in which the server wrote them does not matter.
    fn of(value: &Value) -> Self {
        let digest = ring::digest::digest(&ring::digest::SHA256, value.to_string().as_bytes());
        Self(format!("{VERSION}:{}", BASE64_URL_SAFE_NO_PAD.encode(digest)).into())
    }
}

/// The parts of a tool that its fingerprint covers, as the server sent them.
pub(crate) fn definition(spec: &ToolSpec) -> Value {
    let mut whole = match spec.attachment() {
        Some(AsSent(sent)) => Value::from(sent.clone()),
        None => json!(spec),
    };
    PARTS.into_iter().filter_map(|key| Some((key, whole.get_mut(key)?.take()))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fingerprint_is_what_stores_already_hold() {
        let tool = json!({"name": "a", "description": "b", "inputSchema": {"type": "object"}});
        let spec: ToolSpec = serde_json::from_value(tool).unwrap();
        assert_eq!(
            &*Fingerprint::of_tool(&spec).0,
            "1:Lt3QlJKg1o19OfDAG5tfJ-Jz3cHdcikGjigh30slRxg"
        );
    }
}
