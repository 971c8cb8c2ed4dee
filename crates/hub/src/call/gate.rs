// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Carries out a verdict that involves the owner: asks, waits, and uses an approval up.
//!
//! It decides nothing. The store checks each step against what the judge saw, and if another call
//! or process came first, the call is judged again.

use std::time::Duration;

use authority::ToolRule;
use hub_api::{Approval, ApprovalFields, ApprovalStatus, Result};
use hub_store::{HeldFile, random_id};
use mcp_catalog::{Context, Object, Progress, ToolResult};
use serde_json::json;
use tokio::time::Instant;

use super::Core;
use super::attempt::{Attempt, Judged};
use super::resolve::Target;
use crate::backend::Shown;
use crate::base::Caller;

/// Another process may decide, so the store is the only place to hear of it.
const POLL: Duration = Duration::from_millis(50);
const PROGRESS_EVERY: Duration = Duration::from_secs(2);

/// What one call has done about approvals so far.
pub(super) struct Gate<'a> {
    core: &'a Core,
    waited: Option<Waited>,
    used: Option<Used>,
    /// The approval that other processes are told this call waits for. It is kept while the call is
    /// judged again, so that an approved call never seems to have gone before it runs.
    waiter: Option<Box<(String, HeldFile)>>,
    has_met_rejection: bool,
}

/// What became of the approval of a call that needs none.
pub(super) enum Unneeded {
    /// It is closed, or there was none. This is its id if the owner had approved it.
    Closed(Option<String>),
    /// The owner may have decided since the verdict, so the call must be judged again.
    Changed,
}

struct Waited {
    approval: String,
    since: Instant,
    was_approved: bool,
}

struct Used {
    approval: String,
    round: String,
    next_fingerprint: String,
}

impl<'a> Gate<'a> {
    pub(super) fn new(core: &'a Core) -> Self {
        Self { core, waited: None, used: None, waiter: None, has_met_rejection: false }
    }

    /// The approval that the call last waited for.
    pub(super) fn waited_for(&self) -> Option<&str> {
        self.waited.as_ref().map(|waited| waited.approval.as_str())
    }

    /// What the service must put in its memo for the next round to count as this call.
    pub(super) fn round(&self) -> Option<&str> {
        self.used.as_ref().map(|used| used.round.as_str())
    }

    /// Stores a new approval and announces it. `None` means that the call must be judged again.
    pub(super) async fn ask(
        &self,
        attempt: &Attempt<'_>,
        question: Approval,
    ) -> Result<Option<Approval>> {
        let shared = &self.core.shared;
        let fingerprint = attempt.fingerprint().of_round.clone();
        let (limit, epoch) = (shared.config.max_pending_approvals, attempt.resolved.snapshot.epoch);
        let stored = shared.store.request_approval(question, fingerprint, limit, epoch).await?;
        if let Some(approval) = &stored {
            self.core.notices.announce(shared, approval);
        }
        Ok(stored)
    }

