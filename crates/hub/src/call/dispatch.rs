// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The one path of every call: it is judged, the verdict is carried out, and all of it is recorded.

use std::sync::Arc;

use authority::Risk;
use hub_api::Outcome;
use mcp_catalog::{
    Context, Dispatch, Error, ErrorKind, Object, Refusal, ToolCall, ToolResult, ToolSpec,
};
use mcp_registry::ErrorCode;
use serde_json::Value;

use super::attempt::{Attempt, Given, Judged, allowance};
use super::catalog::WaitedForStart;
use super::gate::{Gate, Unneeded};
use super::judge::{Cause, Verdict};
use super::permission::CallPermission;
use super::resolve::{Resolved, Target, resolve, resolve_once_started};
use super::{Core, gate, reason, refusal};
use crate::backend::{
    Finished, Masking, Permission, ROUND, Recorder, Run, WITHDRAWN, masked_result,
};
use crate::base::Caller;
use crate::state::OfService;

/// What the client gets.
type Answer = Result<ToolResult, Error>;

impl Dispatch<Caller> for Core {
    async fn call(&self, call: ToolCall, context: Context<Caller>) -> Answer {
        let spec = call.spec().clone();
        self::call(self, spec, call.into_arguments(), &context).await
    }

    async fn refused(&self, refusal: Refusal<'_>, caller: &Caller) {
        refusal::record(self, refusal, caller).await;
    }
}

/// Judges, carries out and records a call whose arguments fit `spec`.
pub(super) async fn call(
    core: &Core,
    spec: Arc<ToolSpec>,
    arguments: Object,
    context: &Context<Caller>,
) -> Answer {
    let caller = context.caller();
    let permit = core.in_flight.enter(caller);
    // A stand-in has whatever name the agent wrote, which may hold a secret.
    let masked_name = spec.attachment::<OfService>().map(|_| masked_name(core, spec.name()));
    let name = masked_name.as_deref().unwrap_or(spec.name());
    let mut record = Recorder::open(&core.shared, caller, name).await.map_err(unaudited)?;
    record.entry.tool_use = caller.hook.as_ref().and_then(|hook| hook.tool_use.clone());
    let mut flow = Flow { core, context, record, gate: Gate::new(core), summary: None };
    match flow.answer(spec, arguments, permit.is_none()).await {
        Ok(answer) => answer,
        Err(error) => Ok(flow.not_run(&error.to_string())),
    }
}

/// One call on its way.
struct Flow<'a> {
    core: &'a Core,
    context: &'a Context<Caller>,
    record: Recorder<'a>,
    gate: Gate<'a>,
    /// An action on a house in words, if its record may have that.
    summary: Option<String>,
}

/// What a call does once a verdict has been carried out.
enum Next {
    Run,
    JudgeAgain,
    Answer(Answer),
}

