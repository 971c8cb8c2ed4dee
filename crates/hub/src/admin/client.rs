// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Calling the admin tools, in this process or over HTTP.

use hub_api::request::Request;
use hub_api::{Error, Result, wire};
use mcp_catalog::{BoxFuture, Context, ToolResult};
use mcp_client::ErrorKind;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::catalog::{AdminCatalog, ITEMS, STALE};

/// Calls the owner's tools, in this process or on a [`Remote`](crate::Remote) hub.
///
/// | Tool | Arguments | Returns |
/// |---|---|---|
/// | `state` | | [`StoredState`](crate::StoredState) |
/// | `service_list`, `account_list` | | `{services}`, `{accounts}` |
/// | `service_*`, `account_*`, `grant_set` | those of a [`Change`](house_model::Change) | [`Applied`](crate::Applied) |
/// | `apply` | `steps`, `revision` | [`Applied`](crate::Applied) |
/// | `access_preview` | `steps` | a list of [`AccessChange`](crate::AccessChange) |
/// | `listing_set` | `service`, `tools` | `{}` |
/// | `file_protect` | `path` | `{}` |
/// | `role_check` | `steps` | a list of `{path, message, help}` |
/// | `sandbox_check` | `steps`, `file` | a list of `{is_error, path, message, help}` |
/// | `tool_list` | `account`?, `capability`? | a list of [`ToolInfo`](crate::ToolInfo) |
/// | `access_list` | `account`? | `{tools, accounts, gaps, entity_names}`, without waiting for a service |
/// | `explain` | `account`, `tool`, `arguments`? | [`Explanation`](crate::Explanation) |
/// | `status` | | a list of [`ServiceStatus`](crate::ServiceStatus) |
/// | `restart` | `service` | `{service, processes}` |
/// | `approval_list` | `all`? | a list of [`Approval`](crate::Approval) |
/// | `approval_get` | `ids` | the same |
/// | `approve` | `id`, `always`?, `wide`?, `for_seconds`?, `free`? | [`Decided`](crate::Decided) |
/// | `reject` | `id`, `reason`? | [`Decided`](crate::Decided) |
/// | `withdraw` | `id` | [`Decided`](crate::Decided) |
/// | `rule_list` | | a list of [`LearnedRule`](crate::LearnedRule) |
/// | `rule_add` | `account`, `service`, `rule`, `for_seconds`? | `{rule, warning}` |
/// | `rule_revoke`, `token_revoke` | `id` | `{}` |
/// | `proposal_list` | `account`?, `capability`? | a list of [`Proposal`](crate::Proposal) |
/// | `proposal_dismiss` | `service`, `name`, `account`? | `{}` |
/// | `role_change_list` | `service` | a list of [`RoleChange`](crate::RoleChange) |
/// | `role_change_accept` | `service`, `changes`? | the same |
/// | `tool_change_list` | `service` | a list of [`ToolChange`](crate::ToolChange) |
/// | `tool_change_accept` | `service`, `fingerprints` | `{}` |
/// | `audit_list` | an [`AuditQuery`](crate::AuditQuery) | a list of [`Record`](crate::Record) |
/// | `audit_count` | `query`?, `days`? as `{date, start, end}` | `{total, by_day}` |
/// | `audit_names` | | `{accounts, deleted_accounts, services, deleted_services}` |
/// | `audit_summary` | `since`?, `days`?, `wait`? | what `audit summary --json` prints |
/// | `audit_retention` | `days`? | `{days}` |
/// | `audit_verify` | `head`?, `after`? | what `audit verify --json` prints |
/// | `token_issue` | `account`, `service`, `owner` or `monitor`; `label`?, `days`? | [`IssuedToken`](crate::IssuedToken) |
/// | `token_list` | | a list of [`Token`](crate::Token) |
/// | `secret_set` | `service`, `name`, `value`, `early`?, `origin`? | `{}` |
/// | `secret_list` | `service` | a list of names |
/// | `secret_delete` | `service`, `name` | `{}` |
/// | `login_begin` | `service`, `redirect_uri`, `client_id`?, `client_secret`? | `{url, issuer, scopes, notes}` |
/// | `login_finish` | `service`, `redirected_to` | `{service, issuer, notes?}` |
/// | `logout` | `service` | `{}` |
/// | `webhook_set` | `url`, `format`?, `console`? | [`WebhookInfo`](crate::WebhookInfo) |
/// | `webhook_list` | | a list of at most one [`WebhookInfo`](crate::WebhookInfo) |
/// | `webhook_test` | | [`WebhookInfo`](crate::WebhookInfo), with the keys `status` and `note` |
/// | `webhook_delete` | | `{}` |
#[derive(Clone, Debug)]
pub struct Admin(Route);

#[derive(Clone, Debug)]
enum Route {
    Local(AdminCatalog),
    Remote(mcp_client::Client),
}

impl Admin {
    pub(crate) fn local(catalog: AdminCatalog) -> Self {
        Self(Route::Local(catalog))
    }

    pub(crate) fn remote(client: mcp_client::Client) -> Self {
        Self(Route::Remote(client))
    }

    /// Like [`Self::call`], for Housekey's own crates: `hub_api`'s requests are not promised.
    #[doc(hidden)]
    pub async fn send<R: Request>(&self, request: R) -> Result<R::Reply> {
        self.call(R::TOOL, json!(request)).await
    }

    /// Calls one tool. `T` is what the table above says that it returns, or [`Value`].
    ///
    /// # Errors
    ///
    /// If the tool refuses or fails, and then nothing was changed; or if a remote hub does not answer.
    pub async fn call<T: DeserializeOwned>(&self, tool: &str, arguments: Value) -> Result<T> {
        serde_json::from_value(self.call_for_json(tool, arguments).await?)
            .map_err(|error| Error::Refused(format!("cannot read the answer of `{tool}`: {error}")))
    }

    /// Boxed, so that it is compiled once, and not for each type of answer in each crate.
    fn call_for_json<'a>(
        &'a self,
        tool: &'a str,
        arguments: Value,
    ) -> BoxFuture<'a, Result<Value>> {
        Box::pin(async move {
            let result = match &self.0 {
                Route::Local(tools) => {
                    let called = mcp_catalog::call_tool(
                        tools,
                        tools,
                        tool,
                        arguments,
                        Context::detached(()),
                    );
                    called.await.map_err(|error| Error::Refused(error.to_string()))?
                }
                Route::Remote(hub) => {
                    hub.call_tool(tool, arguments).await.map_err(remote_failure)?
                }
            };
            answer_in(result)
        })
    }
}

fn answer_in(result: ToolResult) -> Result<Value> {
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
    Ok(value)
}

/// Why a hub elsewhere gave no answer, in words for its owner.
pub(crate) fn remote_failure(error: mcp_client::Error) -> Error {
    Error::Network(match (error.kind(), error.status()) {
        (_, Some(401)) => "the hub refused the token: it is unknown, revoked or expired".to_owned(),
        (_, Some(403)) => "the hub refused the request: admin commands need the owner's token, \
                           `bridge` needs an account's, and the URL a host that the hub allows"
            .to_owned(),
        (ErrorKind::Reply, _) => format!("the hub answered: {error}"),
        _ if error.may_have_acted() => format!("{error}; the outcome is unknown"),
        _ => error.to_string(),
    })
}
