// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Tools that lead to other tools. They are resolved against the catalog that the server was given,
//! so they cannot get past a host's wrapper around the catalog that they come from.

use std::sync::Arc;

use serde_json::Value;

use crate::dispatch::admit;
use crate::{Context, Dispatch, Error, ToolCall, ToolCatalog, ToolList, ToolSpec};

/// Attached to a [`ToolSpec`], it says how that tool leads to others.
#[derive(Debug)]
pub enum Gateway {
    /// It stands for a call of the tool in its argument `name`, with its argument `arguments`.
    Call,
    /// It searches these tools. Its context gets those that the caller can reach, as [`Reachable`].
    Search(ToolList),
}

/// The tools that a [`Gateway::Search`] may show to its caller.
#[derive(Debug)]
pub struct Reachable(pub Vec<Arc<ToolSpec>>);

/// Returns the call that is really to be dispatched, with its context.
pub(crate) async fn resolve<C: Send + Sync>(
    catalog: &impl ToolCatalog<C>,
    dispatch: &impl Dispatch<C>,
    mut call: ToolCall,
    context: Context<C>,
) -> Result<(ToolCall, Context<C>), Error> {
    // Each step takes one level off the arguments, so this ends.
    while let Some(Gateway::Call) = call.spec().attachment() {
        let mut fields = call.into_arguments();
        let arguments = fields.remove("arguments").unwrap_or_default();
        let name = fields.get("name").and_then(Value::as_str).unwrap_or_default();
        call = admit(catalog, dispatch, name, arguments, context.caller()).await?;
    }
    let Some(Gateway::Search(tools)) = call.spec().attachment() else { return Ok((call, context)) };
    let mut reachable = Vec::new();
    for tool in tools.iter() {
        if let Ok(Some(_)) = catalog.tool(context.caller(), tool.name()).await {
            reachable.push(tool.clone());
        }
    }
    Ok((call, context.with_attachment(Reachable(reachable))))
}
