// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Who is calling.

use std::sync::Arc;

use hub_api::HookSetting;
use hub_store::ToolUseKey;

/// The route for hooks, without its slash, and the name of its one tool.
pub(crate) const HOOK: &str = "hook";

/// An account at one endpoint: the value that a transport attaches to each request.
///
/// It holds no rights of its own. They are looked up again for every request.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Caller {
    pub(crate) account: Arc<str>,
    /// Set where one service is offered alone, under its own names.
    pub(crate) service: Option<Arc<str>>,
    /// The hash of the token that it came with, so that revoking binds a call that is waiting too.
    pub(crate) token: Option<Arc<str>>,
    /// That token's id, for the records.
    pub(crate) token_id: Option<Arc<str>>,
    /// Set for a client's hook and for `explain`. Nobody else can reach a `native` service.
    pub(crate) hook: Option<Arc<Hook>>,
}

/// The hook that a call came through.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Hook {
    pub(crate) setting: HookSetting,
    /// What the later events of the call will be known by.
    pub(crate) tool_use: Option<ToolUseKey>,
}

impl Caller {
    pub(crate) fn new(account: &str) -> Self {
        Self { account: account.into(), service: None, token: None, token_id: None, hook: None }
    }

    /// The account's slug.
    pub fn account(&self) -> &str {
        &self.account
    }
}
