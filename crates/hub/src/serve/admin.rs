// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The admin tools over HTTP, where each request comes with a token.

use std::sync::Arc;

use hub_store::acting_with;
use mcp_catalog::{
    Context, Dispatch, Error, Refusal, ToolCall, ToolCatalog, ToolList, ToolResult, ToolSpec,
};
use mcp_core::Server;

use super::identity::Operator;
use crate::admin::AdminCatalog;

#[derive(Clone)]
struct AdminTools(AdminCatalog);

pub(super) fn server(catalog: AdminCatalog) -> Server<Operator> {
    let tools = AdminTools(catalog);
    Server::builder("housekey-admin", env!("CARGO_PKG_VERSION"), tools.clone(), tools).build()
}

impl ToolCatalog<Operator> for AdminTools {
    async fn tools(&self, operator: &Operator) -> Result<ToolList, Error> {
        self.0.tools(operator).await
    }

    async fn tool(&self, operator: &Operator, name: &str) -> Result<Option<Arc<ToolSpec>>, Error> {
        self.0.tool(operator, name).await
    }
}

impl Dispatch<Operator> for AdminTools {
    async fn call(&self, call: ToolCall, context: Context<Operator>) -> Result<ToolResult, Error> {
        acting_with(context.caller().token_id.clone(), self.0.call(call, context)).await
    }

    async fn refused(&self, refusal: Refusal<'_>, operator: &Operator) {
        let record = async { self.0.refused(refusal, operator).await };
        acting_with(operator.token_id.clone(), record).await;
    }
}
