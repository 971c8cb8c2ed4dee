// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Completions, which follow the grant on their prompt or resource template.

use mcp_catalog::{Completer, Completion, CompletionRequest, CompletionTarget, Context, Error};
use mcp_client::Request;

use super::{Forwarded, prompts, resources};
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
        let (target, route) = match request.target() {
            Some(CompletionTarget::Prompt(name)) => {
                let found = prompts::find(&snapshot, caller, name);
                let renamed =
                    |own: &str| request.clone().with_target(CompletionTarget::Prompt(own));
                (name, found.map(|(granted, own_name)| (granted, renamed(&own_name))))
            }
            Some(CompletionTarget::Resource(uri)) => (
                uri,
                resources::find(&snapshot, caller, uri).map(|granted| (granted, request.clone())),
            ),
            _ => return Err(Error::invalid_params("there is no such prompt or resource template")),
        };
        if route.as_ref().is_ok_and(|(granted, _)| !granted.server.has("completions")) {
            return Ok(Completion::new(None::<String>));
        }
        let route = route
            .map(|(granted, own)| (granted, Request::new(METHOD).with_params(own.into_fields())));
        self.pass(Forwarded { snapshot: &snapshot, method: METHOD, target, route }, &context).await
    }
}
