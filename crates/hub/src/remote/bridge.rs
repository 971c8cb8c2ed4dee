// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Forwards MCP requests to a remote hub.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hub_store::lock;
use mcp_catalog::{
    Changes, Completer, Completion, CompletionRequest, Context, Dispatch, Error, Object, Prompt,
    PromptCatalog, PromptResult, Resource, ResourceCatalog, ResourceResult, ResourceTemplate,
    Schema, ToolCall, ToolCatalog, ToolList, ToolResult, ToolSpec,
};
use mcp_client::{Client, Request, Subscription};
use mcp_core::Server;
use serde_json::json;

use crate::admin::remote_failure;
use crate::backends::mcp::{Relay, RelayError};
use crate::base::internal;

/// The hub keeps each call's deadline. This is only beyond the longest that it can be given.
const LONGEST_WAIT: Duration = Duration::from_hours(25);

struct Bridge {
    hub: Client,
    changes: Changes,
    anything: Result<Schema, Error>,
    subscriptions: Mutex<HashMap<String, Subscription>>,
}

/// Offers what the hub offers.
pub(super) fn server(hub: Client, changes: Changes) -> Server {
    let about = hub.server();
    let has = |capability| about.capability(capability).is_some();
    let anything = Schema::new(json!({"type": "object"})).map_err(internal);
    let bridge = Arc::new(Bridge { hub, changes, anything, subscriptions: Mutex::default() });
    let version = about.version().unwrap_or(env!("CARGO_PKG_VERSION"));
    let mut server = Server::builder("housekey", version, bridge.clone(), bridge.clone());
    if let Some(instructions) = about.instructions() {
        server = server.instructions(instructions);
    }
    if has("prompts") {
        server = server.prompts(bridge.clone());
    }
    if has("resources") {
        server = server.resources(bridge.clone());
    }
    if has("completions") {
        server = server.completer(bridge);
    }
    if has("logging") {
        server = server.logging();
    }
    server.build()
}

impl Bridge {
    /// Sends a request, and carries the hub's progress, logs and questions back to the client.
    async fn forward<T>(&self, request: Request, context: &Context) -> Result<T, Error>
    where
        T: TryFrom<Object, Error = Error>,
    {
        let request = request
            .with_params(context.unknown_params().clone())
            .with_param("_meta", context.meta().clone())
            .with_capabilities(context.client_capabilities().clone())
            .with_timeout(LONGEST_WAIT);
        let relay = Relay { context, round: None, upstream: None };
        match relay.send(&self.hub, request).await {
            Ok(result) => T::try_from(result),
            Err(RelayError::Client(error)) => Err(error),
            Err(RelayError::Withdrawn) => Err(Error::cancelled()),
            Err(RelayError::Server(error)) => Err(relayed(error)),
            Err(RelayError::Unusable(problem)) => {
                Err(internal(format!("the hub's answer cannot be used: {problem}")))
            }
        }
    }
}

impl ToolCatalog for Bridge {
    async fn tools(&self, (): &()) -> Result<ToolList, Error> {
        ToolList::new(self.hub.list_tools().await.map_err(relayed)?.items).map_err(internal)
    }

    /// Takes any name and arguments, so that it is the hub that refuses a call and records that.
    async fn tool(&self, (): &(), name: &str) -> Result<Option<Arc<ToolSpec>>, Error> {
        Ok(ToolSpec::from_schema(name, self.anything.clone()?).ok().map(Arc::new))
    }

    fn changes(&self) -> Option<Changes> {
        Some(self.changes.clone())
    }
}

impl Dispatch for Bridge {
    async fn call(&self, call: ToolCall, context: Context) -> Result<ToolResult, Error> {
        let spec = call.spec().clone();
        self.forward(Request::call_tool(spec.name(), call.into_arguments()), &context).await
    }
}

impl PromptCatalog for Bridge {
    async fn prompts(&self, (): &()) -> Result<Vec<Prompt>, Error> {
        Ok(self.hub.list_prompts().await.map_err(relayed)?.items)
    }

    async fn get_prompt(
        &self,
        name: &str,
        arguments: BTreeMap<String, String>,
        context: Context,
    ) -> Result<PromptResult, Error> {
        self.forward(Request::get_prompt(name, json!(arguments)), &context).await
    }

    fn changes(&self) -> Option<Changes> {
        Some(self.changes.clone())
    }
}

impl ResourceCatalog for Bridge {
    async fn resources(&self, (): &()) -> Result<Vec<Resource>, Error> {
        Ok(self.hub.list_resources().await.map_err(relayed)?.items)
    }

    async fn resource_templates(&self, (): &()) -> Result<Vec<ResourceTemplate>, Error> {
        Ok(self.hub.list_resource_templates().await.map_err(relayed)?.items)
    }

    async fn read_resource(&self, uri: &str, context: Context) -> Result<ResourceResult, Error> {
        self.forward(Request::read_resource(uri), &context).await
    }

    async fn watch_resource(&self, (): &(), uri: &str) -> Result<(), Error> {
        let subscription = self.hub.subscribe(uri).await.map_err(relayed)?;
        lock(&self.subscriptions).insert(uri.to_owned(), subscription);
        Ok(())
    }

    fn changes(&self) -> Option<Changes> {
        Some(self.changes.clone())
    }
}

impl Completer for Bridge {
    async fn complete(&self, request: CompletionRequest, _: Context) -> Result<Completion, Error> {
        self.hub.complete(request).await.map_err(relayed)
    }
}

/// The hub's own error as it is, or what kept it from answering.
fn relayed(error: mcp_client::Error) -> Error {
    match error.reply() {
        Some(reply) if !matches!(error.status(), Some(401 | 403)) => reply.clone(),
        _ => internal(remote_failure(error)),
    }
}
