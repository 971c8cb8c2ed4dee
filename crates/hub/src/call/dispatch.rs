// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The one path of every call: grant, arguments, availability, approval, audit, run, audit.

use std::sync::Arc;

use authority::{Risk, Verdict};
use hub_api::Outcome;
use mcp_catalog::{
    Context, Dispatch, Error, ErrorKind, Object, Refusal, ToolCall, ToolResult, ToolSpec,
};
use mcp_registry::ErrorCode;

use super::gate::{Gate, Passage};
use super::refusal;
use super::resolve::{Resolved, Target, resolve};
use crate::backend::{Finished, Masking, Recorder, Run};
use crate::base::Caller;
use crate::call::Core;
use crate::state::Service;

/// What the client gets.
type Answer = Result<ToolResult, Error>;

impl Dispatch<Caller> for Core {
    async fn call(&self, call: ToolCall, context: Context<Caller>) -> Answer {
        let caller = context.caller();
        let permit = self.in_flight.enter(caller);
        let record = Recorder::open(&self.shared, &caller.account, clip(call.name())).await;
        let mut flow = Flow { core: self, context: &context, record: record.map_err(unaudited)? };
        if permit.is_none() {
            let reason = "this account has too many calls in flight; try again when one has ended";
            flow.note(Outcome::Unavailable, reason);
            return Ok(ErrorCode::Busy.result(reason));
        }
        let spec = call.spec().clone();
        flow.govern(spec, call.into_arguments()).await.unwrap_or_else(|error| {
            flow.note(Outcome::Unavailable, &error.to_string());
            Ok(ToolResult::error(format!("the call was not run, because {error}")))
        })
    }

    async fn refused(&self, refusal: Refusal<'_>, caller: &Caller) {
        refusal::record(self, refusal, caller).await;
    }
}

/// One call on its way.
struct Flow<'a> {
    core: &'a Core,
    context: &'a Context<Caller>,
    record: Recorder<'a>,
}

