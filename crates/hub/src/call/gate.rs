// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The step of a call where the owner is asked.

use std::time::Duration;

use authority::Verdict;
use hub_api::{Approval, ApprovalFields, ApprovalStatus, Outcome, Result};
use hub_store::{Claim, Entry, random_id};
use mcp_catalog::{Context, Object, Progress, ToolResult};
use mcp_registry::ErrorCode;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::resolve::{Judgement, Target};
use crate::backend::{Finished, ROUND};
use crate::base::Caller;
use crate::call::Core;

/// Another process may decide, so the store is the only place to hear of it.
const POLL: Duration = Duration::from_millis(50);
const PROGRESS_EVERY: Duration = Duration::from_secs(2);

/// One call's dealings with approvals.
pub(super) struct Gate<'a> {
    core: &'a Core,
    waited: Option<Waited>,
    used: Option<Used>,
}

pub(super) enum Passage {
    Open,
    /// The call has waited, or the state has changed: decide it afresh.
    CheckAgain,
    Closed(Finished),
}

struct Waited {
    approval: String,
    since: Instant,
    /// How the wait ended, if the approval was decided.
    found: Option<ApprovalStatus>,
}

struct Used {
    approval: String,
    round: String,
    next_fingerprint: String,
}

impl<'a> Gate<'a> {
    pub(super) fn new(core: &'a Core) -> Self {
        Self { core, waited: None, used: None }
    }

    /// Whether there can be an approval for this call. Most calls never touch the store.
    pub(super) fn is_concerned(&self, judgement: &Judgement) -> bool {
        judgement.verdict() == Verdict::Ask
            || judgement.assessment.coverage.is_some()
            || self.waited.is_some()
    }

    pub(super) async fn pass(
        &mut self,
        target: &Target,
        judgement: &Judgement,
        arguments: &Object,
        context: &Context<Caller>,
        entry: &mut Entry,
    ) -> Result<Passage> {
        let shared = &self.core.shared;
        // Objects are sorted by key, so the order in which the client wrote them does not matter.
        let whole = json!(arguments).to_string();
        let call = shared.store.keys().hash(&[
            context.caller().account(),
            &target.service.stored.definition,
            &json!(*target.offered.tool.spec).to_string(),
            &whole,
        ]);
        if judgement.verdict() == Verdict::Allow {
            entry.approval = self.spend_unneeded(call).await?;
            return Ok(Passage::Open);
        }
        if whole.len() > shared.config.max_approval_bytes {
            let limit = shared.config.max_approval_bytes;
            let text = format!("the call needs approval, but its arguments are over {limit} bytes");
            return Ok(closed(Outcome::Invalid, ToolResult::error(text)));
        }
        if let Some(Waited { approval, found: Some(ApprovalStatus::Rejected), .. }) = &self.waited {
            let id = approval.clone();
            shared.store.close_approval(id, ApprovalStatus::Rejected).await?;
            return Ok(rejected(approval));
        }

        let round = context.memo().and_then(|memo| memo.get(ROUND)).and_then(Value::as_str);
        let fingerprint =
            round.map_or_else(|| call.clone(), |round| shared.store.keys().hash(&[&call, round]));
        let question = self.question(target, judgement, arguments, context.caller())?;
        let new_id = question.id.clone();
        let (epoch, max_pending) = (target.snapshot.epoch, shared.config.max_pending_approvals);
        let claim = shared.store.claim_approval(fingerprint, question, max_pending, epoch);
        match claim.await? {
            None => Ok(Passage::CheckAgain),
            Some(Claim::Granted(approval)) => {
                let round = random_id()?;
                let next_fingerprint = shared.store.keys().hash(&[&call, &round]);
                entry.approval = Some(approval.id.clone());
                self.used = Some(Used { approval: approval.id, round, next_fingerprint });
                Ok(Passage::Open)
            }
            Some(Claim::Rejected(approval)) => Ok(rejected(entry.approval.insert(approval.id))),
            Some(Claim::Pending(approval)) => {
                if approval.id == new_id {
                    self.core.notices.announce(shared, &approval);
                }
                entry.approval = Some(approval.id.clone());
                self.wait(&approval, epoch, context).await
            }
            Some(Claim::TooMany) => {
                let text = format!(
                    "the call needs approval, but this account has {max_pending} pending already; \
                     try again when the owner has decided some"
                );
                entry.detail = Some("too many approvals are pending".to_owned());
                Ok(closed(Outcome::Unavailable, ErrorCode::Busy.result(text)))
            }
        }
    }

    /// What the service must put in its memo for the next round to count as this call.
    pub(super) fn round(&self) -> Option<&str> {
        self.used.as_ref().map(|used| used.round.as_str())
    }

