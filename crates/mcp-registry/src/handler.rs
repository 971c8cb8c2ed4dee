// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The functions that can be commands, and what they may return.

use std::future::ready;

use mcp_catalog::internal::with_causes;
use mcp_catalog::{BoxFuture, Content, Error, Object, ToolResult};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::Call;

/// Any error, for a handler that uses `?` on several kinds.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

pub(crate) type Running = BoxFuture<'static, Result<ToolResult, Error>>;

/// An async function that can be a command. `Shape` is inferred, and is one of:
///
/// | Function | Arguments |
/// |---|---|
/// | `async fn() -> R` | none |
/// | `async fn(Call) -> R` | none |
/// | `async fn(A) -> R` | the schema of `A` |
/// | `async fn(A, Call) -> R` | the schema of `A` |
///
/// `A` derives `Deserialize` and `JsonSchema`, and `R` is [`IntoToolResult`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a command",
    note = "a command is an `async fn` of `()`, `(Call)`, `(A)` or `(A, Call)` whose future is `Send`",
    note = "`A` must derive `Deserialize` and `JsonSchema`, and the output be `IntoToolResult`"
)]
pub trait Handler<C, Shape>: Send + Sync + 'static {
    /// What the function returns.
    type Output: IntoToolResult;

    /// The schema of the arguments.
    fn input_schema() -> Value;

    /// Starts one call, with arguments that fit the command's schema.
    fn start(
        &self,
        arguments: Object,
        call: Call<C>,
    ) -> BoxFuture<'static, Result<ToolResult, Error>>;
}

/// What a handler may return: text, `()`, content, [`Json`], a whole [`ToolResult`], or a `Result`
/// of one of those.
///
/// An `Err` becomes a failed result with the text of the error and its causes, for the model to
/// read. The exception is an [`mcp_catalog::Error`], alone or in a [`BoxError`], which fails the request as it is.
pub trait IntoToolResult {
    /// The result of the call.
    ///
    /// # Errors
    ///
    /// If the request itself fails.
    fn into_tool_result(self) -> Result<ToolResult, Error>;

    /// The schema of the structured content, if the type fixes one.
    fn output_schema() -> Option<Value> {
        None
    }
}

/// Structured content. The command advertises the schema of `T` as its output schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Json<T>(pub T);

/// Tells `async fn(Call)` from `async fn(A)`.
#[derive(Debug)]
pub enum CallOnly {}

impl<C, F, R> Handler<C, ()> for F
where
    F: Fn() -> R + Send + Sync + 'static,
    R: Future<Output: IntoToolResult> + Send + 'static,
{
    type Output = R::Output;

    fn input_schema() -> Value {
        no_arguments()
    }

    fn start(&self, _arguments: Object, _call: Call<C>) -> Running {
        running(self())
    }
}

impl<C, F, R> Handler<C, CallOnly> for F
where
    F: Fn(Call<C>) -> R + Send + Sync + 'static,
    R: Future<Output: IntoToolResult> + Send + 'static,
{
    type Output = R::Output;

    fn input_schema() -> Value {
        no_arguments()
    }

    fn start(&self, _arguments: Object, call: Call<C>) -> Running {
        running(self(call))
    }
}

impl<C, F, A, R> Handler<C, (A,)> for F
where
    F: Fn(A) -> R + Send + Sync + 'static,
    A: DeserializeOwned + JsonSchema,
    R: Future<Output: IntoToolResult> + Send + 'static,
{
    type Output = R::Output;

    fn input_schema() -> Value {
        derive_schema::<A>(SchemaSettings::draft2020_12())
    }

    fn start(&self, arguments: Object, _call: Call<C>) -> Running {
        with_typed(arguments, self)
    }
}

impl<C, F, A, R> Handler<C, (A, CallOnly)> for F
where
    F: Fn(A, Call<C>) -> R + Send + Sync + 'static,
    A: DeserializeOwned + JsonSchema,
    R: Future<Output: IntoToolResult> + Send + 'static,
{
    type Output = R::Output;

    fn input_schema() -> Value {
        derive_schema::<A>(SchemaSettings::draft2020_12())
    }

    fn start(&self, arguments: Object, call: Call<C>) -> Running {
        with_typed(arguments, |typed| self(typed, call))
    }
}

pub(crate) fn running(future: impl Future<Output: IntoToolResult> + Send + 'static) -> Running {
    Box::pin(async { future.await.into_tool_result() })
}

/// A type can be stricter than its schema: 2^40 is a JSON integer, but no `u32`.
fn with_typed<A: DeserializeOwned, R>(arguments: Object, start: impl FnOnce(A) -> R) -> Running
where
    R: Future<Output: IntoToolResult> + Send + 'static,
{
    match serde_path_to_error::deserialize(Value::Object(arguments)) {
        Ok(typed) => running(start(typed)),
        Err(error) => {
            let (field, problem) = (error.path().to_string(), error.inner().to_string());
            let message = format!("invalid arguments: `{field:.200}`: {problem:.400}");
            Box::pin(ready(Err(Error::invalid_arguments(message))))
        }
    }
}

fn no_arguments() -> Value {
    json!({"type": "object", "additionalProperties": false})
}

/// Inlined, since some clients do not follow `$ref`, and without what tells a model nothing.
fn derive_schema<T: JsonSchema>(mut settings: SchemaSettings) -> Value {
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    // A tagged enum is a choice of objects, and MCP wants that said at the root.
    let choices = schema.get("oneOf").or(schema.get("anyOf")).and_then(Value::as_array);
    if choices
        .is_some_and(|all| all.iter().all(|one| one.get("type").is_some_and(|t| t == "object")))
    {
        schema.insert("type".to_owned(), "object".into());
    }
    schema.to_value()
}

macro_rules! into_tool_result {
    ($($type:ty => $convert:expr,)*) => {
        $(impl IntoToolResult for $type {
            fn into_tool_result(self) -> Result<ToolResult, Error> {
                Ok($convert(self))
            }
        })*
    };
}

into_tool_result! {
    ToolResult => std::convert::identity,
    String => ToolResult::text,
    &str => ToolResult::text,
    () => |()| ToolResult::default(),
    Content => |block| ToolResult::new([block]),
    Vec<Content> => ToolResult::new,
    Value => ToolResult::structured,
}

impl<T: Serialize + JsonSchema> IntoToolResult for Json<T> {
    fn into_tool_result(self) -> Result<ToolResult, Error> {
        let value = serde_json::to_value(self.0);
        value
            .map(ToolResult::structured)
            .map_err(|e| Error::internal(format!("the result is not JSON: {e}")))
    }

    fn output_schema() -> Option<Value> {
        Some(derive_schema::<T>(SchemaSettings::draft2020_12().for_serialize()))
    }
}

impl<T: IntoToolResult, E: Into<BoxError>> IntoToolResult for Result<T, E> {
    fn into_tool_result(self) -> Result<ToolResult, Error> {
        match self.map_err(|error| error.into().downcast::<Error>()) {
            Ok(value) => value.into_tool_result(),
            Err(Ok(error)) => Err(*error),
            Err(Err(failure)) => Ok(ToolResult::error(with_causes(&*failure))),
        }
    }

    fn output_schema() -> Option<Value> {
        T::output_schema()
    }
}