impl Flow<'_> {
    /// The error is the store's, and means that nothing ran.
    async fn govern(
        &mut self,
        mut spec: Arc<ToolSpec>,
        mut arguments: Object,
    ) -> hub_api::Result<Answer> {
        let caller = self.context.caller();
        let mut gate = Gate::new(self.core);
        // After each wait for the owner, everything is checked again from the top.
        loop {
            let target = match resolve(self.core, caller, spec.name()).await? {
                Resolved::Held(target) => target,
                Resolved::Undiscovered(snapshot, service) => {
                    let masking = self.core.masking(&snapshot);
                    let outage = service.outage().unwrap_or_else(|| "is starting".to_owned());
                    return Ok(self.unavailable(&service, &outage, &masking));
                }
                Resolved::NotHeld(_) | Resolved::Unknown(_) => return Ok(self.deny(&spec)),
            };
            let current = target.offered.spec_for(caller);
            if !Arc::ptr_eq(current, &spec) {
                spec = current.clone();
                arguments = match ToolCall::new(spec.clone(), arguments.into()) {
                    Ok(call) => call.into_arguments(),
                    Err(error) => {
                        self.note(Outcome::Invalid, "the tool changed while the call waited");
                        return Ok(Err(error));
                    }
                };
            }
            let mut masking = self.describe(&target, &arguments);
            if let Some(outage) = target.service.outage() {
                return Ok(self.unavailable(&target.service, &outage, &masking));
            }
            let judgement = match target.judge(caller, &arguments).await {
                Ok(judgement) => judgement,
                Err(result) => {
                    let refused = Finished { result, outcome: Outcome::Invalid };
                    return Ok(self.finish(&target, &masking, Ok(refused)));
                }
            };
            self.record.entry.capability = Some(judgement.capability(&target.offered));
            if judgement.verdict() == Verdict::Deny {
                return Ok(self.deny(&spec));
            }
            if gate.is_concerned(&judgement) {
                let entry = &mut self.record.entry;
                match Box::pin(gate.pass(&target, &judgement, &arguments, self.context, entry))
                    .await?
                {
                    Passage::Open => {}
                    Passage::CheckAgain => continue,
                    Passage::Closed(Finished { result, outcome }) => {
                        self.record.entry.outcome = outcome;
                        return Ok(Ok(result));
                    }
                }
            }
            let is_approved = self.record.entry.approval.is_some();
            let is_read = judgement.risk(&target.offered) == Risk::Read
                && !judgement.assessment.is_risk_claimed;
            if is_approved || !is_read {
                self.record.start().await?;
            }
            let run = Run {
                tool: &target.offered.tool,
                arguments,
                assessment: &judgement.assessment,
                grants: target.grants(caller),
                round: gate.round(),
                masking: &masking,
                context: self.context.clone(),
            };
            let ran = target.service.backend().run(run).await;
            if ran.as_ref().is_err_and(|error| error.kind() == ErrorKind::InputRequired) {
                Box::pin(gate.allow_next_round()).await;
            }
            if hub_store::oauth_settings(&target.service.declared).is_some()
                && let Ok(snapshot) = self.core.snapshot()
            {
                masking.learn(snapshot.credentials.clone());
            }
            return Ok(self.finish(&target, &masking, ran));
        }
    }

    /// Puts the tool and its masked arguments in the record.
    fn describe(&mut self, target: &Target, arguments: &Object) -> Masking {
        let mut masking = self.core.masking(&target.snapshot);
        let entry = &mut self.record.entry;
        target.name_in(entry);
        if target.service.declared.log_bodies {
            let masked = masking.arguments(arguments, &target.offered.argument_mask);
            entry.arguments = Some(masking.bounded(&masked));
        }
        masking
    }

    fn finish(
        &mut self,
        target: &Target,
        masking: &Masking,
        ran: Result<Finished, Error>,
    ) -> Answer {
        let (entry, mask) = (&mut self.record.entry, &target.offered.result_mask);
        let logs_bodies = target.service.declared.log_bodies;
        match ran {
            Ok(Finished { result, outcome }) => {
                entry.outcome = outcome;
                entry.result = logs_bodies.then(|| masking.bounded(&masking.result(&result, mask)));
                Ok(result)
            }
            Err(error) => {
                entry.outcome = match error.kind() {
                    ErrorKind::InputRequired => Outcome::InputRequired,
                    ErrorKind::Cancelled => Outcome::Cancelled,
                    ErrorKind::InvalidArguments => Outcome::Invalid,
                    _ => Outcome::Error,
                };
                let may_quote = logs_bodies && mask.is_empty();
                entry.detail = may_quote.then(|| masking.text(error.message()));
                Err(masking.relayed(error))
            }
        }
    }

    fn deny(&mut self, spec: &ToolSpec) -> Answer {
        self.note(Outcome::Denied, refusal::NOT_HELD);
        Err(Error::unknown_tool(spec.name()))
    }

    fn unavailable(&mut self, service: &Service, outage: &str, masking: &Masking) -> Answer {
        let outage = masking.text(outage);
        let reason = outage.lines().next().unwrap_or_default();
        let reason = format!("the service `{}` {reason}", service.slug());
        self.record.entry.service = Some(service.slug().clone());
        self.note(Outcome::Unavailable, &reason);
        Ok(ToolResult::error(format!("the call was not run, because {reason}")))
    }

    fn note(&mut self, outcome: Outcome, detail: &str) {
        self.record.entry.outcome = outcome;
        self.record.entry.detail = Some(detail.to_owned());
    }
}

/// A name is the client's text, of any length.
pub(super) fn clip(name: &str) -> &str {
    name.get(..name.floor_char_boundary(256)).unwrap_or_default()
}

pub(super) fn unaudited(error: hub_api::Error) -> Error {
    tracing::error!(%error, "a call was refused and is not on record");
    Error::internal(format!("the call was not run, because {error}"))
}
