// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The tools as agents reach them, with `find_tools` and `call_tool` in front of those on demand.

use std::sync::Arc;

use hub_api::Outcome;
use mcp_catalog::{
    Context, Dispatch, Error, Refusal, ToolCall, ToolCatalog, ToolList, ToolResult, ToolSpec,
};
use mcp_registry::{ErrorCode, Grouped};

use super::Core;
use super::dispatch::unaudited;
use super::judge::{Case, Subject, Verdict, judge};
use crate::backend::Recorder;
use crate::base::Caller;
use crate::state::OfService;

pub(super) const FIND_TOOLS: &str = "find_tools";
pub(super) const CALL_TOOL: &str = "call_tool";
/// A search must cost a model far less than the list that it stands in for.
const MAX_SEARCH_BYTES: usize = 10_000;

/// Every account's catalog and dispatch.
#[derive(Debug)]
pub(crate) struct AgentTools(Grouped<Arc<Core>, Arc<Core>>);

impl AgentTools {
    pub(crate) fn new(core: Arc<Core>) -> Self {
        Self(Grouped::new(core.clone(), core).find_bytes(MAX_SEARCH_BYTES))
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
        // A search reaches no service, so it is judged and recorded here. `call_tool` comes to the
        // dispatch as a call of the tool that it names.
        if call.name() == FIND_TOOLS && call.spec().attachment::<OfService>().is_none() {
            let (core, caller) = (self.core(), context.caller());
            let permit = core.in_flight.enter(caller);
            let record = Recorder::open(&core.shared, caller, FIND_TOOLS).await;
            let mut record = record.map_err(unaudited)?;
            let judgement = judge(&Case {
                has_too_many_calls: permit.is_none(),
                ..Case::any_call_of(Subject::FindTools)
            });
            if let Verdict::Refuse(cause) = judgement.verdict {
                record.entry.outcome = Outcome::Unavailable;
                record.entry.detail = Some(cause.to_string());
                return Ok(ErrorCode::Busy.result(cause.to_string()));
            }
            record.entry.outcome = Outcome::Ok;
            return Box::pin(self.0.call(call, context.clone())).await;
        }
        self.0.call(call, context).await
    }

    fn refused(&self, refusal: Refusal<'_>, caller: &Caller) -> impl Future<Output = ()> + Send {
        self.0.refused(refusal, caller)
    }
}
