// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The rule that would have saved the owner most questions.
//!
//! Each question is judged again from its record, under the grants and rules of today. The rules that
//! it would offer are the candidates, and the most offered are then tried on all the questions.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::slice;
use std::sync::Arc;

use authority::{ALL, Coverage, Facts, Grant, Mode, Risk, ToolRule};
use house_model::{Kind, ProcessSettings};
use hub_api::{LearnedRule, LearnedRuleFields, Outcome, Result, SavingRule};
use hub_store::Question;
use mcp_catalog::{Object, ToolCall};

use super::Core;
use super::attempt::{Attempt, Given, Judged};
use super::judge::{Cause, Item, Verdict};
use super::links::with_paths_of;
use super::resolve::{Found, Resolved, Target, resolve};
use crate::backend::Call;
use crate::base::Caller;

const CANDIDATES_TRIED: usize = 8;
/// A rule for a single question saves nothing: deciding on the rule is a question too.
const FEWEST_SAVED: usize = 2;

#[derive(Clone, PartialEq)]
enum Rule {
    Prefixes(Vec<String>),
    ForArguments(ToolRule),
    ForAnyCall,
}

/// A question, judged again.
struct Retried<'a> {
    question: &'a Question,
    caller: Caller,
    resolved: Resolved,
    /// `None` if its record does not have them whole, or its service cannot assess them now.
    arguments: Option<Object>,
    judged: Judged,
}

impl Core {
    /// `questions` are newest first. With `may_wait`, a service is given a moment to start.
    pub(crate) async fn saving_rule(
        &self,
        questions: &[Question],
        may_wait: bool,
    ) -> Result<Option<SavingRule>> {
        let snapshot = self.snapshot()?;
        let slugs: BTreeSet<_> = questions.iter().flat_map(|it| &it.call.service).collect();
        for service in slugs.into_iter().filter_map(|slug| snapshot.services.get(slug)) {
            // Only the house itself can say which of its calls are critical.
            let is_house = matches!(service.declared.kind, Kind::House(_));
            if may_wait && (is_house || service.offer().is_none()) {
                service.wait_briefly_for_start().await;
            }
        }
        let mut retried = Vec::new();
        for question in questions {
            retried.extend(self.retry(question).await?);
        }

        let mut candidates: Vec<(&Retried<'_>, Rule, usize)> = Vec::new();
        for one in retried.iter().filter(|it| it.could_be_saved()) {
            for rule in one.offered_rules(self) {
                match candidates.iter_mut().find(|it| it.0.has_tool_of(one) && it.1 == rule) {
                    Some((_, _, offers)) => *offers += 1,
                    None => candidates.push((one, rule, 1)),
                }
            }
        }
        candidates.sort_by_key(|(_, _, offers)| Reverse(*offers));
        let mut tried = Vec::new();
        for (first, rule, _) in candidates.into_iter().take(CANDIDATES_TRIED) {
            tried.extend(try_rule(&rule, first, &retried).await);
        }
        tried.retain(|rule| rule.approvals.len() >= FEWEST_SAVED);
        Ok(tried.into_iter().min_by_key(|rule| (Reverse(rule.approvals.len()), rule.wide)))
    }

    /// `None` if the account no longer holds the tool.
    async fn retry<'a>(&self, question: &'a Question) -> Result<Option<Retried<'a>>> {
        let call = &question.call;
        let caller = Caller { hook: Some(Arc::default()), ..Caller::new(call.actor()) };
        let resolved = resolve(self, &caller, &call.tool)?;
        let Some(target) = resolved.held_tool(&caller) else { return Ok(None) };
        let is_whole = call.arguments.is_object()
            && call.hidden.is_empty()
            && ["truncated", "bytes", "start"].iter().any(|key| call.arguments.get(key).is_none());
        let check = || ToolCall::new(target.offered.exposed.clone(), call.arguments.clone()).ok();
        let arguments = is_whole.then(check).flatten().map(ToolCall::into_arguments);
        let attempt = Attempt {
            arguments: arguments.as_ref().map_or(Given::None, Given::Valid),
            ..Attempt::new(self, &caller, &call.tool, &resolved, Some(target))
        };
        let judged = attempt.judge().await;
        let is_assessed = !matches!(
            judged.judgement.verdict,
            Verdict::Refuse(Cause::InvalidArguments(_) | Cause::Outage(_))
        );
        let arguments = arguments.filter(|_| is_assessed);
        Ok(Some(Retried { question, caller, resolved, arguments, judged }))
    }
}

/// What `rule` would have saved. `None` if it might also have let through a call that is critical or
/// that the owner has rejected.
async fn try_rule(rule: &Rule, first: &Retried<'_>, all: &[Retried<'_>]) -> Option<SavingRule> {
    let (mut approvals, mut approved) = (Vec::new(), 0);
    for one in all.iter().filter(|it| it.has_tool_of(first)) {
        let is_covered = one.is_covered_by(rule).await;
        if (one.is_rejected() || one.is_critical()) && is_covered != Some(false) {
            return None;
        }
        if one.could_be_saved() && is_covered == Some(true) {
            approvals.extend(one.question.call.approval.clone());
            approved += u64::from(one.question.decision == Some(Outcome::Approved));
        }
    }
    let target = first.target()?;
    let (words, prefixes) = match rule {
        Rule::Prefixes(prefixes) => (prefixes.join(", "), prefixes.clone()),
        Rule::ForArguments(rule) => (rule.to_string(), Vec::new()),
        Rule::ForAnyCall => {
            (ToolRule::with_any_arguments(target.offered.name()).to_string(), Vec::new())
        }
    };
    Some(SavingRule {
        account: first.caller.account().to_owned(),
        service: target.service.slug().to_string(),
        tool: first.question.call.tool.clone(),
        rule: words,
        prefixes,
        wide: *rule == Rule::ForAnyCall,
        approvals,
        approved,
    })
}

