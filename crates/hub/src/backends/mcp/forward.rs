// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Sends an agent's request to an upstream, and says what a failure means for the call.

use std::collections::BTreeSet;
use std::time::Duration;

use house_model::Kind;
use hub_api::Outcome;
use mcp_catalog::{Content, Error, Object, ToolResult};
use mcp_client::Request;
use mcp_core::code;
use mcp_core::meta::{CLIENT_CAPABILITIES, CLIENT_INFO, LOG_LEVEL, PROTOCOL_VERSION};
use mcp_registry::ErrorCode;

use super::Upstream;
use super::relay::{ForUpstream, Relay, RelayError};
use super::upstream::means_down;
use crate::backend::{Finished, Run, Sender, WITHDRAWN, failed_during_call};

/// Keys of `_meta` that only the hub may set.
const PRINCIPAL: &str = "hub/principal";
const ROLES: &str = "hub/roles";

/// All of `_meta` that passes with an approved call, since the owner was shown none of it.
const TRACE_KEYS: [&str; 2] = ["traceparent", "tracestate"];

enum Failure {
    /// The client gets this error as it is.
    Request(Error),
    /// The server gave no answer. The text says whether it may have acted.
    Service(Outcome, String),
}

impl Upstream {
    pub(crate) async fn call_tool(&self, run: Run<'_>) -> Result<Finished, Error> {
        let sender = Sender {
            context: &run.context,
            grants: run.grants,
            round: run.round,
            permission: run.permission,
        };
        let request = Request::call_tool(run.tool.spec.name(), run.arguments);
        let read = |result: Object| {
            ToolResult::try_from(result).map_err(|error| self.misbehaved(error.message()))
        };
        match self.exchange(request, &sender).await.and_then(read) {
            Ok(result) if result.is_error() => Ok(match self.denial_hint(|| result.to_text()) {
                Some(hint) => result.with_content(Content::text(hint)).into(),
                None => result.into(),
            }),
            Ok(result) => Ok(result.into()),
            Err(Failure::Request(error)) => Err(error),
            Err(Failure::Service(outcome @ Outcome::Timeout, text)) => {
                Ok(Finished { result: ErrorCode::Timeout.result(text), outcome })
            }
            Err(Failure::Service(outcome, text)) => {
                Ok(Finished { result: ToolResult::error(text), outcome })
            }
        }
    }

    /// Passes on a request other than a tool call.
    pub(super) async fn ask(&self, request: Request, sender: &Sender<'_>) -> Result<Object, Error> {
        self.exchange(request, sender).await.map_err(|failure| match failure {
            Failure::Request(error) => error,
            Failure::Service(_, text) => Error::internal(text),
        })
    }

    async fn exchange(&self, request: Request, sender: &Sender<'_>) -> Result<Object, Failure> {
        let request = self.address(request, sender).map_err(|error| self.failure(error))?;
        let client = self.client().ok_or_else(|| self.not_run("its connection was lost"))?;
        let relay = Relay {
            context: sender.context,
            round: sender.round,
            upstream: Some(ForUpstream {
                parked: &self.parked,
                account: sender.context.caller().account(),
                permission: &sender.permission,
                setup: &self.setup,
            }),
        };
        let mut running = self.liveness.note_call();
        let answer = relay.send(&client, request).await;
        running.is_answered = match &answer {
            Ok(_) => true,
            Err(RelayError::Server(error)) => error.reply().is_some(),
            Err(_) => false,
        };
        answer.map_err(|error| match error {
            RelayError::Client(error) => Failure::Request(error),
            RelayError::Server(error) => self.failure(error),
            RelayError::Withdrawn => Failure::Service(Outcome::Denied, WITHDRAWN.to_owned()),
            RelayError::Unusable(problem) => self.misbehaved(&problem),
        })
    }

