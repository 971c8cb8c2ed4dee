// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! How a host says who a request is from.

use http::request::Parts;
use mcp_catalog::BoxFuture;

use crate::Rejection;

/// Finds the caller of a request, from its headers, its path or what middleware left in its
/// extensions. It runs on every request, after the origin checks and before the body is read.
///
/// A function from `&Parts` to `Result<C, Rejection>` will do, if it need not wait.
pub trait Identify<C>: Send + Sync + 'static {
    /// The caller, or the response that turns the request away.
    fn identify(&self, request: &Parts) -> impl Future<Output = Result<C, Rejection>> + Send;

    /// Callers of one group, such as the tokens of one user, have one
    /// [share](crate::Transport::shares) between them. By default each caller has its own.
    fn group<'a>(&self, caller: &'a C) -> Option<&'a str> {
        let _ = caller;
        None
    }
}

/// Lets everybody in, as the caller `()`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Anonymous;

impl Identify<()> for Anonymous {
    async fn identify(&self, _request: &Parts) -> Result<(), Rejection> {
        Ok(())
    }
}

impl<C, F: Fn(&Parts) -> Result<C, Rejection> + Send + Sync + 'static> Identify<C> for F {
    async fn identify(&self, request: &Parts) -> Result<C, Rejection> {
        self(request)
    }
}

/// [`Identify`] as `dyn`, to keep its type out of the endpoint's.
pub(crate) trait AnyIdentify<C>: Send + Sync {
    fn caller<'a>(&'a self, request: &'a Parts) -> BoxFuture<'a, Result<C, Rejection>>;
    fn group_of<'a>(&self, caller: &'a C) -> Option<&'a str>;
}

impl<C: 'static, T: Identify<C>> AnyIdentify<C> for T {
    fn caller<'a>(&'a self, request: &'a Parts) -> BoxFuture<'a, Result<C, Rejection>> {
        Box::pin(self.identify(request))
    }

    fn group_of<'a>(&self, caller: &'a C) -> Option<&'a str> {
        self.group(caller)
    }
}
