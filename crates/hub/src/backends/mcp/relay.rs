// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Passes one request to a server, and its progress, questions and result back, across eras.

use std::collections::BTreeSet;
use std::time::Duration;

use house_model::Kind;
use hub_api::Outcome;
use mcp_catalog::{Context, Error, ErrorKind, Object, ToolResult};
use mcp_client::{Asked, Request, Round};
use mcp_core::code;
use mcp_registry::ErrorCode;
use serde_json::{Value, json};

use super::Upstream;
use super::upstream::means_down;
use crate::backend::{Finished, ROUND, Run, Sender, failed_during_call};
use crate::base::{Caller, internal};

/// Keys of a memo, beside [`ROUND`]: the server's own state, or the ticket of a parked call.
const STATE: &str = "state";
const TICKET: &str = "ticket";

/// Keys of `_meta` that only the hub may set.
const PRINCIPAL: &str = "hub/principal";
const ROLES: &str = "hub/roles";

/// A client that waits for each answer has no other end to a server that asks for ever.
const MAX_ROUNDS: u32 = 32;
/// How much longer each round waits when a server has asked only to be called again.
const POLL_STEP: Duration = Duration::from_millis(50);

enum Failure {
    /// The client gets this error as it is.
    Request(Error),
    /// The server gave no answer. The text says whether it may have acted.
    Service(Outcome, String),
}

impl Upstream {
    pub(crate) async fn call_tool(&self, run: Run<'_>) -> Result<Finished, Error> {
        let sender = Sender { context: &run.context, grants: run.grants, round: run.round };
        let request = Request::call_tool(run.tool.spec.name(), run.arguments);
        match self.exchange(request, &sender).await.and_then(|result| {
            ToolResult::try_from(result).map_err(|error| self.misbehaved(error.message()))
        }) {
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
        let mut round = self.resume(request, sender.context).await?;
        for count in 0..MAX_ROUNDS {
            round = match round {
                Round::Done(result) => return Ok(result),
                Round::Asked(asked) => {
                    if asked.questions().is_empty() {
                        tokio::time::sleep(POLL_STEP * count).await;
                    }
                    Box::pin(self.put_to_client(asked, sender)).await?
                }
                _ => return Err(self.misbehaved("it is of a kind that cannot be relayed")),
            };
        }
        Err(self.misbehaved(&format!("it asked for over {MAX_ROUNDS} rounds")))
    }

    /// Adds what the client sent beside the request itself, and what the hub says of the client.
    fn address(
        &self,
        mut request: Request,
        sender: &Sender<'_>,
    ) -> Result<Request, mcp_client::Error> {
        let (context, service) = (sender.context, &self.setup.service);
        let account = &context.caller().account;
        for (key, value) in context.unknown_params() {
            // The hub offers no tasks, and has put the server's own name in a completion's `ref`.
            if key != "task" && key != "ref" {
                request = request.with_param(key, value.clone());
            }
        }
        for (key, value) in context.meta() {
            if key != PRINCIPAL && key != ROLES {
                request = request.with_meta(key, value.clone());
            }
        }
        let mut answerable = context.client_capabilities().clone();
        answerable.retain(|key, _| matches!(key.as_str(), "elicitation" | "sampling" | "roots"));
        request = request.with_capabilities(answerable).with_party(account.clone());

        if let Some(milliseconds) = service.timeout_ms.filter(|&milliseconds| milliseconds > 0) {
            let stated = Duration::from_millis(milliseconds);
            request = request.with_timeout(mcp_registry::effective_timeout(Some(stated)));
        }
        if context.wants_progress() {
            let context = context.clone();
            request = request.with_progress(move |progress| context.progress(progress));
        }
        if let Some(level) = context.log_level() {
            let context = context.clone();
            request = request.with_logs(level, move |message| context.log(message));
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

    /// Starts the request, or continues it from where the client's last round left it.
    async fn resume(&self, request: Request, context: &Context<Caller>) -> Result<Round, Failure> {
        let noted = |key| context.memo().and_then(|memo| memo.get(key)).and_then(Value::as_str);
        let answers = context.answers().clone();
        let round = if let Some(ticket) = noted(TICKET) {
            let mut asked = self.parked.resume(ticket).map_err(Failure::Request)?;
            if !asked.questions().keys().all(|key| answers.contains_key(key)) {
                return Ok(Round::Asked(asked));
            }
            asked.attach(&request);
            Box::pin(asked.answer(answers)).await
        } else {
            let client = self.client().ok_or_else(|| self.not_run("its connection was lost"))?;
            client.round(request.with_answers(answers, noted(STATE))).await
        };
        round.map_err(|error| self.failure(error))
    }

    /// A stateless client's round ends here. Any other client is waited for.
    async fn put_to_client(
        &self,
        asked: Box<Asked>,
        sender: &Sender<'_>,
    ) -> Result<Round, Failure> {
        let context = sender.context;
        let ticket = asked.is_live().then(hub_store::random_id).transpose();
        let ticket = ticket.map_err(|error| Failure::Request(internal(error)))?;
        let memo = json!({ROUND: sender.round, STATE: asked.state(), TICKET: ticket});
        let answers = match (context.relay(asked.questions().clone(), memo).await, ticket) {
            (Ok(answers), _) => answers,
            (Err(error), Some(ticket)) if error.kind() == ErrorKind::InputRequired => {
                self.parked.park(ticket, context.caller().account(), asked);
                return Err(Failure::Request(error));
            }
            // The server is in the middle of the call, and may manage without the answer.
            (Err(error), Some(_)) if error.kind() != ErrorKind::Cancelled => Object::new(),
            (Err(error), _) => return Err(Failure::Request(error)),
        };
        asked.answer(answers).await.map_err(|error| self.failure(error))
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
        if !error.may_have_acted() {
            return self.not_run(&error.to_string());
        }
        let is_late = error.kind() == mcp_client::ErrorKind::Timeout;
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
