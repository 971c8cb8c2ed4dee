// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Sends one request to a server, and carries its progress, logs and questions back to the client.
//!
//! The two may speak different revisions. Before 2026-07-28 a question is asked while the request
//! stays open. Since then it ends the request, and the client comes back with the answers.

use std::sync::Arc;
use std::time::Duration;

use authority::Secrets;
use mcp_catalog::{Context, Error, ErrorKind, Object};
use mcp_client::{Asked, Client, Request, Round};
use serde_json::{Value, json};

use super::parked::{ParkedCalls, withdrawn};
use crate::backend::{Permission, ROUND, Setup, masked};
use crate::base::internal;

/// Keys of a memo, beside [`ROUND`]: the server's own state, or the ticket of a parked call.
const STATE: &str = "state";
const TICKET: &str = "ticket";

/// A client that waits for each answer has no other end to a server that asks for ever.
const MAX_ROUNDS: u32 = 32;
/// How much longer each round waits when a server has asked only to be called again.
const POLL_STEP: Duration = Duration::from_millis(50);

/// One client's request, on its way to a server.
pub(crate) struct Relay<'a, C> {
    pub(crate) context: &'a Context<C>,
    /// As [`Run::round`](crate::backend::Run::round).
    pub(crate) round: Option<&'a str>,
    /// Absent for the bridge, whose server is a hub and sees to all this itself.
    pub(crate) upstream: Option<ForUpstream<'a>>,
}

/// What the hub adds when it relays an account's request to an upstream.
pub(crate) struct ForUpstream<'a> {
    /// Where to keep a request that an older server holds open while a newer client is away.
    pub(super) parked: &'a ParkedCalls,
    pub(super) account: &'a str,
    /// A request that waits for its client's answer ends when this goes.
    pub(super) permission: &'a Arc<dyn Permission>,
    /// For the secrets to mask in progress, logs and questions.
    pub(super) setup: &'a Setup,
}

/// Why a relayed request has no result.
pub(crate) enum RelayError {
    /// The client's side ended it, which a question for the client does too. Pass this on as it is.
    Client(Error),
    /// The server failed or refused.
    Server(mcp_client::Error),
    /// Its permission went while it waited for the client.
    Withdrawn,
    /// The server's answer cannot be used, for this reason.
    Unusable(String),
}

impl<C: Send + Sync + 'static> Relay<'_, C> {
    /// Returns the server's result, after as many rounds of questions as it takes.
    pub(crate) async fn send(
        &self,
        server: &Client,
        request: Request,
    ) -> Result<Object, RelayError> {
        let mut round = self.start_or_resume(server, self.with_reports(request)).await?;
        for count in 0..MAX_ROUNDS {
            round = match round {
                Round::Done(result) => return Ok(result),
                Round::Asked(asked) => {
                    if asked.questions().is_empty() {
                        tokio::time::sleep(POLL_STEP * count).await;
                    }
                    Box::pin(self.ask_client(asked)).await?
                }
                _ => {
                    return Err(RelayError::Unusable(
                        "it is of a kind that cannot be relayed".into(),
                    ));
                }
            };
        }
        Err(RelayError::Unusable(format!("it asked for over {MAX_ROUNDS} rounds")))
    }

    /// Asks the server for the progress and logs that the client wants.
    fn with_reports(&self, mut request: Request) -> Request {
        if self.context.wants_progress() {
            let (context, secrets) = (self.context.clone(), self.secrets());
            request = request.with_progress(move |progress| {
                if let Some(progress) = masked(progress, &secrets()) {
                    context.progress(progress);
                }
            });
        }
        if let Some(level) = self.context.log_level() {
            let (context, secrets) = (self.context.clone(), self.secrets());
            request = request.with_logs(level, move |message| {
                if let Some(message) = masked(message, &secrets()) {
                    context.log(message);
                }
            });
        }
        request
    }

    /// Gives the secrets to mask when it is called, since a token may be refreshed meanwhile.
    fn secrets(&self) -> impl Fn() -> Arc<Secrets> + Send + Sync + use<C> {
        let service = self.upstream.as_ref().map(|it| {
            (it.setup.shared.clone(), it.setup.service.clone(), it.setup.shared.secrets())
        });
        move || match &service {
            Some((shared, service, earlier)) => {
                shared.secrets().hidden_from_agents_since(earlier, &service.slug)
            }
            None => Arc::default(),
        }
    }

    /// Starts the request, or continues it from where the client's last round left it.
    async fn start_or_resume(
        &self,
        server: &Client,
        request: Request,
    ) -> Result<Round, RelayError> {
        let memo = self.context.memo();
        let noted = |key| memo.and_then(|memo| memo.get(key)).and_then(Value::as_str);
        // The owner has not seen answers that come with an approved call before any question.
        let were_asked_for = memo.is_some() || self.round.is_none();
        let answers = if were_asked_for { self.context.answers().clone() } else { Object::new() };
        let round = if let (Some(ticket), Some(upstream)) = (noted(TICKET), &self.upstream) {
            let mut asked = upstream.parked.resume(ticket).map_err(RelayError::Client)?;
            if !asked.questions().keys().all(|key| answers.contains_key(key)) {
                return Ok(Round::Asked(asked));
            }
            asked.attach(&request);
            Box::pin(asked.answer(answers)).await
        } else {
            server.round(request.with_answers(answers, noted(STATE))).await
        };
        round.map_err(RelayError::Server)
    }

    /// A stateless client's round ends here. Any other client is waited for.
    async fn ask_client(&self, asked: Box<Asked>) -> Result<Round, RelayError> {
        let ticket = asked.is_live().then(hub_store::random_id).transpose();
        let ticket = ticket.map_err(|error| RelayError::Client(internal(error)))?;
        let memo = json!({ROUND: self.round, STATE: asked.state(), TICKET: ticket});

        let questions = masked(asked.questions().clone(), &self.secrets()());
        let questions =
            questions.ok_or_else(|| RelayError::Unusable("it asks with a secret".into()))?;
        let answering = self.context.relay(questions, memo);
        let answers = match &self.upstream {
            Some(ForUpstream { permission, .. }) => tokio::select! {
                biased;
                answers = answering => answers,
                () = withdrawn(permission.as_ref()) => return Err(RelayError::Withdrawn),
            },
            None => answering.await,
        };
        let answers = match (answers, ticket) {
            (Ok(answers), _) => answers,
            (Err(error), Some(ticket)) if error.kind() == ErrorKind::InputRequired => {
                if let Some(upstream) = &self.upstream {
                    upstream.parked.park(
                        ticket,
                        upstream.account,
                        asked,
                        upstream.permission.clone(),
                    );
                }
                return Err(RelayError::Client(error));
            }
            // The server is in the middle of the call, and may manage without the answer.
            (Err(error), Some(_)) if error.kind() != ErrorKind::Cancelled => Object::new(),
            (Err(error), _) => return Err(RelayError::Client(error)),
        };
        if let Some(upstream) = &self.upstream
            && !upstream.permission.still_stands(None).await
        {
            return Err(RelayError::Withdrawn);
        }
        asked.answer(answers).await.map_err(RelayError::Server)
    }
}
