// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The route for the hooks of clients on other machines: an MCP endpoint with one tool, so that it has
//! the limits of the others.

use std::sync::Arc;

use mcp_catalog::{
    Context, Dispatch, Error, ToolCall, ToolCatalog, ToolList, ToolResult, ToolSpec,
};
use mcp_core::Server;
use serde_json::json;

use crate::base::{Caller, HOOK, internal};
use crate::call::Core;

#[derive(Clone)]
struct Hooks(Arc<Core>);

pub(super) fn server(core: Arc<Core>) -> Server<Caller> {
    let hooks = Hooks(core);
    Server::builder("housekey-hook", env!("CARGO_PKG_VERSION"), hooks.clone(), hooks).build()
}

impl ToolCatalog<Caller> for Hooks {
    async fn tools(&self, _caller: &Caller) -> Result<ToolList, Error> {
        let spec = ToolSpec::new(HOOK, json!({"type": "object"})).map_err(internal)?;
        ToolList::new([spec.with_description("For `housekey hook` alone.")]).map_err(internal)
    }
}

impl Dispatch<Caller> for Hooks {
    async fn call(&self, call: ToolCall, context: Context<Caller>) -> Result<ToolResult, Error> {
        Ok(match serde_json::from_value(call.into_arguments().into()) {
            Ok(event) => self.0.hear_hook(event, context).await,
            Err(_) => {
                ToolResult::error("the hub cannot read the event; is the hook of its release?")
            }
        })
    }
}