    /// Lets the approval that this round used serve the next round, and nothing else.
    pub(super) async fn allow_next_round(&mut self) {
        let Some(Used { approval, next_fingerprint, .. }) = self.used.take() else { return };
        let store = &self.core.shared.store;
        let extended = store.extend_approval(approval, next_fingerprint);
        if let Err(error) = extended.await {
            tracing::warn!(%error, "the call's next round will need a new approval");
        }
    }

    /// Uses up the approval of a call that has since become allowed, as `approve --always` makes
    /// it. Left open, it would outlast the rule.
    async fn spend_unneeded(&self, fingerprint: String) -> Result<Option<String>> {
        let store = &self.core.shared.store;
        let Some(found) = store.approval_for(&fingerprint)? else {
            return Ok(None);
        };
        let is_approved = found.status == ApprovalStatus::Approved;
        let status = match found.status {
            ApprovalStatus::Approved => ApprovalStatus::Used,
            ApprovalStatus::Pending => ApprovalStatus::Expired,
            other => other,
        };
        let id = found.id.clone();
        store.close_approval(id, status).await?;
        Ok(is_approved.then_some(found.id))
    }

    fn question(
        &self,
        target: &Target,
        judgement: &Judgement,
        arguments: &Object,
        caller: &Caller,
    ) -> Result<Approval> {
        let (tool, assessment) = (&target.offered, &judgement.assessment);
        let mut masking = self.core.masking(&target.snapshot);
        let arguments = masking.arguments(arguments, &tool.argument_mask);
        // A rule that would spell out a masked value is not offered.
        let unless_secret = |rules: &Vec<String>| {
            let is_plain = rules.iter().all(|rule| masking.text(rule) == *rule);
            if is_plain { rules.clone() } else { Vec::new() }
        };
        let reasons = judgement.decision.reasons.iter();
        let now = self.core.shared.now();
        Ok(Approval::from(ApprovalFields {
            id: random_id()?,
            account: caller.account().to_owned(),
            service: target.service.slug().to_string(),
            tool: tool.exposed.name().to_owned(),
            arguments,
            status: ApprovalStatus::Pending,
            suggest: unless_secret(&assessment.suggest),
            collapsed: unless_secret(&assessment.collapsed),
            capability: judgement.capability(tool).to_string(),
            risk: judgement.risk(tool),
            summary: assessment.summary.as_deref().map(|summary| masking.text(summary)),
            reasons: reasons.map(|reason| masking.text(&reason.to_string())).collect(),
            created_at: now,
            expires_at: now.plus(self.core.shared.config.approval_lifetime),
        }))
    }

    async fn wait(
        &mut self,
        approval: &Approval,
        epoch: i64,
        context: &Context<Caller>,
    ) -> Result<Passage> {
        let shared = &self.core.shared;
        let clock = &shared.config.clock;
        let earlier = self.waited.take();
        // An identical call got the approval that this one waited for, so the owner has spoken.
        let is_outrun = earlier.as_ref().is_some_and(|waited| {
            matches!(waited.found, Some(ApprovalStatus::Approved | ApprovalStatus::Used))
        });
        let since = earlier.map_or_else(|| clock.instant(), |waited| waited.since);
        let Approval { id, account, tool, .. } = approval;
        tracing::info!(id, account, tool, "a call needs approval");
        let mut report_at = Instant::now();
        while !is_outrun
            && clock.since(since) < shared.config.approval_wait
            && !self.core.is_closing()
        {
            if report_at <= Instant::now() {
                // In small steps, since the tool's own progress has to rise above it.
                let progress = Progress::new(clock.since(since).as_secs_f64() / 1e6);
                let message = format!("waiting for the owner to approve `{id}`");
                context.progress(progress.with_message(message));
                report_at += PROGRESS_EVERY;
            }
            tokio::time::sleep(POLL).await;
            let status = shared.store.approval_status(id)?;
            let is_open =
                status == Some(ApprovalStatus::Pending) && shared.now() < approval.expires_at;
            if !is_open || !shared.store.is_at(epoch)? {
                self.waited = Some(Waited { approval: id.clone(), since, found: status });
                return Ok(Passage::CheckAgain);
            }
        }
        let text = format!(
            "This call needs the owner's approval and has not run. Tell the user that approval \
             `{id}` is waiting, then repeat the same call later, with exactly the same arguments. \
             The request expires at {}.",
            approval.expires_at
        );
        let meta = json!({"id": id, "expiresAt": approval.expires_at});
        Ok(closed(Outcome::Pending, ToolResult::error(text).with_meta("housekey/approval", meta)))
    }
}

fn rejected(id: &str) -> Passage {
    let text = format!(
        "The owner rejected this call (approval `{id}`). It has not run; do not repeat it."
    );
    closed(Outcome::Rejected, ToolResult::error(text))
}

fn closed(outcome: Outcome, result: ToolResult) -> Passage {
    Passage::Closed(Finished { result, outcome })
}
