// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Prompts: message templates that a user picks.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use crate::object::{items, object, push, text};
use crate::{Changes, Content, Context, Error};

/// Lists prompts and fills them in.
///
/// # What an implementer promises
///
/// - [`prompts`](Self::prompts) returns exactly the prompts that the caller may get, under distinct
///   names. It has no effect, and is cheap: it also runs before every `get_prompt`.
/// - No method blocks, and each future is safe to drop at any `await`.
/// - If it has [`changes`](Self::changes), it always returns the same channel, and announces a change
///   there once the new list can be read.
///
/// # What it may assume
///
/// - [`get_prompt`](Self::get_prompt) is called only for a name in this caller's list, with every
///   required argument present.
/// - The server sorts and pages the list, and fits results to the client's revision.
///
/// # Example
///
/// ```
/// use std::collections::BTreeMap;
///
/// use mcp_catalog::{
///     Content, Context, Error, Prompt, PromptArgument, PromptCatalog, PromptMessage, PromptResult,
/// };
///
/// struct Recipes;
///
/// impl PromptCatalog for Recipes {
///     async fn prompts(&self, _caller: &()) -> Result<Vec<Prompt>, Error> {
///         Ok(vec![Prompt::new("recipe").with_argument(PromptArgument::required("dish"))])
///     }
///
///     async fn get_prompt(
///         &self,
///         _name: &str,
///         arguments: BTreeMap<String, String>,
///         _context: Context,
///     ) -> Result<PromptResult, Error> {
///         let text = format!("Write a recipe for {}.", arguments["dish"]);
///         Ok(PromptResult::new([PromptMessage::user(Content::text(text))]))
///     }
/// }
/// ```
///
/// # Known misuse
///
/// - **Trusting the arguments.** Only their presence is checked. A value may be empty or any text,
///   and there may be arguments that the prompt does not declare.
/// - **Assuming that the prompt still exists.** If prompts come and go, one can go between the
///   listing and `get_prompt`. Return [`Error::unknown_prompt`] then.
pub trait PromptCatalog<C = ()>: Send + Sync + 'static {
    /// The prompts that `caller` may get, in any order.
    fn prompts(&self, caller: &C) -> impl Future<Output = Result<Vec<Prompt>, Error>> + Send;

    /// Fills in a prompt. It is in this caller's list, and its required arguments are present.
    fn get_prompt(
        &self,
        name: &str,
        arguments: BTreeMap<String, String>,
        context: Context<C>,
    ) -> impl Future<Output = Result<PromptResult, Error>> + Send;

    /// Hears of a request that was refused before it reached [`get_prompt`](Self::get_prompt).
    /// `name` is the client's text, of any length. The client gets `error` once this returns.
    fn prompt_refused(
        &self,
        name: &str,
        error: &Error,
        caller: &C,
    ) -> impl Future<Output = ()> + Send {
        let _ = (name, error, caller);
        async {}
    }

    /// Where the host announces [`Change::Prompts`](crate::Change::Prompts). `None` if it never does.
    fn changes(&self) -> Option<Changes> {
        None
    }
}

json_object! {
    /// An entry of `prompts/list`.
    Prompt { "name": is_string }
}

json_object! {
    /// An argument that a [`Prompt`] takes.
    PromptArgument { "name": is_string }
}

json_object! {
    /// One message of a [`PromptResult`].
    PromptMessage { "role": is_string, "content": is_object }
}

json_object! {
    /// The result of `prompts/get`.
    PromptResult { "messages": is_array }
}

impl Prompt {
    /// A prompt without arguments.
    pub fn new(name: impl Into<String>) -> Self {
        Self(object([("name", name.into().into())]))
    }

    text_setters!(with_name => "name", with_title => "title", with_description => "description");

    /// Adds an argument.
    #[must_use]
    pub fn with_argument(mut self, argument: PromptArgument) -> Self {
        push(&mut self.0, "arguments", argument.into());
        self
    }

    /// The name that clients ask for.
    pub fn name(&self) -> &str {
        text(&self.0, "name").unwrap_or_default()
    }

    /// The names of the arguments that must be given.
    pub fn required_arguments(&self) -> impl Iterator<Item = &str> {
        items(&self.0, "arguments")
            .iter()
            .filter(|argument| argument.get("required") == Some(&Value::Bool(true)))
            .filter_map(|argument| argument.get("name")?.as_str())
    }
}

impl PromptArgument {
    /// An argument that must be given.
    pub fn required(name: impl Into<String>) -> Self {
        Self::optional(name).with_field("required", true)
    }

    /// An argument that may be left out.
    pub fn optional(name: impl Into<String>) -> Self {
        Self(object([("name", name.into().into())]))
    }

    text_setters!(with_title => "title", with_description => "description");
}

impl PromptMessage {
    /// A message from the user.
    pub fn user(content: Content) -> Self {
        Self(object([("role", "user".into()), ("content", content.into())]))
    }

    /// A message from the model.
    pub fn assistant(content: Content) -> Self {
        Self::user(content).with_field("role", "assistant")
    }
}

impl PromptResult {
    /// A prompt made of these messages.
    pub fn new(messages: impl IntoIterator<Item = PromptMessage>) -> Self {
        Self(object([("messages", messages.into_iter().collect())]))
    }

    text_setters!(with_description => "description");
}

impl<C, T: PromptCatalog<C>> PromptCatalog<C> for Arc<T> {
    fn prompts(&self, caller: &C) -> impl Future<Output = Result<Vec<Prompt>, Error>> + Send {
        T::prompts(self, caller)
    }

    fn get_prompt(
        &self,
        name: &str,
        arguments: BTreeMap<String, String>,
        context: Context<C>,
    ) -> impl Future<Output = Result<PromptResult, Error>> + Send {
        T::get_prompt(self, name, arguments, context)
    }

    fn prompt_refused(
        &self,
        name: &str,
        error: &Error,
        caller: &C,
    ) -> impl Future<Output = ()> + Send {
        T::prompt_refused(self, name, error, caller)
    }

    fn changes(&self) -> Option<Changes> {
        T::changes(self)
    }
}
