// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The host's contracts as trait objects, so that a server's type names only its caller.

use std::collections::BTreeMap;
use std::sync::Arc;

use mcp_catalog::{
    BoxFuture, Completer, Completion, CompletionRequest, Context, Dispatch, Error, Prompt,
    PromptCatalog, PromptResult, Refusal, Resource, ResourceCatalog, ResourceResult,
    ResourceTemplate, ToolCatalog, ToolList, ToolResult, ToolSpec,
};
use serde_json::Value;

use crate::Caller;

type Outcome<'a, T> = BoxFuture<'a, Result<T, Error>>;

pub(crate) trait Tools<C>: Send + Sync {
    fn list<'a>(&'a self, caller: &'a C) -> Outcome<'a, ToolList>;
    fn find<'a>(&'a self, caller: &'a C, name: &'a str) -> Outcome<'a, Option<Arc<ToolSpec>>>;
    fn call<'a>(
        &'a self,
        name: &'a str,
        arguments: Value,
        context: Context<C>,
    ) -> Outcome<'a, ToolResult>;
    /// Like `call`, with what `find` has returned for `name`.
    fn call_found<'a>(
        &'a self,
        found: Found,
        name: &'a str,
        arguments: Value,
        context: Context<C>,
    ) -> Outcome<'a, ToolResult>;
    fn refused<'a>(&'a self, refusal: Refusal<'a>, caller: &'a C) -> BoxFuture<'a, ()>;
}

/// The result of one lookup. A host's lookup may be slow, so a call makes only one.
pub(crate) struct Found(pub(crate) Option<Arc<ToolSpec>>);

/// A catalog in which `name` was looked up already. The tool may lead to others.
struct WithFound<T> {
    catalog: Arc<T>,
    name: String,
    found: Found,
}

impl<C: Sync, T: ToolCatalog<C>> ToolCatalog<C> for WithFound<T> {
    async fn tools(&self, caller: &C) -> Result<ToolList, Error> {
        self.catalog.tools(caller).await
    }

    async fn tool(&self, caller: &C, name: &str) -> Result<Option<Arc<ToolSpec>>, Error> {
        if name == self.name {
            return Ok(self.found.0.clone());
        }
        Box::pin(self.catalog.tool(caller, name)).await
    }
}

pub(crate) trait Prompts<C>: Send + Sync {
    fn list<'a>(&'a self, caller: &'a C) -> Outcome<'a, Vec<Prompt>>;
    fn get<'a>(
        &'a self,
        name: &'a str,
        arguments: BTreeMap<String, String>,
        context: Context<C>,
    ) -> Outcome<'a, PromptResult>;

    fn refused<'a>(&'a self, name: &'a str, error: &'a Error, caller: &'a C) -> BoxFuture<'a, ()>;
}

pub(crate) trait Resources<C>: Send + Sync {
    fn list<'a>(&'a self, caller: &'a C) -> Outcome<'a, Vec<Resource>>;
    fn templates<'a>(&'a self, caller: &'a C) -> Outcome<'a, Vec<ResourceTemplate>>;
    fn read<'a>(&'a self, uri: &'a str, context: Context<C>) -> Outcome<'a, ResourceResult>;
    fn watch<'a>(&'a self, caller: &'a C, uri: &'a str) -> Outcome<'a, ()>;
}

pub(crate) trait Completions<C>: Send + Sync {
    fn suggest(&self, request: CompletionRequest, context: Context<C>) -> Outcome<'_, Completion>;
}

impl<C: Caller, T: ToolCatalog<C>, D: Dispatch<C>> Tools<C> for (Arc<T>, D) {
    fn list<'a>(&'a self, caller: &'a C) -> Outcome<'a, ToolList> {
        Box::pin(self.0.tools(caller))
    }

    fn find<'a>(&'a self, caller: &'a C, name: &'a str) -> Outcome<'a, Option<Arc<ToolSpec>>> {
        Box::pin(self.0.tool(caller, name))
    }

    fn call<'a>(
        &'a self,
        name: &'a str,
        arguments: Value,
        context: Context<C>,
    ) -> Outcome<'a, ToolResult> {
        Box::pin(mcp_catalog::call_tool(&self.0, &self.1, name, arguments, context))
    }

    fn call_found<'a>(
        &'a self,
        found: Found,
        name: &'a str,
        arguments: Value,
        context: Context<C>,
    ) -> Outcome<'a, ToolResult> {
        let catalog = WithFound { catalog: self.0.clone(), name: name.to_owned(), found };
        Box::pin(async move {
            mcp_catalog::call_tool(&catalog, &self.1, name, arguments, context).await
        })
    }

    fn refused<'a>(&'a self, refusal: Refusal<'a>, caller: &'a C) -> BoxFuture<'a, ()> {
        Box::pin(self.1.refused(refusal, caller))
    }
}

impl<C: Caller, T: PromptCatalog<C>> Prompts<C> for T {
    fn list<'a>(&'a self, caller: &'a C) -> Outcome<'a, Vec<Prompt>> {
        Box::pin(self.prompts(caller))
    }

    fn get<'a>(
        &'a self,
        name: &'a str,
        arguments: BTreeMap<String, String>,
        context: Context<C>,
    ) -> Outcome<'a, PromptResult> {
        Box::pin(self.get_prompt(name, arguments, context))
    }

    fn refused<'a>(&'a self, name: &'a str, error: &'a Error, caller: &'a C) -> BoxFuture<'a, ()> {
        Box::pin(self.prompt_refused(name, error, caller))
    }
}

impl<C: Caller, T: ResourceCatalog<C>> Resources<C> for T {
    fn list<'a>(&'a self, caller: &'a C) -> Outcome<'a, Vec<Resource>> {
        Box::pin(self.resources(caller))
    }

    fn templates<'a>(&'a self, caller: &'a C) -> Outcome<'a, Vec<ResourceTemplate>> {
        Box::pin(self.resource_templates(caller))
    }

    fn read<'a>(&'a self, uri: &'a str, context: Context<C>) -> Outcome<'a, ResourceResult> {
        Box::pin(self.read_resource(uri, context))
    }

    fn watch<'a>(&'a self, caller: &'a C, uri: &'a str) -> Outcome<'a, ()> {
        Box::pin(self.watch_resource(caller, uri))
    }
}

impl<C: Caller, T: Completer<C>> Completions<C> for T {
    fn suggest(&self, request: CompletionRequest, context: Context<C>) -> Outcome<'_, Completion> {
        Box::pin(self.complete(request, context))
    }
}
