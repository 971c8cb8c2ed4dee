// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Prompts, resources and completion.

use std::collections::BTreeMap;

use mcp_catalog::{
    Completion, CompletionTarget, Content, Prompt, PromptArgument, PromptMessage, Resource,
    ResourceContents, ResourceTemplate,
};
use mcp_registry::{Completions, Prompts, RegisterError, Resources};
use serde_json::json;

use crate::PNG;
use crate::questions::one_field;

pub fn prompts() -> Result<Prompts, RegisterError> {
    let prompts = Prompts::new();
    prompts
        .add(prompt("test_simple_prompt", "One message", &[]), |_, _| async { Ok("Say hello.") })?;

    let both = prompt("test_prompt_with_arguments", "Repeats its arguments", &["arg1", "arg2"]);
    prompts.add(both, |args, _| async move {
        Ok(format!("arg1='{}', arg2='{}'", value(&args, "arg1"), value(&args, "arg2")))
    })?;

    let embedding =
        prompt("test_prompt_with_embedded_resource", "Embeds a resource", &["resourceUri"]);
    prompts.add(embedding, |args, _| async move {
        let note = ResourceContents::text(value(&args, "resourceUri"), "A note.");
        Ok(about(Content::resource(note.with_mime_type("text/plain"))))
    })?;

    let picture = prompt("test_prompt_with_image", "Shows an image", &[]);
    prompts.add(picture, |_, _| async { Ok(about(Content::image(PNG, "image/png"))) })?;

    let asking = prompt("test_input_required_result_prompt", "Asks for its context", &[]);
    prompts.add(asking, |_, context| async move {
        let answer =
            context.ask("user_context", one_field("What is it for?", "context", "string")).await?;
        Ok(format!("The context is {}.", json!(answer.value("context"))))
    })?;
    Ok(prompts)
}

pub fn resources() -> Result<Resources, RegisterError> {
    let resources = Resources::new();
    let resource = |name: &str, description: &str, mime_type: &str| {
        Resource::new(format!("test://{name}"), name)
            .with_description(description)
            .with_mime_type(mime_type)
    };
    resources
        .add(resource("static-text", "Some text", "text/plain"), |_| async { Ok("Some text.") })?;
    resources
        .add(resource("static-binary", "A pixel", "image/png"), |_| async { Ok(PNG.to_vec()) })?;
    resources
        .add(resource("watched-resource", "Text to subscribe to", "text/plain"), |_| async {
            Ok("Watched.")
        })?;

    let template = ResourceTemplate::new("test://template/{id}/data", "data");
    let template =
        template.with_description("The data for an id").with_mime_type("application/json");
    resources.add_template(template, |values, _| async move { Ok(json!(values).to_string()) })?;
    Ok(resources)
}

pub fn completions() -> Result<Completions, RegisterError> {
    let completions = Completions::new();
    completions.add(
        CompletionTarget::Prompt("test_prompt_with_arguments"),
        "arg1",
        |request, _| async move {
            let words = ["paris", "park", "test"].into_iter();
            Ok(Completion::new(words.filter(|word| word.starts_with(request.typed()))))
        },
    )?;
    Ok(completions)
}

fn prompt(name: &str, description: &str, arguments: &[&str]) -> Prompt {
    let arguments =
        arguments.iter().map(|name| PromptArgument::required(*name).with_description("Any text"));
    arguments.fold(Prompt::new(name).with_description(description), Prompt::with_argument)
}

fn value<'a>(arguments: &'a BTreeMap<String, String>, name: &str) -> &'a str {
    arguments.get(name).map_or("", String::as_str)
}

fn about(content: Content) -> Vec<PromptMessage> {
    vec![PromptMessage::user(content), PromptMessage::user(Content::text("Describe the above."))]
}