    /// Adds what the hub says of the client, and what may pass of the client's `_meta`.
    ///
    /// Nothing else of the client's request passes. A server may read a parameter that the hub does
    /// not know as one that it has judged: Go's JSON reader takes `Arguments` for `arguments`.
    fn address(
        &self,
        mut request: Request,
        sender: &Sender<'_>,
    ) -> Result<Request, mcp_client::Error> {
        let (context, service) = (sender.context, &self.setup.service);
        let account = &context.caller().account;
        for (key, value) in context.meta() {
            let may_pass = match sender.round {
                Some(_) => TRACE_KEYS.contains(&key.as_str()) && value.is_string(),
                None => !could_be_reserved(key),
            };
            if may_pass {
                request = request.with_meta(key, value.clone());
            }
        }
        let mut answerable = context.client_capabilities().clone();
        answerable.retain(|key, _| matches!(key.as_str(), "elicitation" | "sampling" | "roots"));
        request = request.with_capabilities(answerable).with_party(account.clone());

        if let Some(milliseconds) = service.timeout_ms.filter(|&milliseconds| milliseconds > 0) {
            request = request.with_timeout(Duration::from_millis(milliseconds));
        }

        let roles = || {
            let names: BTreeSet<_> =
                sender.grants.iter().map(|grant| grant.role.as_str()).collect();
            Vec::from_iter(names)
        };
        match &service.kind {
            Kind::Proxy(proxy) if proxy.forward_identity => request
                .with_header("x-pmcp-principal", account)?
                .with_header("x-pmcp-roles", &roles().join(",")),
            Kind::Tunnel => Ok(request.with_meta(PRINCIPAL, &**account).with_meta(ROLES, roles())),
            _ => Ok(request),
        }
    }

    fn failure(&self, error: mcp_client::Error) -> Failure {
        // These describe the hub's own request, and would mislead the client about its own.
        let is_about_this_hop = matches!(
            error.code(),
            Some(
                code::PARSE_ERROR
                    | code::INVALID_REQUEST
                    | code::METHOD_NOT_FOUND
                    | code::HEADER_MISMATCH
                    | code::UNSUPPORTED_VERSION
            )
        );
        if let Some(reply) = error.reply().filter(|_| !is_about_this_hop) {
            return Failure::Request(reply.clone());
        }
        if means_down(&error) {
            self.check_soon();
        }
        if let Some(advice) = super::oauth::missing_auth(&self.setup.service, &error) {
            return self.not_run(&format!("{error}; {advice}"));
        }
        if !error.may_have_acted() {
            return self.not_run(&error.to_string());
        }
        let is_late = error.kind() == mcp_client::ErrorKind::Timeout;
        if is_late {
            self.liveness.note_timeout();
        }
        self.unknown(if is_late { Outcome::Timeout } else { Outcome::Unknown }, &error.to_string())
    }

    fn misbehaved(&self, problem: &str) -> Failure {
        self.unknown(Outcome::Unknown, &format!("its answer cannot be used: {problem}"))
    }

    fn unknown(&self, outcome: Outcome, cause: &str) -> Failure {
        Failure::Service(outcome, failed_during_call(&self.setup.service.slug, cause))
    }

    fn not_run(&self, cause: &str) -> Failure {
        let slug = &self.setup.service.slug;
        let text = format!("the call was not run, because the service `{slug}` failed: {cause}");
        Failure::Service(Outcome::Unavailable, text)
    }
}

/// Whether a server that ignores case could take `key` for one that the hub or MCP sets. Unicode
/// folds some other letters to ASCII ones, such as `ſ` to `s`.
fn could_be_reserved(key: &str) -> bool {
    let reserved = [
        PRINCIPAL,
        ROLES,
        "progresstoken",
        PROTOCOL_VERSION,
        CLIENT_CAPABILITIES,
        CLIENT_INFO,
        LOG_LEVEL,
    ];
    !key.is_ascii() || reserved.iter().any(|reserved| reserved.eq_ignore_ascii_case(key))
}
