// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The owner's tools: the only way that state changes.
//!
//! Each topic's module lists its tools in `tools()`. The command line and `/mcp/housekey` reach
//! them through the same catalog.

mod approvals;
mod audit;
mod catalog;
mod credentials;
mod inspect;
mod login;
mod proposals;
mod roles;
mod state;
mod webhook;

use std::sync::Arc;

use hub_api::request::Request;
use hub_api::wire;
use mcp_catalog::{Context, ToolResult};
use serde::de::DeserializeOwned;
use serde_json::Value;

pub(crate) use self::catalog::AdminCatalog;
use self::catalog::{AdminTool, ITEMS, STALE};
pub(crate) use self::login::SignIns;
use crate::hub::Core;
use crate::{Error, Result, remote};

fn tools() -> Vec<AdminTool> {
    let topics = [
        state::tools,
        inspect::tools,
        approvals::tools,
        audit::tools,
        login::tools,
        credentials::tools,
        proposals::tools,
        roles::tools,
        webhook::tools,
    ];
    topics.into_iter().flat_map(|tools| tools()).collect()
}

/// Calls the owner's tools, in this process or on a [`Remote`](crate::Remote) hub.
///
/// | Tool | Arguments | Returns |
/// |---|---|---|
/// | `state` | | [`StoredState`](crate::StoredState) |
/// | `service_list`, `account_list` | | `{services}`, `{accounts}` |
/// | `service_*`, `account_*`, `grant_set` | those of a [`Change`](house_model::Change) | [`Applied`](crate::Applied) |
/// | `apply` | `steps`, `revision` | [`Applied`](crate::Applied) |
/// | `access_preview` | `steps` | a list of [`AccessChange`](crate::AccessChange) |
/// | `tool_list` | `account`?, `capability`? | a list of [`ToolInfo`](crate::ToolInfo) |
/// | `explain` | `account`, `tool`, `arguments`? | [`Explanation`](crate::Explanation) |
/// | `status` | | a list of [`ServiceStatus`](crate::ServiceStatus) |
/// | `approval_list` | `all`? | a list of [`Approval`](crate::Approval) |
/// | `approve` | `id`, `always`?, `wide`?, `for_seconds`? | [`Decided`](crate::Decided) |
/// | `reject` | `id` | [`Decided`](crate::Decided) |
/// | `rule_list` | | a list of [`LearnedRule`](crate::LearnedRule) |
/// | `rule_revoke`, `token_revoke` | `id` | `{}` |
/// | `proposal_list` | `account`?, `capability`? | a list of [`Proposal`](crate::Proposal) |
/// | `proposal_dismiss` | `service`, `name` | `{}` |
/// | `role_change_list` | `service` | a list of [`RoleChange`](crate::RoleChange) |
/// | `role_change_accept` | `service`, `changes`? | the same |
/// | `audit_list` | an [`AuditQuery`](crate::AuditQuery) | a list of [`Record`](crate::Record) |
/// | `audit_retention` | `days`? | `{days}` |
/// | `token_issue` | `account`, `service` or `owner`; `days`? | [`IssuedToken`](crate::IssuedToken) |
/// | `token_list` | | a list of [`Token`](crate::Token) |
/// | `secret_set` | `service`, `name`, `value`, `early`?, `origin`? | `{}` |
/// | `secret_list` | `service` | a list of names |
/// | `secret_delete` | `service`, `name` | `{}` |
/// | `login_begin` | `service`, `redirect_uri`, `client_id`?, `client_secret`? | `{url, issuer}` |
/// | `login_finish` | `service`, `redirected_to` | `{service, issuer}` |
/// | `logout` | `service` | `{}` |
/// | `webhook_set` | `url`, `format`?, `console`? | [`WebhookInfo`](crate::WebhookInfo) |
/// | `webhook_list` | | a list of at most one [`WebhookInfo`](crate::WebhookInfo) |
/// | `webhook_test` | | [`WebhookInfo`](crate::WebhookInfo) |
/// | `webhook_delete` | | `{}` |
#[derive(Clone, Debug)]
pub struct Admin(Route);

#[derive(Clone, Debug)]
enum Route {
    Local(AdminCatalog),
    Remote(mcp_client::Client),
}

impl Admin {
    pub(crate) fn local(core: Arc<Core>) -> Self {
        Self(Route::Local(AdminCatalog(core)))
    }

    pub(crate) fn remote(client: mcp_client::Client) -> Self {
        Self(Route::Remote(client))
    }

    /// Like [`Self::call`], for Housekey's own crates: `hub_api`'s requests are not promised.
    #[doc(hidden)]
    pub async fn send<R: Request>(&self, request: R) -> Result<R::Reply> {
        self.call(R::TOOL, serde_json::json!(request)).await
    }

    /// Calls one tool. `T` is what the table above says that it returns, or [`Value`].
    ///
    /// # Errors
    ///
    /// If the tool refuses or fails, and then nothing was changed; or if a remote hub does not answer.
    pub async fn call<T: DeserializeOwned>(&self, tool: &str, arguments: Value) -> Result<T> {
        let result = match &self.0 {
            Route::Local(tools) => {
                let called =
                    mcp_catalog::call_tool(tools, tools, tool, arguments, Context::detached(()));
                called.await.map_err(|error| Error::Refused(error.to_string()))?
            }
            Route::Remote(hub) => hub.call_tool(tool, arguments).await.map_err(remote::failure)?,
        };
        read(tool, result)
    }
}

fn read<T: DeserializeOwned>(tool: &str, result: ToolResult) -> Result<T> {
    if result.meta(STALE).is_some() {
        return Err(Error::Stale);
    }
    if result.is_error() {
        let message = result.to_text();
        let error = result.meta(wire::ERROR).and_then(|kind| wire::rebuild(kind, &message));
        return Err(error.unwrap_or(Error::Refused(message)));
    }
    let mut value = result.into_parts().1.remove("structuredContent").unwrap_or_default();
    if let Some(items) = value.get_mut(ITEMS) {
        value = items.take();
    }
    serde_json::from_value(value)
        .map_err(|error| Error::Refused(format!("cannot read the answer of `{tool}`: {error}")))
}
