// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Whose call is waiting in the queue, and what the host checks after the wait.

use std::fmt;
use std::sync::Arc;

use mcp_catalog::{BoxFuture, ToolResult};

type Check = Box<dyn Fn() -> BoxFuture<'static, Result<(), ToolResult>> + Send + Sync>;

/// For a host with several callers: whose call this is, and what to check once it has waited.
///
/// Attach it to the call's [`Context`](mcp_catalog::Context). Waiting mutations then take turns by
/// party, so one party's long line does not hold up another's single call.
///
/// ```
/// use mcp_catalog::{Context, ToolResult};
/// use mcp_registry::Admission;
///
/// # fn is_signed_in(_: &str) -> bool { true }
/// let admission = Admission::for_party("ada").check_after_wait(|| async {
///     if is_signed_in("ada") { Ok(()) } else { Err(ToolResult::error("you have signed out")) }
/// });
/// let context = Context::detached(()).with_attachment(admission);
/// ```
pub struct Admission {
    pub(crate) party: Arc<str>,
    pub(crate) check: Option<Check>,
}

impl Admission {
    /// A call of `party`. One party's calls keep their order.
    pub fn for_party(party: impl Into<Arc<str>>) -> Self {
        Self { party: party.into(), check: None }
    }

    /// Runs `check` when the call leaves the queue, if it had to wait. An error is the call's
    /// result, and then the handler does not run.
    #[must_use]
    pub fn check_after_wait<F>(self, check: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<(), ToolResult>> + Send + 'static,
    {
        Self { check: Some(Box::new(move || Box::pin(check()))), ..self }
    }
}

impl fmt::Debug for Admission {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Admission").field("party", &self.party).finish_non_exhaustive()
    }
}
