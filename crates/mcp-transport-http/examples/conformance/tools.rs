// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Tools that ask the client nothing.

use std::future::ready;
use std::time::Duration;

use mcp_catalog::{Content, LogLevel, LogMessage, Progress, Prompt, ResourceContents, ToolResult};
use mcp_registry::{Call, Command, Prompts, RegisterError, Registry};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::{PNG, WAV, read_only};

const PAUSE: Duration = Duration::from_millis(50);

pub fn add_content(registry: &Registry) -> Result<(), RegisterError> {
    let (text, image) = (Content::text("Some text."), Content::image(PNG, "image/png"));
    let note = ResourceContents::text("test://embedded-resource", "A note.");
    let note = Content::resource(note.with_mime_type("text/plain"));
    let tools = [
        ("test_simple_text", "Returns text", ToolResult::new([text.clone()])),
        ("test_image_content", "Returns an image", ToolResult::new([image.clone()])),
        (
            "test_audio_content",
            "Returns a sound",
            ToolResult::new([Content::audio(WAV, "audio/wav")]),
        ),
        ("test_embedded_resource", "Returns a resource", ToolResult::new([note.clone()])),
        (
            "test_multiple_content_types",
            "Returns three kinds of content",
            ToolResult::new([text, image, note]),
        ),
        ("test_error_handling", "Always fails", ToolResult::error("This tool always fails.")),
    ];
    for (name, description, result) in tools {
        registry.add(read_only(name, description), move || ready(result.clone()))?;
    }
    Ok(())
}

pub fn add_reports(registry: &Registry) -> Result<(), RegisterError> {
    registry.add(read_only("test_tool_with_progress", "Reports progress"), report_progress)?;
    for name in ["test_tool_with_logging", "test_logging_tool", "test_reconnection"] {
        registry.add(read_only(name, "Logs three messages"), log)?;
    }
    Ok(())
}

async fn report_progress(call: Call) -> &'static str {
    for done in [0, 50, 100] {
        call.progress(Progress::new(done).with_total(100));
        sleep(PAUSE).await;
    }
    "Done."
}

async fn log(call: Call) -> &'static str {
    for step in ["Started", "Working", "Finished"] {
        call.log(LogMessage::new(LogLevel::Info, step));
        sleep(PAUSE).await;
    }
    "Done."
}

pub fn add_schemas(registry: &Registry) -> Result<(), RegisterError> {
    let text = json!({"type": "string"});
    let contact = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "$defs": {
            "address": {"$anchor": "addressDef", "type": "object", "properties": {"street": text, "city": text}},
        },
        "properties": {
            "name": text,
            "address": {"$ref": "#/$defs/address"},
            "contactMethod": {"type": "string", "enum": ["phone", "email"]},
            "phone": text,
            "email": text,
        },
        "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
        "if": {"properties": {"contactMethod": {"const": "phone"}}, "required": ["contactMethod"]},
        "then": {"required": ["phone"]},
        "else": {"required": ["email"]},
        "additionalProperties": false,
    });
    let region = json!({"type": "string", "x-mcp-header": "Region"});
    let routed = json!({"type": "object", "properties": {"region": region}});
    for (name, schema) in [("json_schema_2020_12_tool", contact), ("test_custom_header", routed)] {
        let command = read_only(name, "Returns its arguments").input_schema(schema);
        registry.add_raw(command, |arguments, _| ready(Value::Object(arguments)))?;
    }
    Ok(())
}

pub fn add_changes(registry: &Registry, prompts: &Prompts) -> Result<(), RegisterError> {
    const NAME: &str = "test_comes_and_goes";
    const ABOUT: &str = "Is there after every other change";

    let tools = registry.clone();
    let toggle_tool = move || {
        let add = || tools.add(read_only(NAME, ABOUT), || async { "Here." }).map(|_| "Added.");
        ready(if tools.remove(NAME) { Ok("Removed.") } else { add() })
    };
    registry.add(
        Command::new("test_trigger_tool_change").description("Adds or removes a tool"),
        toggle_tool,
    )?;

    let prompts = prompts.clone();
    let toggle_prompt = move || {
        let prompt = Prompt::new(NAME).with_description(ABOUT);
        let add = || prompts.add(prompt, |_, _| async { Ok("Here.") }).map(|()| "Added.");
        ready(if prompts.remove(NAME) { Ok("Removed.") } else { add() })
    };
    registry.add(
        Command::new("test_trigger_prompt_change").description("Adds or removes a prompt"),
        toggle_prompt,
    )?;
    Ok(())
}