impl Retried<'_> {
    fn target(&self) -> Option<&Target> {
        match &self.resolved.found {
            Found::Tool(target) => Some(target),
            _ => None,
        }
    }

    fn has_tool_of(&self, other: &Retried<'_>) -> bool {
        self.caller.account == other.caller.account
            && self.question.call.tool == other.question.call.tool
    }

    fn is_rejected(&self) -> bool {
        self.question.decision.is_some_and(|decision| decision != Outcome::Approved)
    }

    fn is_critical(&self) -> bool {
        self.arguments.is_some()
            && self.target().is_none_or(|it| self.judged.risk(&it.offered) == Risk::Critical)
    }

    /// Whether the call would still need the owner, who could give it a rule.
    fn could_be_saved(&self) -> bool {
        let still_asks = matches!(
            self.judged.judgement.verdict,
            Verdict::Ask(_) | Verdict::RunOnce(_) | Verdict::Refuse(Cause::TooManyPending { .. })
        );
        still_asks
            && !self.is_rejected()
            && !self.is_critical()
            && self.judged.assessment.always_asks.is_none()
            && !self.judged.judgement.is_over_a_limit()
    }

    fn offered_rules(&self, core: &Core) -> Vec<Rule> {
        let Some(target) = self.target() else { return Vec::new() };
        let mut masking = core.masking(&self.resolved.snapshot);
        let suggest = &self.judged.assessment.suggest;
        let mut rules = Vec::new();
        if !suggest.is_empty() && target.offered.argument_mask.is_empty() {
            rules.push(Rule::Prefixes(suggest.clone()));
        }
        if let Some(arguments) = &self.arguments {
            let rule = self.judged.tool_rule(target, arguments, &mut masking);
            rules.extend(rule.map(Rule::ForArguments));
        }
        // Any line, or any file of a client's, is too much to suggest.
        let is_open_ended = match &target.service.declared.kind {
            Kind::Process(_) => target.offered.name() == ProcessSettings::RUN,
            _ => target.service.is_native(),
        };
        if !is_open_ended && target.offered.tool.outline.risk != Risk::Critical {
            rules.push(Rule::ForAnyCall);
        }
        rules
    }

    /// `None` if that depends on arguments that are not known.
    async fn is_covered_by(&self, rule: &Rule) -> Option<bool> {
        match rule {
            Rule::ForAnyCall => Some(true),
            Rule::ForArguments(rule) => self.meets(rule),
            Rule::Prefixes(prefixes) => self.starts_with(prefixes).await,
        }
    }

    /// For a rejected call, one part is enough.
    fn meets(&self, rule: &ToolRule) -> Option<bool> {
        let (target, arguments) = (self.target()?, self.arguments.as_ref()?);
        let grants = [Grant { role: ALL.to_owned(), mode: Mode::Approval }];
        let facts = Facts::tool(target.service.roles(), target.offered.name());
        Some(with_paths_of(target, |paths| {
            let mut parts = self.judged.assessment.parts_of(arguments).iter().map(|part| {
                let call = authority::Call::new(part, paths).with_schema(target.input_schema());
                let call = call.with_learned(slice::from_ref(&rule));
                authority::decide_call(&grants, &facts, &call).verdict == authority::Verdict::Allow
            });
            if self.is_rejected() { parts.any(|it| it) } else { parts.all(|it| it) }
        }))
    }

    async fn starts_with(&self, prefixes: &[String]) -> Option<bool> {
        let (target, snapshot) = (self.target()?, &self.resolved.snapshot);
        let (account, slug) = (self.caller.account(), target.service.slug());
        let mut learned = snapshot.rules(account, slug).to_vec();
        learned.extend(prefixes.iter().map(|prefix| {
            LearnedRule::from(LearnedRuleFields {
                id: String::new(),
                account: account.to_owned(),
                service: slug.to_string(),
                rule: prefix.clone(),
                tool_rule: None,
                stays_in_root: true,
                created_at: self.question.call.time,
                expires_at: None,
            })
        }));
        let (tool, arguments) = (&target.offered.tool, self.arguments.as_ref()?);
        let call = Call {
            tool,
            arguments,
            caller: &self.caller,
            learned: &learned,
            clock: &snapshot.clock,
        };
        let grants = snapshot.grants(&self.caller, slug);
        Some(match target.service.backend().assess(call).await.ok()?.coverage? {
            Coverage::Learned { .. } => true,
            Coverage::Declared { .. } => {
                Item::tool(grants, target.service.roles(), &tool.outline).mode()
                    == Some(Mode::Allow)
            }
            Coverage::Uncovered { .. } => false,
        })
    }
}