impl Flow<'_> {
    /// The error is the store's, and means that nothing ran.
    async fn answer(
        &mut self,
        mut spec: Arc<ToolSpec>,
        mut arguments: Object,
        has_too_many_calls: bool,
    ) -> hub_api::Result<Answer> {
        let (core, context) = (self.core, self.context);
        let caller = context.caller();
        let mut has_listed_again = false;
        // After each wait for the owner, everything is looked up and judged again.
        loop {
            let resolved = if has_too_many_calls || spec.attachment::<WaitedForStart>().is_some() {
                resolve(core, caller, spec.name())?
            } else {
                resolve_once_started(core, caller, spec.name()).await?.0
            };
            let target = resolved.held_tool(caller);
            let mut masking = core.masking(&resolved.snapshot);
            if let Some(target) = target {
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
            }
            if let Some(target) = target.or_else(|| resolved.native_tool()) {
                target.name_in(&mut self.record.entry);
                // A flood of calls over the limit must not fill the trail with their bodies.
                if target.service.declared.log_bodies && !has_too_many_calls {
                    self.record.set_arguments(
                        masking.bounded_arguments(&arguments, &target.offered.argument_mask),
                    );
                }
            }

            let waited_for = self.gate.waited_for().map(str::to_owned);
            let attempt = Attempt {
                arguments: Given::Valid(&arguments),
                has_too_many_calls,
                round: context.memo().and_then(|memo| memo.get(ROUND)).and_then(Value::as_str),
                waited_for: waited_for.as_deref(),
                ..Attempt::new(core, caller, spec.name(), &resolved, target)
            };
            let judged = attempt.judge().await;
            if let Some(target) = target {
                self.record.entry.capability = Some(judged.capability(&target.offered));
                if judged.assessment.house_plan.is_some() && target.service.declared.log_bodies {
                    let summary = judged.assessment.summary.as_deref();
                    self.summary = summary.and_then(|summary| masking.summary(summary));
                    self.set_detail(None);
                }
            }

            // A server need not announce that it has changed a tool while the owner was deciding.
            let follows_decision = match judged.judgement.verdict {
                Verdict::RunOnce(_) => true,
                Verdict::Run => waited_for.is_some(),
                Verdict::Ask(_) | Verdict::Refuse(_) => false,
            };
            if let Some(target) = target.filter(|_| follows_decision)
                && target.service.declared.pin
                && !std::mem::replace(&mut has_listed_again, true)
                && let Some(features) = target.service.backend().features()
            {
                if let Err(cause) = features.list_again().await {
                    let cause = masking.text(cause.lines().next().unwrap_or_default());
                    return Ok(Ok(self.not_run(&format!("its pin cannot be checked: {cause}"))));
                }
                continue;
            }

            // A call that was never a matter for the owner has nothing to do in the store.
            let may_have_approval = judged.judgement.may_have_asked() || waited_for.is_some();
            let next = match judged.judgement.verdict {
                Verdict::Run if !may_have_approval => Next::Run,
                _ => Box::pin(self.carry_out(&attempt, &arguments, &judged, &masking)).await?,
            };
            match (next, target) {
                (Next::Run, Some(target)) => {
                    if self.take_turn(target, &judged).await? {
                        return self.run(&resolved, target, arguments, &judged, masking).await;
                    }
                }
                (Next::Run, None) => return Ok(self.deny(spec.name())),
                (Next::JudgeAgain, _) => {}
                (Next::Answer(answer), _) => return Ok(answer),
            }
        }
    }

    async fn carry_out(
        &mut self,
        attempt: &Attempt<'_>,
        arguments: &Object,
        judged: &Judged,
        masking: &Masking,
    ) -> hub_api::Result<Next> {
        // A rule has values of the call, and a reason may have part of a line or a path, which masking
        // would not know for part of a redacted argument.
        let may_quote = self.record.entry.arguments.is_some()
            && attempt.target.is_some_and(|target| target.offered.argument_mask.is_empty());
        let approval = match (&judged.judgement.verdict, attempt.target) {
            (Verdict::Refuse(cause), _) => {
                return Ok(Next::Answer(self.refuse(attempt, cause, judged, masking).await?));
            }
            (_, None) => return Ok(Next::Answer(self.deny(attempt.name))),
            (Verdict::Run, _) => {
                let Unneeded::Closed(approved) = self.gate.close_unneeded(attempt).await? else {
                    return Ok(Next::JudgeAgain);
                };
                self.record.entry.approval = approved;
                self.set_detail(judged.judgement.learned_rule().map(|rule| {
                    if may_quote {
                        masking.text(&rule)
                    } else {
                        "a learned rule covers the call".into()
                    }
                }));
                return Ok(Next::Run);
            }
            (Verdict::RunOnce(id), _) => {
                if !self.gate.claim(attempt, id).await? {
                    return Ok(Next::JudgeAgain);
                }
                self.record.entry.approval = Some(id.clone());
                return Ok(Next::Run);
            }
            (Verdict::Ask(Some(pending)), _) => pending,
            (Verdict::Ask(None), Some(target)) => {
                let question = gate::question(attempt, target, arguments, judged)?;
                let Some(asked) = self.gate.ask(attempt, question).await? else {
                    return Ok(Next::JudgeAgain);
                };
                &Box::new(asked)
            }
        };

        self.record.entry.approval = Some(approval.id.clone());
        if self.gate.wait(approval, attempt.resolved.snapshot.epoch, self.context).await? {
            return Ok(Next::JudgeAgain);
        }
        let why = judged.judgement.why_it_asks();
        let recorded = match why.as_deref().filter(|_| may_quote) {
            Some(why) => format!("it asks because {}", masking.text(why)),
            None if approval.risk == Risk::Critical => "it is critical, and needs approval".into(),
            None => "it needs approval".into(),
        };
        self.note(Outcome::Pending, &recorded);
        let why = why.map(|why| self.for_agent(&why));
        Ok(Next::Answer(Ok(gate::still_pending(approval, why))))
    }

    /// Records a refusal, and words it for the agent.
    async fn refuse(
        &mut self,
        attempt: &Attempt<'_>,
        cause: &Cause,
        judged: &Judged,
        masking: &Masking,
    ) -> hub_api::Result<Answer> {
        let result = match (cause, attempt.target) {
            (Cause::NoSuchTool | Cause::NotGranted, _) | (Cause::InvalidArguments(_), None) => {
                let answer = self.deny(attempt.name);
                if let Some(why) = attempt.resolved.why_held_back(attempt.caller, attempt.name) {
                    self.record.entry.detail = Some(why);
                }
                return Ok(answer);
            }
            (Cause::InvalidArguments(result), Some(target)) => {
                let refused = Finished { result: result.clone(), outcome: Outcome::Invalid };
                return Ok(self.finish(target, masking, Ok(refused)));
            }
            (Cause::OutsideTerms, _) => {
                let reasons = judged.judgement.reasons().join("; ");
                self.note(Outcome::Denied, &masking.own_text(&reasons));
                let parts = judged.parts_at_fault().map(|parts| format!("; {parts}"));
                let reasons = self.for_agent(&(reasons + &parts.unwrap_or_default()));
                ToolResult::error(format!(
                    "the call was refused and has not run, because {reasons}"
                ))
            }
            (Cause::TooManyCalls, _) => {
                self.note(Outcome::Unavailable, &cause.to_string());
                ErrorCode::Busy.result(cause.to_string())
            }
            (Cause::Outage(outage), _) => {
                let slug = attempt.resolved.service().map(|service| service.slug().clone());
                // Only the first line is for agents. The server's own output may follow it.
                let outage = masking.text(outage);
                let first_line = outage.lines().next().unwrap_or_default();
                let reason =
                    format!("the service `{}` {first_line}", slug.as_deref().unwrap_or_default());
                self.record.entry.service = slug;
                self.not_run(&reason)
            }
            (Cause::TooLargeToAsk { .. } | Cause::TooDeepToAsk, _) => {
                self.note(Outcome::Invalid, &cause.to_string());
                ToolResult::error(cause.to_string())
            }
            (Cause::TooManyPending { .. }, _) => {
                self.note(Outcome::Unavailable, "too many approvals are pending");
                ErrorCode::Busy.result(cause.to_string())
            }
            (Cause::Rejected { approval, reason }, _) => {
                self.core.shared.store.close_rejection(approval.clone()).await?;
                self.record.entry.approval = Some(approval.clone());
                self.note(Outcome::Rejected, &cause.to_string());
                let reason = reason.as_ref().map(|reason| format!(" The owner says: {reason}"));
                ToolResult::error(format!(
                    "The owner rejected this call (approval `{approval}`). It has not run; do not \
                     repeat it.{}",
                    reason.unwrap_or_default()
                ))
            }
            (Cause::StoreFailed(_), _) => self.not_run(&cause.to_string()),
        };
        Ok(Ok(result))
    }

    /// Counts and records a call that its role limits. Returns false if another call has taken the
    /// last turn since the verdict, and this one must be judged again.
    async fn take_turn(&mut self, target: &Target, judged: &Judged) -> hub_api::Result<bool> {
        let Some(budget) = judged.judgement.budget() else { return Ok(true) };
        let allowance = allowance(self.context.caller(), target, &budget.role, budget.limit);
        let has_turn = Box::pin(self.record.start_counted(allowance)).await?;
        if !has_turn {
            self.gate = Gate::new(self.core);
            self.record.entry.approval = None;
        }
        Ok(has_turn)
    }

    async fn run(
        &mut self,
        resolved: &Resolved,
        target: &Target,
        arguments: Object,
        judged: &Judged,
        mut masking: Masking,
    ) -> hub_api::Result<Answer> {
        let is_approved = self.record.entry.approval.is_some();
        let is_read =
            judged.risk(&target.offered) == Risk::Read && !judged.assessment.is_risk_claimed;
        let budget = judged.judgement.budget();
        let is_recorded = is_approved || !is_read || budget.is_some();
        if is_recorded && budget.is_none() {
            self.record.start().await?;
        }

        let caller = self.context.caller();
        let permission = Arc::new(CallPermission {
            core: self.core.this.clone(),
            caller: caller.clone(),
            tool: target.offered.spec_for(caller).clone(),
            backend: Arc::downgrade(target.service.backend()),
            was_approved: self.gate.round().is_some(),
            arguments: judged.judgement.depends_on_terms().then(|| arguments.clone()),
            counted_against: budget.map(|budget| budget.role.clone()),
        });
        // The record may have waited for the store while the owner was changing it.
        if is_recorded
            && self.core.has_changed_since(&resolved.snapshot)
            && !permission.still_stands(Some(&arguments)).await
        {
            self.note(Outcome::Denied, WITHDRAWN);
            return Ok(Ok(ToolResult::error(WITHDRAWN)));
        }
        let run = Run {
            permission,
            tool: &target.offered.tool,
            arguments,
            assessment: &judged.assessment,
            grants: resolved.snapshot.grants(caller, target.service.slug()),
            round: self.gate.round(),
            masking: &masking,
            context: self.context.clone(),
        };
        let ran = target.service.backend().run(run).await;
        if ran.as_ref().is_err_and(|error| error.kind() == ErrorKind::InputRequired) {
            Box::pin(self.gate.allow_next_round()).await;
        }
        // The call may have refreshed a token, which its result must not show either.
        if hub_store::oauth_settings(&target.service.declared).is_some()
            && let Ok(snapshot) = self.core.snapshot()
        {
            masking.learn(snapshot.secrets.clone());
        }
        Ok(self.finish(target, &masking, ran))
    }

    fn finish(
        &mut self,
        target: &Target,
        masking: &Masking,
        ran: Result<Finished, Error>,
    ) -> Answer {
        match ran {
            Ok(Finished { mut result, outcome }) => {
                self.record.entry.outcome = outcome;
                if outcome.is_refusal() {
                    self.set_detail(Some(reason::of_result(target, masking, &result, outcome)));
                }
                if target.service.declared.log_bodies {
                    let shown;
                    (result, shown) = masking.bounded_result(result, &target.offered.result_mask);
                    self.record.entry.result = Some(shown);
                }
                let (known, slug) = (self.core.shared.secrets(), target.service.slug());
                Ok(masked_result(result, &known.hidden_from_agents_since(masking.at_start(), slug)))
            }
            Err(error) => {
                let outcome = match error.kind() {
                    ErrorKind::InputRequired => Outcome::InputRequired,
                    ErrorKind::Cancelled => Outcome::Cancelled,
                    ErrorKind::InvalidArguments => Outcome::Invalid,
                    _ => Outcome::Error,
                };
                self.record.entry.outcome = outcome;
                self.set_detail(reason::of_error(target, masking, error.message(), outcome));
                Err(masking.relayed(error))
            }
        }
    }

    /// For words that may repeat some of the call. Masking a short secret in them would let the agent
    /// try guesses at it.
    fn for_agent(&self, text: &str) -> String {
        self.core.shared.secrets().hidden_from_agents("").mask_text(text).into_owned()
    }

    /// Answers as if there were no such tool.
    fn deny(&mut self, name: &str) -> Answer {
        self.note(Outcome::Denied, &Cause::NotGranted.to_string());
        Err(Error::unknown_tool(name))
    }

    fn not_run(&mut self, reason: &str) -> ToolResult {
        self.note(Outcome::Unavailable, reason);
        ToolResult::error(format!("the call was not run, because {reason}"))
    }

    fn note(&mut self, outcome: Outcome, detail: &str) {
        self.record.entry.outcome = outcome;
        self.set_detail(Some(detail.to_owned()));
    }

    fn set_detail(&mut self, detail: Option<String>) {
        self.record.entry.detail = match (&self.summary, detail) {
            (Some(summary), Some(detail)) => Some(format!("{summary}: {detail}")),
            (summary, detail) => detail.or_else(|| summary.clone()),
        };
    }
}

/// A name that the client wrote, as a record has it.
pub(super) fn masked_name(core: &Core, name: &str) -> String {
    let mut name = core.masking(&core.state.last_loaded()).text(name);
    name.truncate(name.floor_char_boundary(256));
    name
}

pub(super) fn unaudited(error: hub_api::Error) -> Error {
    tracing::error!(%error, "a call was refused and is not on record");
    Error::internal(format!("the call was not run, because {error}"))
}
