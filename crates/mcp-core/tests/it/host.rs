// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A host with one of everything.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mcp_catalog::{
    CacheHint, Cancellation, Changes, Completer, Completion, CompletionRequest, Content, Context,
    Dispatch, Error, Hint, LogLevel, LogMessage, Progress, Prompt, PromptArgument, PromptCatalog,
    PromptMessage, PromptResult, Question, Refusal, Resource, ResourceCatalog, ResourceContents,
    ResourceResult, Schema, ToolCall, ToolCatalog, ToolList, ToolResult, ToolSpec,
};
use mcp_core::{Caller, Server, ServerBuilder};
use serde_json::{Value, json};

#[derive(Default)]
pub struct Host {
    pub changes: Changes,
    pub lookups: AtomicUsize,
    pub release: Cancellation,
    events: Mutex<Vec<String>>,
}

/// Notes when a handler's future is gone.
struct Ended<'a>(&'a Host);

impl Drop for Ended<'_> {
    fn drop(&mut self) {
        self.0.note("ended");
    }
}

impl Host {
    pub fn builder<C: Caller>(self: &Arc<Self>) -> ServerBuilder<C> {
        Server::builder("host", "1.0", self.clone(), self.clone())
            .prompts(self.clone())
            .resources(self.clone())
            .completer(self.clone())
            .logging()
    }

    pub fn serve<C: Caller>() -> (Arc<Self>, Server<C>) {
        let host = Arc::<Self>::default();
        (host.clone(), host.builder().build())
    }

    pub fn events(&self) -> Vec<String> {
        std::mem::take(&mut self.events.lock().unwrap())
    }

    fn note(&self, event: impl Into<String>) {
        self.events.lock().unwrap().push(event.into());
    }
}

pub fn form() -> Question {
    Question::form("?", json!({"type": "object", "properties": {"word": {"type": "string"}}}))
}

impl<C: Caller> ToolCatalog<C> for Host {
    async fn tools(&self, _caller: &C) -> Result<ToolList, Error> {
        self.lookups.fetch_add(1, Ordering::Relaxed);
        let plain = |name| ToolSpec::new(name, json!({"type": "object"})).unwrap();
        let names = ["echo", "panic", "wait", "outlive", "report", "ask", "url", "relay", "media"];
        let properties =
            json!({"any": true, "folder": {"type": "string", "x-mcp-header": "Folder"}});
        let rich = ToolSpec::new("rich", json!({"type": "object", "properties": properties}))
            .unwrap()
            .with_title("Rich")
            .with_hint(Hint::ReadOnly, true)
            .with_output_schema(
                Schema::new(json!({"type": "object", "required": ["any"]})).unwrap(),
            )
            .with_meta("org.example/key", 1)
            .with_field("icons", json!([]))
            .with_field("future", 1);
        Ok(ToolList::new(names.map(plain).into_iter().chain([rich])).unwrap())
    }

    fn changes(&self) -> Option<Changes> {
        Some(self.changes.clone())
    }
}

impl<C: Caller> Dispatch<C> for Host {
    async fn call(&self, call: ToolCall, context: Context<C>) -> Result<ToolResult, Error> {
        match call.name() {
            "panic" => panic!("on purpose"),
            name @ ("wait" | "outlive") => {
                let _ended = Ended(self);
                if name == "outlive" {
                    context.outlive_cancellation();
                }
                self.release.cancelled().await;
                context.log(LogMessage::new(LogLevel::Error, "released"));
                Ok(ToolResult::text("released"))
            }
            "report" => {
                for done in [1, 1, 0, 2] {
                    context.progress(Progress::new(done).with_message("working"));
                }
                context.log(LogMessage::new(LogLevel::Debug, "quiet"));
                context.log(LogMessage::new(LogLevel::Error, "loud"));
                Ok(ToolResult::default())
            }
            "ask" => {
                let first = context.ask("first", form()).await?;
                let second = context.ask("second", Question::sampling("?", 1)).await?;
                self.note("acted");
                Ok(ToolResult::text(format!(
                    "{} {}",
                    first.value("word").unwrap(),
                    second.text().unwrap()
                )))
            }
            "url" => {
                context.ask("open", Question::url("?", "https://example.org")).await?;
                Ok(ToolResult::default())
            }
            "relay" => {
                let round = context.memo().and_then(Value::as_u64).unwrap_or_default() + 1;
                let questions = BTreeMap::from([("again".to_owned(), form())]);
                Ok(ToolResult::structured(context.relay(questions, round.into()).await?.into()))
            }
            "media" => Ok(ToolResult::new([
                Content::audio(b"RIFF", "audio/wav"),
                Content::resource_link(Resource::new("note://1", "one")),
                Content::text("a").with_field("_meta", json!({})),
            ])),
            _ => Ok(ToolResult::structured(call.into_arguments().into())),
        }
    }

    async fn refused(&self, refusal: Refusal<'_>, _caller: &C) {
        self.note(format!("refused {}", refusal.name));
    }
}

impl<C: Caller> PromptCatalog<C> for Host {
    async fn prompts(&self, _caller: &C) -> Result<Vec<Prompt>, Error> {
        let greet =
            Prompt::new("greet").with_argument(PromptArgument::required("who").with_title("Who"));
        Ok(vec![Prompt::new("zebra"), greet, Prompt::new("apple")])
    }

    async fn get_prompt(
        &self,
        _name: &str,
        arguments: BTreeMap<String, String>,
        _context: Context<C>,
    ) -> Result<PromptResult, Error> {
        Ok(PromptResult::new([PromptMessage::user(Content::text(&arguments["who"]))]))
    }

    fn changes(&self) -> Option<Changes> {
        Some(self.changes.clone())
    }
}

impl<C: Caller> ResourceCatalog<C> for Host {
    async fn resources(&self, _caller: &C) -> Result<Vec<Resource>, Error> {
        Ok(vec![Resource::new("note://1", "one")])
    }

    async fn read_resource(&self, uri: &str, context: Context<C>) -> Result<ResourceResult, Error> {
        self.watch_resource(context.caller(), uri).await?;
        let result = ResourceResult::new([ResourceContents::text(uri, "hello")]);
        Ok(result.with_cache_hint(CacheHint::public(Duration::from_secs(2))))
    }

    async fn watch_resource(&self, _caller: &C, uri: &str) -> Result<(), Error> {
        if uri.starts_with("note://") { Ok(()) } else { Err(Error::unknown_resource(uri)) }
    }

    fn changes(&self) -> Option<Changes> {
        Some(self.changes.clone())
    }
}

impl<C: Caller> Completer<C> for Host {
    async fn complete(
        &self,
        request: CompletionRequest,
        _: Context<C>,
    ) -> Result<Completion, Error> {
        Ok(Completion::new([format!("{}da", request.typed())]))
    }
}
