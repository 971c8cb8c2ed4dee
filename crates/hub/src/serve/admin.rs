// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The admin tools over HTTP, where the owner's token opens all of them and a monitor's only `status`.

use std::sync::Arc;

use hub_api::request::{GetStatus, Request};
use hub_store::acting_with;
use mcp_catalog::{
    Context, Dispatch, Error, ErrorKind, Refusal, ToolCall, ToolCatalog, ToolList, ToolResult,
    ToolSpec,
};
use mcp_core::Server;

use super::identity::Operator;
use crate::admin::AdminCatalog;
use crate::base::internal;

#[derive(Clone)]
struct AdminTools(AdminCatalog);

pub(super) fn server(catalog: AdminCatalog) -> Server<Operator> {
    let tools = AdminTools(catalog);
    Server::builder("housekey-admin", env!("CARGO_PKG_VERSION"), tools.clone(), tools).build()
}

impl ToolCatalog<Operator> for AdminTools {
    async fn tools(&self, operator: &Operator) -> Result<ToolList, Error> {
        if operator.is_owner {
            return self.0.tools(operator).await;
        }
        ToolList::new(self.0.tool(operator, GetStatus::TOOL).await?).map_err(internal)
    }

    async fn tool(&self, operator: &Operator, name: &str) -> Result<Option<Arc<ToolSpec>>, Error> {
        check_access(operator, name)?;
        self.0.tool(operator, name).await
    }
}

impl Dispatch<Operator> for AdminTools {
    async fn call(&self, call: ToolCall, context: Context<Operator>) -> Result<ToolResult, Error> {
        check_access(context.caller(), call.name())?;
        acting_with(context.caller().token_id.clone(), self.0.call(call, context)).await
    }

    async fn refused(&self, refusal: Refusal<'_>, operator: &Operator) {
        // The record would say that the owner had tried it.
        if operator.is_owner {
            let record = async { self.0.refused(refusal, operator).await };
            acting_with(operator.token_id.clone(), record).await;
        }
    }
}

fn check_access(operator: &Operator, tool: &str) -> Result<(), Error> {
    if operator.is_owner || tool == GetStatus::TOOL {
        return Ok(());
    }
    let why = "a monitor's token may only read `status`; this needs the owner's token";
    Err(Error::new(ErrorKind::UnknownTool, why))
}
