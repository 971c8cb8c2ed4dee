// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Completions, which follow the grant on their prompt or resource template.

use authority::Family;
use mcp_catalog::{Completer, Completion, CompletionRequest, CompletionTarget, Context, Error};
use mcp_client::Request;
use serde_json::json;

use super::{Forwarded, Route, prompts, resources};
use crate::base::Caller;
use crate::call::Core;

const METHOD: &str = "completion/complete";

impl Completer<Caller> for Core {
    async fn complete(
        &self,
        request: CompletionRequest,
        context: Context<Caller>,
    ) -> Result<Completion, Error> {
        let caller = context.caller();
        let snapshot = self.snapshot_for(caller, "completions").await?;
        let route = |granted, family, name: &str| Route {
            granted,
            family,
            name: name.to_owned(),
            request: rebuilt(&request, family, name),
        };
        let (target, route) = match request.target() {
            Some(CompletionTarget::Prompt(name)) => {
                let found = prompts::find(&snapshot, caller, name)
                    .map(|(granted, own_name)| route(granted, Family::Prompts, &own_name));
                (name, found)
            }
            Some(CompletionTarget::Resource(uri)) => {
                let found = resources::find(&snapshot, caller, uri);
                (uri, found.map(|granted| route(granted, Family::Resources, uri)))
            }
            _ => return Err(Error::invalid_params("there is no such prompt or resource template")),
        };
        if route.as_ref().is_ok_and(|route| !route.granted.server.has("completions")) {
            return Ok(Completion::new(None::<String>));
        }
        self.pass(Forwarded { snapshot: &snapshot, method: METHOD, target, route }, &context).await
    }
}

/// The request for the prompt or template `name`, with only the parts that MCP defines. Any other
/// could name a target that was not judged.
fn rebuilt(request: &CompletionRequest, family: Family, name: &str) -> Request {
    let target = match family {
        Family::Prompts => CompletionTarget::Prompt(name),
        _ => CompletionTarget::Resource(name),
    };
    let mut own = CompletionRequest::new(target, request.argument(), request.typed());
    if let Some(others) = request.fields().get("context").and_then(|it| it.get("arguments")) {
        own = own.with_field("context", json!({"arguments": others}));
    }
    Request::new(METHOD).with_params(own.into_fields())
}
