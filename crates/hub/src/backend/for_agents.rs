// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Masks stored secrets in what a service sends to an agent.

use std::borrow::Cow;

use authority::Secrets;
use mcp_catalog::{Content, Object, ToolResult};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// A tool's result, with every field masked. One that holds no secret is only read.
pub(crate) fn masked_result(result: ToolResult, secrets: &Secrets) -> ToolResult {
    if !in_result(&result, secrets) {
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
    let mut copy = json!(item);
    if !in_value(&copy, secrets) {
        return Some(item);
    }
    secrets.mask_json(&mut copy);
    serde_json::from_value(copy).ok()
}

fn in_result(result: &ToolResult, secrets: &Secrets) -> bool {
    let in_block = |block: &Content| match block.as_fields() {
        Some(fields) => in_object(fields, secrets),
        None => block.as_text().is_some_and(|text| in_text(text, secrets)),
    };
    result.content().iter().any(in_block) || in_object(result.other_fields(), secrets)
}

fn in_object(fields: &Object, secrets: &Secrets) -> bool {
    fields.iter().any(|(key, field)| in_text(key, secrets) || in_value(field, secrets))
}

fn in_value(value: &Value, secrets: &Secrets) -> bool {
    match value {
        Value::String(text) => in_text(text, secrets),
        Value::Number(number) => in_text(number.as_str(), secrets),
        Value::Array(items) => items.iter().any(|item| in_value(item, secrets)),
        Value::Object(fields) => in_object(fields, secrets),
        Value::Null | Value::Bool(_) => false,
    }
}

fn in_text(text: &str, secrets: &Secrets) -> bool {
    matches!(secrets.mask_text(text), Cow::Owned(_))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECRET: &str = "123456789012";

    #[test]
    fn a_result_without_a_secret_is_not_rebuilt() {
        // Rebuilding would make bare text of this block.
        let block = Content::text("a").with_field("text", "b");
        let result = masked_result(ToolResult::new([block]), &Secrets::new([SECRET]));
        assert!(result.content().first().and_then(Content::as_fields).is_some());
    }

    #[test]
    fn a_secret_is_found_in_every_part_of_a_result() {
        let with_field = |value| ToolResult::text("a").with_field("structuredContent", value);
        for result in [
            ToolResult::text("a").with_content(Content::text(SECRET)),
            ToolResult::new([Content::text("a").with_field("_meta", json!({"a": SECRET}))]),
            ToolResult::text("a").with_field(SECRET, true),
            with_field(json!({"a": [null, {"b": SECRET}]})),
            with_field(json!({"a": {SECRET: 1}})),
            with_field(json!({"a": 123_456_789_012_u64})),
        ] {
            let shown = json!(masked_result(result, &Secrets::new([SECRET]))).to_string();
            assert!(shown.contains(authority::MASKED) && !shown.contains(SECRET), "{shown}");
        }
    }
}
