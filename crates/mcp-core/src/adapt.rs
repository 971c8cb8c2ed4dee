// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Takes out of a message what the peer's revision does not define. Unknown fields stay.

use mcp_catalog::{Content, Object, ToolResult};
use serde_json::{Value, json};

use crate::Revision::{self, V2025_03_26, V2025_06_18, V2025_11_25};
use crate::reply::{Body, Bulk};

/// A tool, prompt, prompt argument, resource or template: they gained the same fields together.
pub(crate) fn entry(fields: &mut Object, revision: Revision) {
    remove_before(V2025_11_25, revision, fields, &["icons"]);
    remove_before(V2025_06_18, revision, fields, &["title", "_meta"]);
    if let Some(Value::Object(annotations)) = fields.get_mut("annotations") {
        remove_before(V2025_06_18, revision, annotations, &["lastModified"]);
    }
    objects(fields, "arguments").for_each(|argument| entry(argument, revision));
}

pub(crate) fn tool(fields: &mut Object, revision: Revision) {
    entry(fields, revision);
    remove_before(V2025_06_18, revision, fields, &["outputSchema"]);
    remove_before(V2025_03_26, revision, fields, &["annotations"]);
    if revision != V2025_11_25 {
        fields.remove("execution");
    }
    if revision.is_stateless() {
        return;
    }
    if fields.get("outputSchema").is_some_and(|root| root.get("type") != Some(&json!("object"))) {
        fields.remove("outputSchema");
    }
    for key in ["inputSchema", "outputSchema"] {
        let properties = fields.get_mut(key).and_then(|root| root.get_mut("properties"));
        for (_, property) in properties.and_then(Value::as_object_mut).into_iter().flatten() {
            if let Value::Bool(allows_all) = *property {
                *property = if allows_all { json!({}) } else { json!({"not": {}}) };
            }
        }
    }
}

pub(crate) fn tool_result(result: ToolResult, revision: Revision) -> Body {
    let (mut blocks, mut fields) = result.into_parts();
    let is_undefined = |structured: &Value| {
        revision < V2025_06_18 || !(structured.is_object() || revision.is_stateless())
    };
    if fields.get("structuredContent").is_some_and(is_undefined)
        && let Some(structured) = fields.remove("structuredContent")
        && blocks.is_empty()
    {
        blocks.push(Content::text(structured.to_string()));
    }
    if revision < V2025_11_25 {
        for block in blocks.iter_mut().filter(|block| block.as_bare_text().is_none()) {
            let mut block_fields = std::mem::replace(block, Content::text("")).into_fields();
            content(&mut block_fields, revision);
            *block = block_fields.try_into().unwrap_or_else(|_| Content::text(""));
        }
    }
    Body { bulk: Bulk::Content(blocks), fields }
}

pub(crate) fn prompt_result(fields: &mut Object, revision: Revision) {
    for message in objects(fields, "messages") {
        if let Some(Value::Object(block)) = message.get_mut("content") {
            content(block, revision);
        }
    }
}

pub(crate) fn resource_result(fields: &mut Object, revision: Revision) {
    for contents in objects(fields, "contents") {
        remove_before(V2025_06_18, revision, contents, &["_meta"]);
    }
}

pub(crate) fn server_info(fields: &mut Object, revision: Revision) {
    remove_before(V2025_11_25, revision, fields, &["description", "icons", "websiteUrl"]);
    remove_before(V2025_06_18, revision, fields, &["title"]);
}

/// A client that declares more than its revision has is still not asked for it.
pub(crate) fn client_capabilities(fields: &mut Object, revision: Revision) {
    remove_before(V2025_06_18, revision, fields, &["elicitation"]);
    for (capability, feature) in [("elicitation", "url"), ("sampling", "tools")] {
        if let Some(Value::Object(features)) = fields.get_mut(capability) {
            remove_before(V2025_11_25, revision, features, &[feature]);
        }
    }
}

/// The parameters of a question. `serial` is unique in the session.
pub(crate) fn question(params: &mut Object, revision: Revision, serial: u64) {
    remove_before(V2025_11_25, revision, params, &["mode"]);
    if revision != V2025_11_25 {
        params.remove("elicitationId");
    } else if params.get("mode").is_some_and(|mode| mode == "url") {
        params.entry("elicitationId").or_insert_with(|| serial.to_string().into());
    }
    prompt_result(params, revision);
}

/// A block of a later kind becomes text, so that the model at least learns that it was there.
fn content(block: &mut Object, revision: Revision) {
    let text = |key| block.get(key).and_then(Value::as_str).unwrap_or_default();
    let stand_in = match text("type") {
        "audio" if revision < V2025_03_26 => {
            format!("[{} audio, which MCP {revision} cannot carry]", text("mimeType"))
        }
        "resource_link" if revision < V2025_06_18 => format!("{}: {}", text("name"), text("uri")),
        _ => {
            if let Some(Value::Object(resource)) = block.get_mut("resource") {
                remove_before(V2025_06_18, revision, resource, &["_meta"]);
            }
            return entry(block, revision);
        }
    };
    *block = Content::text(stand_in).into_fields();
}

fn remove_before(introduced: Revision, revision: Revision, fields: &mut Object, keys: &[&str]) {
    if revision < introduced {
        fields.retain(|key, _| !keys.contains(&key.as_str()));
    }
}

fn objects<'a>(fields: &'a mut Object, key: &str) -> impl Iterator<Item = &'a mut Object> {
    let list = fields.get_mut(key).and_then(Value::as_array_mut);
    list.into_iter().flatten().filter_map(Value::as_object_mut)
}
