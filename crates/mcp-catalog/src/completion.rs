// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Suggestions for a prompt's or a resource template's argument.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::object::{object, text};
use crate::{Context, Error};

/// The most values that one result may hold.
const MAX_VALUES: usize = 100;

/// Suggests values for an argument while a user types it.
///
/// # What an implementer promises
///
/// - It decides whether this caller may use the target. The server does not compare it with the
///   prompts or templates that the caller is shown.
/// - It has no effect, does not block, and is safe to drop at any `await`. A client may send a request
///   for each key that is pressed.
/// - It returns at most 100 values. [`Completion::new`] sees to that.
///
/// # What it may assume
///
/// - [`CompletionRequest::target`] is `Some`.
/// - The values reach the client in the order given, unfiltered.
///
/// # Example
///
/// ```
/// use mcp_catalog::{Completer, Completion, CompletionRequest, CompletionTarget, Context, Error};
///
/// struct Dishes;
///
/// impl Completer for Dishes {
///     async fn complete(&self, request: CompletionRequest, _context: Context) -> Result<Completion, Error> {
///         let is_dish = request.target() == Some(CompletionTarget::Prompt("recipe"))
///             && request.argument() == "dish";
///         let dishes: &[&str] = if is_dish { &["salad", "soup", "tart"] } else { &[] };
///         Ok(Completion::new(dishes.iter().copied().filter(|dish| dish.starts_with(request.typed()))))
///     }
/// }
/// ```
///
/// # Known misuse
///
/// - **Suggesting names that the caller may not see.** Suggestions reveal them as a list would.
/// - **Asking the client.** Since 2026-07-28 a completion has no rounds, so [`Context::ask`] fails.
pub trait Completer<C = ()>: Send + Sync + 'static {
    /// The suggestions, best first. The target is the client's text: check that this caller may
    /// use it.
    fn complete(
        &self,
        request: CompletionRequest,
        context: Context<C>,
    ) -> impl Future<Output = Result<Completion, Error>> + Send;
}

json_object! {
    /// The parameters of `completion/complete`.
    CompletionRequest { "ref": is_object, "argument": is_object }
}

json_object! {
    /// The result of `completion/complete`.
    Completion { "completion": is_object }
}

/// Whose argument is being completed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CompletionTarget<'a> {
    /// The prompt of this name.
    Prompt(&'a str),
    /// This resource template.
    Resource(&'a str),
}

impl CompletionRequest {
    /// Asks for values of `argument`, of which the user has typed `typed`.
    pub fn new(target: CompletionTarget<'_>, argument: &str, typed: &str) -> Self {
        Self(object([("argument", json!({"name": argument, "value": typed}))])).with_target(target)
    }

    /// The same request for another target.
    #[must_use]
    pub fn with_target(self, target: CompletionTarget<'_>) -> Self {
        let reference = match target {
            CompletionTarget::Prompt(name) => json!({"type": "ref/prompt", "name": name}),
            CompletionTarget::Resource(uri) => json!({"type": "ref/resource", "uri": uri}),
        };
        self.with_field("ref", reference)
    }

    /// Whose argument it is. `None` for a kind of target that MCP does not define.
    pub fn target(&self) -> Option<CompletionTarget<'_>> {
        let reference = self.0.get("ref")?.as_object()?;
        match text(reference, "type")? {
            "ref/prompt" => text(reference, "name").map(CompletionTarget::Prompt),
            "ref/resource" => text(reference, "uri").map(CompletionTarget::Resource),
            _ => None,
        }
    }

    /// The argument's name.
    pub fn argument(&self) -> &str {
        self.argument_field("name")
    }

    /// What the user has typed so far.
    pub fn typed(&self) -> &str {
        self.argument_field("value")
    }

    /// The value that the user has already given to another argument.
    pub fn other_argument(&self, name: &str) -> Option<&str> {
        self.0.get("context")?.get("arguments")?.get(name)?.as_str()
    }

    fn argument_field(&self, key: &str) -> &str {
        self.0.get("argument").and_then(|argument| argument.get(key)?.as_str()).unwrap_or_default()
    }
}

impl Completion {
    /// These values. Beyond the first 100 they are only counted.
    pub fn new(values: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let mut values = values.into_iter();
        let shown: Vec<Value> = values.by_ref().take(MAX_VALUES).map(|v| v.into().into()).collect();
        let total = shown.len() + values.count();
        let completion = json!({"hasMore": total > shown.len(), "total": total, "values": shown});
        Self(object([("completion", completion)]))
    }
}

impl<C, T: Completer<C>> Completer<C> for Arc<T> {
    fn complete(
        &self,
        request: CompletionRequest,
        context: Context<C>,
    ) -> impl Future<Output = Result<Completion, Error>> + Send {
        T::complete(self, request, context)
    }
}
