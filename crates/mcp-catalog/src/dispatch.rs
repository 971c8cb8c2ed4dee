// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The two contracts for tools, and the one path between them.

use std::sync::Arc;

use serde_json::Value;

use crate::gateway::{self, Gateway};
use crate::{Changes, Context, Error, Object, ToolList, ToolResult, ToolSpec};

/// Says which tools exist. `C` is the caller, a value that the host attaches to each request.
///
/// A server takes listing, lookup, validation and normalisation from this alone.
///
/// # What an implementer promises
///
/// - [`tool`](Self::tool) decides what a caller can call. It returns each tool that
///   [`tools`](Self::tools) shows to that caller, and `None` for a tool that the caller must not reach.
/// - Neither method blocks or has an effect. They run for many requests at once, their futures may
///   be dropped at any `await`, and one call may look its tool up twice.
/// - The list may differ by caller and may change over time. Since 2026-07-28 it must not differ by
///   connection, or change because of what this client called.
/// - If it has [`changes`](Self::changes), it announces a change there once the new list can be read.
///
/// # What it may assume
///
/// - The server asks again for every listing and every call, so a change counts from the next request.
/// - The server pages the list and fits it to the client's revision.
/// - An error refuses the request, and the client sees its message.
/// - The server reads `changes` once, when it is built.
///
/// # Example
///
/// ```
/// use mcp_catalog::{Error, ToolCatalog, ToolList, ToolSpec};
/// use serde_json::json;
///
/// struct User {
///     is_owner: bool,
/// }
///
/// struct Door {
///     for_owners: ToolList,
///     for_guests: ToolList,
/// }
///
/// impl ToolCatalog<User> for Door {
///     async fn tools(&self, user: &User) -> Result<ToolList, Error> {
///         Ok(if user.is_owner { self.for_owners.clone() } else { self.for_guests.clone() })
///     }
/// }
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let spec = |name| ToolSpec::new(name, json!({"type": "object"}));
/// let door = Door {
///     for_owners: ToolList::new([spec("ring")?, spec("unlock")?])?,
///     for_guests: ToolList::new([spec("ring")?])?,
/// };
/// assert!(door.tool(&User { is_owner: true }, "unlock").await?.is_some());
/// assert!(door.tool(&User { is_owner: false }, "unlock").await?.is_none());
/// # Ok(())
/// # }
/// ```
///
/// # Known misuse
///
/// - **Filtering in `tools` but not in an overridden `tool`.** A client can call a name that it was
///   never shown.
/// - **Building the list for each request.** That compiles every schema again, and the server
///   cannot reuse the JSON that it wrote for the same [`ToolList`]. Keep the list and clone it.
/// - **Returning a new [`Changes`] from each call of `changes`.** The server listens only to the one
///   that it got. Keep one and return clones.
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
///
/// # What an implementer promises
///
/// - It does not block. Calls overlap and may share a thread, also with the transport's reading.
/// - A tool that ran and failed returns [`ToolResult::error`], which the model can read. An
///   [`Error`] is for a request that has no result.
/// - A call is safe to drop at any `await`, or else it first calls
///   [`Context::outlive_cancellation`] and then watches [`Context::cancellation`].
/// - A call that asks the client acts only after its last question, and fails if
///   [`Context::ask`] does. Since 2026-07-28 it runs again from the top for each round.
/// - If the tool has an output schema, a success has structured content that fits it. Otherwise
///   [`call_tool`] turns the result into a tool error.
///
/// # What it may assume
///
/// These hold for calls that come through [`call_tool`], as all of a server's do.
///
/// - The catalog returned this tool for this caller, during this request.
/// - The arguments were normalised, and then found to fit the tool's input schema.
/// - A call that fails either test goes to [`refused`](Self::refused) instead, never to both.
/// - In `housekey-mcp-core`, a panic that unwinds fails only its own request. Progress and logs that
///   come after the reply or a cancellation are dropped.
///
/// # Example
///
/// ```
/// use std::sync::Mutex;
///
/// use mcp_catalog::{Context, Dispatch, Error, Refusal, ToolCall, ToolList, ToolResult, ToolSpec};
/// use serde_json::json;
///
/// #[derive(Default)]
/// struct Lamp {
///     log: Mutex<Vec<String>>,
/// }
///
/// impl Dispatch for Lamp {
///     async fn call(&self, call: ToolCall, _context: Context) -> Result<ToolResult, Error> {
///         self.log.lock().unwrap().push(format!("ran {}", call.name()));
///         Ok(ToolResult::text(format!("dimmed to {}", call.arguments()["level"])))
///     }
///
///     async fn refused(&self, refusal: Refusal<'_>, _caller: &()) {
///         self.log.lock().unwrap().push(format!("refused {:.64}", refusal.name));
///     }
/// }
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let level = json!({"type": "integer", "maximum": 100, "default": 50});
/// let schema = json!({"type": "object", "properties": {"level": level}});
/// let (tools, lamp) = (ToolList::new([ToolSpec::new("dim", schema)?])?, Lamp::default());
/// let dim = |arguments| mcp_catalog::call_tool(&tools, &lamp, "dim", arguments, Context::detached(()));
///
/// assert_eq!(dim(json!({})).await?.to_text(), "dimmed to 50");
/// assert!(dim(json!({"level": 101})).await.is_err());
/// assert_eq!(*lamp.log.lock().unwrap(), ["ran dim", "refused dim"]);
/// # Ok(())
/// # }
/// ```
///
/// # Known misuse
///
/// - **Counting on a deadline or a queue.** A server has neither. `housekey-mcp-registry` adds both.
/// - **Trusting a parameter that the schema does not name.** JSON Schema lets unknown properties
///   through unless `additionalProperties` is `false`.
/// - **Recording the outcome after an `await`**, with no `outlive_cancellation`. If the client
///   cancels, that code never runs.
/// - **Looking the tool up again by name.** The catalog may have changed since. [`ToolCall::spec`]
///   is what the arguments were checked against.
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
#[expect(
    clippy::manual_async_fn,
    reason = "an `async fn` holds each argument twice, which takes this future past the 1 KiB that allocates quickly"
)]
pub fn call_tool<C: Send + Sync>(
    catalog: &impl ToolCatalog<C>,
    dispatch: &impl Dispatch<C>,
    name: &str,
    arguments: Value,
    mut context: Context<C>,
) -> impl Future<Output = Result<ToolResult, Error>> {
    async move {
        let mut call = admit(catalog, dispatch, name, arguments, context.caller()).await?;
        if call.spec.attachment::<Gateway>().is_some() {
            (call, context) = Box::pin(gateway::resolve(catalog, dispatch, call, context)).await?;
        }
        let spec = call.spec.clone();
        let result = dispatch.call(call, context).await?;
        let Some(schema) = spec.output_schema().filter(|_| !result.is_error()) else {
            return Ok(result);
        };
        let problem = match result.structured_content().map(|value| schema.check(value)) {
            Some(Ok(())) => return Ok(result),
            Some(Err(mismatch)) => mismatch.to_string(),
            None => "it has no structured content".to_owned(),
        };
        let notice =
            format!("`{}` ran, but its result breaks its own schema: {problem}", spec.name());
        if spec.is_lenient {
            let advice = "Do not repeat the call because of this. The result follows.";
            return Ok(result.into_unstructured_error(format!("{notice}. {advice}")));
        }
        Ok(ToolResult::error(notice))
    }
}

/// Looks the tool up and checks the arguments, or tells `dispatch` of the refusal.
pub(crate) async fn admit<C: Send + Sync>(
    catalog: &impl ToolCatalog<C>,
    dispatch: &impl Dispatch<C>,
    name: &str,
    mut arguments: Value,
    caller: &C,
) -> Result<ToolCall, Error> {
    let found = catalog.tool(caller, name).await;
    let spec = found.and_then(|spec| spec.ok_or_else(|| Error::unknown_tool(name)));
    let call = spec.and_then(|spec| ToolCall::take(spec, &mut arguments));
    if let Err(error) = &call {
        dispatch.refused(Refusal::new(name, &arguments, error), caller).await;
    }
    call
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
