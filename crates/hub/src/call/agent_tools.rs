// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The tools as agents reach them, with `find_tools` and `call_tool` in front of those on demand.

use std::sync::Arc;

use hub_api::Outcome;
use mcp_catalog::{
    Context, Dispatch, Error, Refusal, ToolCall, ToolCatalog, ToolList, ToolResult, ToolSpec,
};
use mcp_registry::Grouped;

use super::Core;
use super::dispatch::unaudited;
use crate::backend::Recorder;
use crate::base::Caller;
use crate::state::OfService;

/// Every account's catalog and dispatch.
#[derive(Debug)]
pub(crate) struct AgentTools(Grouped<Arc<Core>, Arc<Core>>);

impl AgentTools {
    pub(crate) fn new(core: Arc<Core>) -> Self {
        Self(Grouped::new(core.clone(), core))
    }

    pub(crate) fn core(&self) -> &Arc<Core> {
        self.0.catalog()
    }
}

impl ToolCatalog<Caller> for AgentTools {
    fn tools(&self, caller: &Caller) -> impl Future<Output = Result<ToolList, Error>> + Send {
        self.0.tools(caller)
    }

    fn tool(
        &self,
        caller: &Caller,
        name: &str,
    ) -> impl Future<Output = Result<Option<Arc<ToolSpec>>, Error>> + Send {
        self.0.tool(caller, name)
    }
}

impl Dispatch<Caller> for AgentTools {
    async fn call(&self, call: ToolCall, context: Context<Caller>) -> Result<ToolResult, Error> {
        // A search reaches no service, and so would leave no record. `call_tool` leaves its tool's.
        if call.name() == "find_tools" && call.spec().attachment::<OfService>().is_none() {
            let (shared, account) = (&self.core().shared, &context.caller().account);
            let mut record =
                Recorder::open(shared, account, call.name()).await.map_err(unaudited)?;
            record.entry.outcome = Outcome::Ok;
        }
        self.0.call(call, context).await
    }

    fn refused(&self, refusal: Refusal<'_>, caller: &Caller) -> impl Future<Output = ()> + Send {
        self.0.refused(refusal, caller)
    }
}
