// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The two contracts for tools, and the one path between them.

use std::sync::Arc;

use serde_json::Value;

use crate::{Changes, Context, Error, Object, ToolList, ToolResult, ToolSpec};

/// Says which tools exist. `C` is the caller, a value that the host attaches to each request.
///
/// A server takes listing, lookup, validation and normalisation from this alone.
///
/// The list may differ by caller and may change over time. Since 2026-07-28 it must not differ by
/// connection, or change because of what this client called.
pub trait ToolCatalog<C: Sync = ()>: Send + Sync + 'static {
    /// The tools that `caller` is shown.
    fn tools(&self, caller: &C) -> impl Future<Output = Result<ToolList, Error>> + Send;

    /// The tool that `caller` reaches under `name`. It need not be among those shown.
    ///
    /// This runs before every call. Override it if [`tools`](Self::tools) is costly.
    fn tool(
        &self,
        caller: &C,
        name: &str,
    ) -> impl Future<Output = Result<Option<Arc<ToolSpec>>, Error>> + Send {
        async move { Ok(self.tools(caller).await?.get(name).cloned()) }
    }

    /// Where the host announces [`Change::Tools`](crate::Change::Tools). `None` if it never does.
    fn changes(&self) -> Option<Changes> {
        None
    }
}

/// Runs tools.
pub trait Dispatch<C = ()>: Send + Sync + 'static {
    /// Runs one call. The tool came from the catalog, and the arguments fit its schema.
    ///
    /// Calls overlap, and may share a thread: do not block. When the client cancels, the future is
    /// dropped, unless it has called [`Context::outlive_cancellation`].
    fn call(
        &self,
        call: ToolCall,
        context: Context<C>,
    ) -> impl Future<Output = Result<ToolResult, Error>> + Send;

    /// Hears of a call that was refused before it reached [`call`](Self::call). The client gets
    /// its error once this returns.
    fn refused(&self, refusal: Refusal<'_>, caller: &C) -> impl Future<Output = ()> + Send {
        let _ = (refusal, caller);
        async {}
    }
}

/// A tool with arguments that are normalised and valid.
#[derive(Clone, Debug)]
pub struct ToolCall {
    spec: Arc<ToolSpec>,
    arguments: Object,
}

/// A call that never reached [`Dispatch::call`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Refusal<'a> {
    /// The name that was called. It is the client's text, of any length.
    pub name: &'a str,
    /// The arguments, which may be any JSON.
    pub arguments: &'a Value,
    /// What the client is told.
    pub error: &'a Error,
}

/// Looks `name` up, normalises and validates `arguments`, dispatches, and checks the result against
/// the tool's output schema. Every way of calling a tool should come through here.
///
/// # Errors
///
/// If the tool is unknown or the arguments are invalid, which [`Dispatch::refused`] hears first, or
/// if the dispatch returns one.
pub async fn call_tool<C: Send + Sync>(
    catalog: &impl ToolCatalog<C>,
    dispatch: &impl Dispatch<C>,
    name: &str,
    mut arguments: Value,
    context: Context<C>,
) -> Result<ToolResult, Error> {
    let found = catalog.tool(context.caller(), name).await;
    let spec = found.and_then(|spec| spec.ok_or_else(|| Error::unknown_tool(name)));
    let call = match spec.and_then(|spec| ToolCall::take(spec, &mut arguments)) {
        Ok(call) => call,
        Err(error) => {
            dispatch.refused(Refusal::new(name, &arguments, &error), context.caller()).await;
            return Err(error);
        }
    };
    let output_schema = call.spec.output_schema().cloned();
    let result = dispatch.call(call, context).await?;
    let Some(schema) = output_schema.filter(|_| !result.is_error()) else { return Ok(result) };
    let problem = match result.structured_content().map(|value| schema.check(value)) {
        Some(Ok(())) => return Ok(result),
        Some(Err(mismatch)) => mismatch.to_string(),
        None => "it has no structured content".to_owned(),
    };
    Ok(ToolResult::error(format!("`{name}` ran, but its result breaks its own schema: {problem}")))
}

impl ToolCall {
    /// Normalises and validates `arguments` for `spec`.
    ///
    /// # Errors
    ///
    /// As [`ToolSpec::prepare`].
    pub fn new(spec: Arc<ToolSpec>, mut arguments: Value) -> Result<Self, Error> {
        Self::take(spec, &mut arguments)
    }

    /// The tool, exactly as the catalog returned it.
    pub fn spec(&self) -> &Arc<ToolSpec> {
        &self.spec
    }

    /// The tool's name.
    pub fn name(&self) -> &str {
        self.spec.name()
    }

    /// The arguments.
    pub fn arguments(&self) -> &Object {
        &self.arguments
    }

    /// The arguments, by value.
    pub fn into_arguments(self) -> Object {
        self.arguments
    }

    /// Leaves invalid arguments where they are, for the refusal.
    fn take(spec: Arc<ToolSpec>, arguments: &mut Value) -> Result<Self, Error> {
        spec.prepare(arguments)?;
        let Value::Object(arguments) = arguments else {
            return Err(Error::invalid_arguments("the arguments must be an object"));
        };
        Ok(Self { spec, arguments: std::mem::take(arguments) })
    }
}

impl<'a> Refusal<'a> {
    /// Describes a refused call.
    pub fn new(name: &'a str, arguments: &'a Value, error: &'a Error) -> Self {
        Self { name, arguments, error }
    }
}

impl<C: Sync> ToolCatalog<C> for ToolList {
    async fn tools(&self, _caller: &C) -> Result<ToolList, Error> {
        Ok(self.clone())
    }
}

impl<C: Sync, T: ToolCatalog<C>> ToolCatalog<C> for Arc<T> {
    fn tools(&self, caller: &C) -> impl Future<Output = Result<ToolList, Error>> + Send {
        T::tools(self, caller)
    }

    fn tool(
        &self,
        caller: &C,
        name: &str,
    ) -> impl Future<Output = Result<Option<Arc<ToolSpec>>, Error>> + Send {
        T::tool(self, caller, name)
    }

    fn changes(&self) -> Option<Changes> {
        T::changes(self)
    }
}

impl<C, T: Dispatch<C>> Dispatch<C> for Arc<T> {
    fn call(
        &self,
        call: ToolCall,
        context: Context<C>,
    ) -> impl Future<Output = Result<ToolResult, Error>> + Send {
        T::call(self, call, context)
    }

    fn refused(&self, refusal: Refusal<'_>, caller: &C) -> impl Future<Output = ()> + Send {
        T::refused(self, refusal, caller)
    }
}
