// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Argument completion from functions.

use std::sync::Arc;

use mcp_catalog::{Completer, Completion, CompletionRequest, CompletionTarget, Context, Error};

use crate::RegisterError;
use crate::filter::Filter;
use crate::table::{Function, SharedTable, shared_table};

/// A [`Completer`] with a function for each argument. The other arguments get no suggestions.
///
/// ```
/// use mcp_catalog::{Completion, CompletionTarget};
///
/// mcp_registry::Completions::new().add(CompletionTarget::Prompt("review"), "file", |request, _context| async move {
///     let files = ["main.rs", "lib.rs"].into_iter();
///     Ok(Completion::new(files.filter(|file| file.starts_with(request.typed()))))
/// })?;
/// # Ok::<(), mcp_registry::RegisterError>(())
/// ```
pub struct Completions<C = ()> {
    arguments: SharedTable<Suggest<C>>,
    filter: Filter<C, str>,
}

type Suggest<C> = Function<CompletionRequest, C, Completion>;

shared_table!(Completions { arguments, filter });

impl<C> Completions<C> {
    /// Gives each caller only the completions for which `allows` is true. It gets the prompt's
    /// name or the template, so give it the function that filters those.
    /// Set it before cloning: earlier clones have no filter.
    #[must_use]
    pub fn with_filter(self, allows: impl Fn(&C, &str) -> bool + Send + Sync + 'static) -> Self
    where
        C: 'static,
    {
        Self { filter: self.filter.and(allows), ..self }
    }

    /// Has `suggest` complete one argument of a prompt or a resource template.
    ///
    /// # Errors
    ///
    /// If that argument has a function already.
    pub fn add<R: Future<Output = Result<Completion, Error>> + Send + 'static>(
        &self,
        target: CompletionTarget<'_>,
        argument: &str,
        suggest: impl Fn(CompletionRequest, Context<C>) -> R + Send + Sync + 'static,
    ) -> Result<(), RegisterError> {
        let suggest: Suggest<C> =
            Arc::new(move |request, context| Box::pin(suggest(request, context)));
        self.arguments.add(key(target, argument), suggest)
    }

    /// Removes an argument's function, and says whether there was one.
    pub fn remove(&self, target: CompletionTarget<'_>, argument: &str) -> bool {
        self.arguments.remove(&key(target, argument))
    }
}

impl<C: Send + Sync + 'static> Completer<C> for Completions<C> {
    async fn complete(
        &self,
        request: CompletionRequest,
        context: Context<C>,
    ) -> Result<Completion, Error> {
        let target = request.target().filter(|target| match target {
            CompletionTarget::Prompt(name) | CompletionTarget::Resource(name) => {
                self.filter.allows(context.caller(), name)
            }
            _ => !self.filter.is_set(),
        });
        let key = target.map(|target| key(target, request.argument()));
        match key.and_then(|key| self.arguments.entries().get(&key).cloned()) {
            Some(suggest) => suggest(request, context).await,
            None => Ok(Completion::new(std::iter::empty::<String>())),
        }
    }
}

fn key(target: CompletionTarget<'_>, argument: &str) -> String {
    format!("{argument} of {target:?}")
}