    /// Waits for the owner. Returns true if the call should be judged again, because the approval
    /// was decided or the state has changed, and false if the wait is over.
    pub(super) async fn wait(
        &mut self,
        approval: &Approval,
        epoch: i64,
        context: &Context<Caller>,
    ) -> Result<bool> {
        let shared = &self.core.shared;
        let clock = &shared.config.clock;
        let Approval { id, account, tool, .. } = approval;
        tracing::info!(id, account, tool, "a call needs approval");

        let since = match self.waited.take() {
            // An identical call used the approval that this one waited for. The owner has answered,
            // so this one does not wait a second time.
            Some(earlier) if earlier.was_approved => return Ok(false),
            Some(earlier) => earlier.since,
            None => clock.instant(),
        };
        let wait = match &context.caller().hook {
            Some(hook) => Duration::from_millis(hook.setting.wait_ms),
            None => shared.config.approval_wait,
        };
        let mut report_at = Instant::now();
        while clock.since(since) < wait && !self.core.is_closing() {
            self.show_waiting(id);
            if report_at <= Instant::now() {
                // In small steps, since the tool's own progress has to rise above it.
                let progress = Progress::new(clock.since(since).as_secs_f64() / 1e6);
                let message = format!("waiting for the owner to approve `{id}`");
                context.progress(progress.with_message(message));
                report_at += PROGRESS_EVERY;
            }
            tokio::time::sleep(POLL).await;

            let status = shared.store.approval_status(id)?;
            let is_pending =
                status == Some(ApprovalStatus::Pending) && shared.now() < approval.expires_at;
            if !is_pending || !shared.store.is_at(epoch)? {
                let was_approved =
                    matches!(status, Some(ApprovalStatus::Approved | ApprovalStatus::Used));
                self.waited = Some(Waited { approval: id.clone(), since, was_approved });
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Only the owner's view depends on it, so a failure is just tried again.
    fn show_waiting(&mut self, id: &str) {
        if self.waiter.as_ref().is_none_or(|waiter| waiter.0 != id) {
            let waiter = self.core.shared.store.begin_waiting(id);
            let waiter = waiter.inspect_err(|error| tracing::debug!(%error, "cannot show a wait"));
            self.waiter = waiter.ok().map(|waiter| Box::new((id.to_owned(), waiter)));
        }
    }

    /// Uses an approval up. Returns false if the call must be judged again.
    pub(super) async fn claim(&mut self, attempt: &Attempt<'_>, id: &str) -> Result<bool> {
        let (store, fingerprint) = (&self.core.shared.store, attempt.fingerprint());
        let round = random_id()?;
        let epoch = attempt.resolved.snapshot.epoch;
        let is_claimed =
            store.claim_approval(id.to_owned(), fingerprint.of_round.clone(), epoch).await?;
        if is_claimed {
            self.waiter = None;
            let next_fingerprint = store.keys().hash(&[&fingerprint.of_call, &round]);
            self.used = Some(Used { approval: id.to_owned(), round, next_fingerprint });
        }
        Ok(is_claimed)
    }

    /// Lets the approval that this round used serve the next round, and nothing else.
    pub(super) async fn allow_next_round(&mut self) {
        let Some(Used { approval, next_fingerprint, .. }) = self.used.take() else { return };
        if let Err(error) = self.core.shared.store.extend_approval(approval, next_fingerprint).await
        {
            tracing::warn!(%error, "the call's next round will need a new approval");
        }
    }

    /// Closes the approval of a call that has since become allowed, as `approve --always` makes it.
    /// Left open, it would outlast the rule.
    pub(super) async fn close_unneeded(&mut self, attempt: &Attempt<'_>) -> Result<Unneeded> {
        let store = &self.core.shared.store;
        let Some(Approval { id, status, .. }) =
            store.approval_for(&attempt.fingerprint().of_call)?
        else {
            return Ok(Unneeded::Closed(None));
        };
        // If the judge lets the call run a second time, the rejection is one that no longer counts.
        let may_be_new = status == ApprovalStatus::Rejected
            && !std::mem::replace(&mut self.has_met_rejection, true);
        if may_be_new || !store.close_unneeded_approval(id.clone(), status).await? {
            return Ok(Unneeded::Changed);
        }
        Ok(Unneeded::Closed((status == ApprovalStatus::Approved).then_some(id)))
    }
}

/// The approval that the owner is shown for a call, masked.
pub(super) fn question(
    attempt: &Attempt<'_>,
    target: &Target,
    arguments: &Object,
    judged: &Judged,
) -> Result<Approval> {
    let (shared, tool, assessment) = (&attempt.core.shared, &target.offered, &judged.assessment);
    let mut masking = attempt.core.masking(&attempt.resolved.snapshot);
    let Shown { arguments: shown, hidden } = masking.arguments(arguments, &tool.argument_mask);
    let narrow = judged.tool_rule(target, arguments, &mut masking);
    let wide = judged.takes_tool_rule().then(|| ToolRule::with_any_arguments(tool.name()));
    // A rule that would spell out a masked value is not offered.
    let unless_secret = |rules: &Vec<String>| {
        let is_plain = rules.iter().all(|rule| masking.text(rule) == *rule);
        if is_plain { rules.clone() } else { Vec::new() }
    };
    let (suggest, collapsed) = match &wide {
        Some(wide) => (narrow.iter().map(ToString::to_string).collect(), vec![wide.to_string()]),
        None => (unless_secret(&assessment.suggest), unless_secret(&assessment.collapsed)),
    };
    let mut reasons = judged.masked_reasons(&masking);
    if judged.judgement.is_over_a_limit() {
        reasons.push("a rule that is learned from this call has no limit".to_owned());
    }
    let now = shared.now();
    Ok(Approval::from(ApprovalFields {
        id: random_id()?,
        account: attempt.caller.account().to_owned(),
        service: target.service.slug().to_string(),
        tool: tool.exposed.name().to_owned(),
        arguments: shown,
        hidden,
        status: ApprovalStatus::Pending,
        suggest,
        collapsed,
        tool_rule: narrow.or(wide),
        capability: judged.capability(tool).to_string(),
        risk: judged.risk(tool),
        summary: assessment.summary.as_deref().and_then(|summary| masking.summary(summary)),
        reasons,
        created_at: now,
        expires_at: now.plus(shared.config.approval_lifetime),
        learned: Vec::new(),
        rejected_at: None,
        rejection_reason: None,
        agent_waits: None,
        obstacle: None,
        outcome: None,
    }))
}

/// What the agent is told when the owner has not decided in time.
pub(super) fn still_pending(
    Approval { id, expires_at, .. }: &Approval,
    why: Option<String>,
) -> ToolResult {
    let why = why.map(|why| format!(" It asks because {why}.")).unwrap_or_default();
    let text = format!(
        "This call needs the owner's approval and has not run. Tell the user that approval \
         `{id}` is waiting, then repeat the same call later, with exactly the same arguments. \
         The request expires at {expires_at}.{why}"
    );
    ToolResult::error(text)
        .with_meta("housekey/approval", json!({"id": id, "expiresAt": expires_at}))
}
