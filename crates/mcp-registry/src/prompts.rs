// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Prompts from functions.

use std::collections::BTreeMap;
use std::sync::Arc;

use mcp_catalog::{
    Change, Changes, Content, Context, Error, Prompt, PromptCatalog, PromptMessage, PromptResult,
};

use crate::RegisterError;
use crate::filter::Filter;
use crate::table::{Function, SharedTable, shared_table};

/// A [`PromptCatalog`] made from functions. Clones share their prompts.
///
/// ```
/// use mcp_catalog::{Prompt, PromptArgument};
///
/// let review = Prompt::new("review").with_argument(PromptArgument::required("file"));
/// mcp_registry::Prompts::new().add(review, |args, _context| async move {
///     Ok(format!("Review {} for bugs.", args["file"]))
/// })?;
/// # Ok::<(), mcp_registry::RegisterError>(())
/// ```
pub struct Prompts<C = ()> {
    prompts: SharedTable<(Prompt, Fill<C>)>,
    filter: Filter<C, str>,
    changes: Changes,
}

type Fill<C> = Function<BTreeMap<String, String>, C, PromptResult>;

shared_table!(Prompts { prompts, filter, changes });

/// What a prompt's function may return. Text becomes one message from the user.
pub trait IntoPromptResult {
    /// The filled-in prompt.
    fn into_prompt_result(self) -> PromptResult;
}

impl<C> Prompts<C> {
    /// Gives each caller only the prompts for which `allows` is true. It gets the name.
    /// Set it before cloning: earlier clones have no filter.
    #[must_use]
    pub fn with_filter(self, allows: impl Fn(&C, &str) -> bool + Send + Sync + 'static) -> Self
    where
        C: 'static,
    {
        Self { filter: self.filter.and(allows), ..self }
    }

    /// Adds a prompt. `fill` gets its arguments, of which the required ones are present.
    ///
    /// # Errors
    ///
    /// If the name is taken.
    pub fn add<R, T>(
        &self,
        prompt: Prompt,
        fill: impl Fn(BTreeMap<String, String>, Context<C>) -> R + Send + Sync + 'static,
    ) -> Result<(), RegisterError>
    where
        R: Future<Output = Result<T, Error>> + Send + 'static,
        T: IntoPromptResult,
    {
        let fill: Fill<C> = Arc::new(move |arguments, context| {
            let filling = fill(arguments, context);
            Box::pin(async { filling.await.map(T::into_prompt_result) })
        });
        self.prompts.add(prompt.name().to_owned(), (prompt, fill))?;
        self.changes.notify(&Change::Prompts);
        Ok(())
    }

    /// Removes a prompt, and says whether there was one.
    pub fn remove(&self, name: &str) -> bool {
        let was_there = self.prompts.remove(name);
        if was_there {
            self.changes.notify(&Change::Prompts);
        }
        was_there
    }
}

impl<C: Send + Sync + 'static> PromptCatalog<C> for Prompts<C> {
    async fn prompts(&self, caller: &C) -> Result<Vec<Prompt>, Error> {
        let mut all: Vec<_> = self.prompts.entries().values().map(|(it, _)| it.clone()).collect();
        all.retain(|prompt| self.filter.allows(caller, prompt.name()));
        Ok(all)
    }

    async fn get_prompt(
        &self,
        name: &str,
        arguments: BTreeMap<String, String>,
        context: Context<C>,
    ) -> Result<PromptResult, Error> {
        let fill = self.prompts.entries().get(name).map(|(_, fill)| fill.clone());
        let fill = fill.filter(|_| self.filter.allows(context.caller(), name));
        fill.ok_or_else(|| Error::unknown_prompt(name))?(arguments, context).await
    }

    fn changes(&self) -> Option<Changes> {
        Some(self.changes.clone())
    }
}

impl IntoPromptResult for PromptResult {
    fn into_prompt_result(self) -> PromptResult {
        self
    }
}

impl IntoPromptResult for Vec<PromptMessage> {
    fn into_prompt_result(self) -> PromptResult {
        PromptResult::new(self)
    }
}

impl IntoPromptResult for String {
    fn into_prompt_result(self) -> PromptResult {
        PromptResult::new([PromptMessage::user(Content::text(self))])
    }
}

impl IntoPromptResult for &str {
    fn into_prompt_result(self) -> PromptResult {
        self.to_owned().into_prompt_result()
    }
}
