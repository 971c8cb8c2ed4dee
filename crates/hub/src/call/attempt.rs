// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Gathers what the judge must know of one call. A real call and `explain` both come through here.

use std::sync::{Arc, OnceLock};

use authority::{Limit, MASKED, Paths, Risk, ToolRule};
use house_model::Kind;
use house_tools::HouseTool;
use hub_api::{ApprovalStatus, Result};
use hub_store::Allowance;
use mcp_catalog::{Object, ToolResult};
use serde_json::{Value, json};

use super::Core;
use super::judge::{Approvals, Arguments, Case, Cause, Item, Judgement, Subject, Verdict, judge};
use super::links::with_paths_of;
use super::resolve::{Found, Resolved, Target, undiscovered};
use crate::backend::{Assessment, Call, Masking, first_few};
use crate::base::Caller;
use crate::state::OfferedTool;

/// One call, real or only asked about, as of one snapshot.
pub(super) struct Attempt<'a> {
    pub(super) core: &'a Core,
    pub(super) caller: &'a Caller,
    /// The name that the caller used.
    pub(super) name: &'a str,
    pub(super) resolved: &'a Resolved,
    /// The tool, if the caller holds it.
    pub(super) target: Option<&'a Target>,
    pub(super) arguments: Given<'a>,
    pub(super) has_too_many_calls: bool,
    /// Set if the call continues an approved one, after a question to the client.
    pub(super) round: Option<&'a str>,
    /// The approval that this call has been waiting for.
    pub(super) waited_for: Option<&'a str>,
    pub(super) turn: Turn<'a>,
    /// What the call was found to act on, where its arguments do not say it all.
    pub(super) parts: OnceLock<String>,
    /// Worked out when first needed, which for most calls is never.
    pub(super) fingerprint: OnceLock<Fingerprint>,
}

/// A call's arguments, after the check against the tool's schema.
#[derive(Clone, Copy)]
pub(super) enum Given<'a> {
    /// The owner asks about the tool in general.
    None,
    Invalid(&'a ToolResult),
    Valid(&'a Object),
}

/// How far a call has come with the limits of its roles.
#[derive(Clone, Copy)]
pub(super) enum Turn<'a> {
    NotTaken,
    /// It is on record, and was counted against this role or against none. It takes no other turn.
    Settled(Option<&'a str>),
}

/// What ties an approval to one call: its account, service, tool, arguments and parts.
pub(super) struct Fingerprint {
    pub(super) of_call: String,
    /// The same, unless this is a later round of the call.
    pub(super) of_round: String,
    argument_bytes: usize,
}

/// A judgement, with what the service said that the call amounts to.
pub(super) struct Judged {
    pub(super) judgement: Judgement,
    pub(super) assessment: Assessment,
}

impl<'a> Attempt<'a> {
    /// The first try at a call, from an account that is within its limit.
    pub(super) fn new(
        core: &'a Core,
        caller: &'a Caller,
        name: &'a str,
        resolved: &'a Resolved,
        target: Option<&'a Target>,
    ) -> Self {
        Self {
            core,
            caller,
            name,
            resolved,
            target,
            arguments: Given::None,
            has_too_many_calls: false,
            round: None,
            waited_for: None,
            turn: Turn::NotTaken,
            parts: OnceLock::new(),
            fingerprint: OnceLock::new(),
        }
    }

    /// Asks the service what the call amounts to, and then the judge. Nothing is changed.
    pub(super) async fn judge(&self) -> Judged {
        let outage = self.outage();
        let case = |arguments| Case {
            subject: self.subject(),
            arguments,
            outage: outage.as_deref(),
            has_too_many_calls: self.has_too_many_calls,
        };
        let unassessed = |arguments| Judged {
            judgement: judge(&case(arguments)),
            assessment: Assessment::default(),
        };
        let (target, arguments) = match (self.target, self.arguments) {
            // A call that cannot run now is not worth assessing.
            (Some(target), Given::Valid(arguments))
                if outage.is_none() && !self.has_too_many_calls =>
            {
                (target, arguments)
            }
            (_, Given::Invalid(answer)) => return unassessed(Arguments::Invalid(answer)),
            _ => return unassessed(Arguments::Unknown),
        };

        let snapshot = &self.resolved.snapshot;
        let learned = snapshot.rules(&self.caller.account, target.service.slug());
        let (tool, caller, clock) = (&target.offered.tool, self.caller, &snapshot.clock);
        let call = Call { tool, arguments, caller, learned, clock };
        match target.service.backend().assess(call).await {
            Ok(assessment) => {
                let Assessment { parts, circumstances, .. } = &assessment;
                if circumstances.is_some()
                    || assessment.parts_of(arguments) != std::slice::from_ref(arguments)
                {
                    self.parts.get_or_init(|| json!([parts, circumstances]).to_string());
                }
                let judgement = with_paths_of(target, |paths| {
                    self.judge_valid(target, call, &assessment, paths)
                });
                Judged { judgement, assessment }
            }
            Err(answer) => Judged {
                judgement: judge(&Case {
                    arguments: Arguments::Invalid(&answer),
                    ..Case::any_call_of(self.subject())
                }),
                assessment: Assessment::default(),
            },
        }
    }

    fn judge_valid(
        &self,
        target: &Target,
        call: Call<'_>,
        assessment: &Assessment,
        paths: Paths<'_>,
    ) -> Judgement {
        let rules: Vec<_> = call.tool_rules().collect();
        let next_turn = |role: &str, limit| self.next_turn(target, role, limit);
        let part = |arguments| {
            let call = authority::Call::new(arguments, paths).with_schema(target.input_schema());
            call.with_budgets(&next_turn).with_learned(&rules)
        };
        let parts = &Vec::from_iter(assessment.parts_of(call.arguments).iter().map(part));
        let arguments = Arguments::Valid { parts, assessment, approvals: &|| self.approvals() };
        judge(&Case { arguments, ..Case::any_call_of(self.subject()) })
    }

    /// Completes "the next turn is ...", unless the call may have one.
    fn next_turn(&self, target: &Target, role: &str, limit: Limit) -> Option<String> {
        if let Turn::Settled(counted) = self.turn {
            return (counted != Some(role)).then(|| "for a later call".to_owned());
        }
        match self.core.shared.store.next_turn(&allowance(self.caller, target, role, limit)) {
            Ok(next) => next.map(|time| format!("at {time}")),
            Err(error) => Some(format!("not known: {error}")),
        }
    }

    pub(super) fn fingerprint(&self) -> &Fingerprint {
        self.fingerprint.get_or_init(|| {
            // Objects are sorted by key, so the order in which the client wrote them does not matter.
            let arguments = match self.arguments {
                Given::Valid(arguments) => json!(arguments).to_string(),
                Given::None | Given::Invalid(_) => String::new(),
            };
            let service = self.target.map_or("", |target| &target.service.stored.definition);
            let mut tool = json!(self.target.map(|target| &target.offered.tool.spec));
            if self.target.is_some_and(|it| matches!(it.service.declared.kind, Kind::House(_))) {
                HouseTool::reduce_for_approval(&mut tool);
            }
            let tool = tool.to_string();
            let keys = self.core.shared.store.keys();
            let mut hashed = vec![self.caller.account(), service, &tool, &arguments];
            // An area may have other members by the time that the owner has answered.
            hashed.extend(self.parts.get().map(String::as_str));
            let of_call = keys.hash(&hashed);
            let of_round = match self.round {
                Some(round) => keys.hash(&[&of_call, round]),
                None => of_call.clone(),
            };
            Fingerprint { of_call, of_round, argument_bytes: arguments.len() }
        })
    }

    fn subject(&self) -> Subject<'a> {
        let snapshot = &self.resolved.snapshot;
        match &self.resolved.found {
            Found::Tool(Target { service, offered, .. }) => {
                let grants = snapshot.grants(self.caller, service.slug());
                Subject::OfService(Item::tool(grants, service.roles(), &offered.tool.outline))
            }
            Found::Undiscovered(service) => {
                Subject::OfService(undiscovered(snapshot, service, self.caller, self.name))
            }
            Found::Nothing => Subject::Unknown,
        }
    }

    fn outage(&self) -> Option<String> {
        match &self.resolved.found {
            Found::Undiscovered(service) => {
                Some(service.outage().unwrap_or_else(|| "is starting".to_owned()))
            }
            _ => self.target?.service.outage(),
        }
    }

    fn approvals(&self) -> Result<Approvals<'a>> {
        let (shared, fingerprint) = (&self.core.shared, self.fingerprint());
        let (mut open, pending) =
            shared.store.open_approval(&fingerprint.of_round, self.caller.account())?;
        // A rejection is closed by the first call that hears it, but is meant for all that waited.
        if let Some(id) = self.waited_for
            && let Some(awaited) = shared.store.approval(id)?
            && awaited.status == ApprovalStatus::Rejected
        {
            open = Some(awaited);
        }
        Ok(Approvals {
            open,
            rejection: shared.store.last_rejection(&fingerprint.of_call)?,
            now: shared.now(),
            pending,
            argument_bytes: fingerprint.argument_bytes,
            argument_depth: match self.arguments {
                Given::Valid(arguments) => depth_of(arguments.values()),
                Given::None | Given::Invalid(_) => 0,
            },
            limits: &shared.config,
        })
    }
}

/// Of an object or array with these members. The parser has bounded it.
fn depth_of<'a>(members: impl Iterator<Item = &'a Value>) -> usize {
    let depths = members.map(|member| match member {
        Value::Array(items) => depth_of(items.iter()),
        Value::Object(fields) => depth_of(fields.values()),
        _ => 0,
    });
    1 + depths.max().unwrap_or_default()
}

/// The turns that `caller` has under a role of the target's service.
pub(super) fn allowance(caller: &Caller, target: &Target, role: &str, limit: Limit) -> Allowance {
    let (account, service) = (caller.account().to_owned(), target.service.slug().to_string());
    Allowance { account, service, role: role.to_owned(), limit }
}

impl Judged {
    pub(super) fn capability(&self, tool: &OfferedTool) -> Arc<str> {
        self.assessment.capability.as_deref().map_or_else(|| tool.capability.clone(), Arc::from)
    }

    /// Whether a rule for the tool can be learned from the call: it is no shell line, and does not always ask.
    pub(super) fn takes_tool_rule(&self) -> bool {
        let Assessment { critical, coverage, always_asks, .. } = &self.assessment;
        critical.is_none() && coverage.is_none() && always_asks.is_none()
    }

    /// The rule for the tool that `approve --always` would store. A call of several parts has one only
    /// if they all lead to the same.
    pub(super) fn tool_rule(
        &self,
        target: &Target,
        arguments: &Object,
        masking: &mut Masking,
    ) -> Option<ToolRule> {
        if !self.takes_tool_rule() {
            return None;
        }
        with_paths_of(target, |paths| {
            let mut rules = self.assessment.parts_of(arguments).iter().map(|part| {
                let mut part = part.clone();
                let mut shown = masking.arguments(&part, &target.offered.argument_mask).arguments;
                // What the owner is not shown of a call is left free.
                if let Some(name) = self.assessment.unjudged {
                    part.insert(name.to_owned(), Value::Null);
                    shown.as_object_mut()?.insert(name.to_owned(), MASKED.into());
                }
                let call = authority::Call::new(&part, paths).with_schema(target.input_schema());
                ToolRule::learn(target.offered.name(), &call, shown.as_object()?)
            });
            let first = rules.next()??;
            rules.all(|rule| rule.as_ref() == Some(&first)).then_some(first)
        })
    }

    /// The reasons for the owner. Only those about a line, a protected file or invalid arguments quote the call.
    pub(super) fn masked_reasons(&self, masking: &Masking) -> Vec<String> {
        let may_quote = self.assessment.coverage.is_some()
            || self.assessment.always_asks.is_some()
            || matches!(self.judgement.verdict, Verdict::Refuse(Cause::InvalidArguments(_)));
        let mask = if may_quote { Masking::text } else { Masking::own_text };
        let mut reasons: Vec<_> =
            self.judgement.reasons().iter().map(|reason| mask(masking, reason)).collect();
        reasons.extend(self.parts_at_fault().map(|parts| masking.text(&parts)));
        reasons
    }

    /// Says which of several parts the reasons are about. It quotes the call.
    pub(super) fn parts_at_fault(&self) -> Option<String> {
        let Assessment { parts, part_key, .. } = &self.assessment;
        let name = |&index: &usize| parts.get(index)?.get(*part_key)?.as_str();
        let names: Vec<_> = self.judgement.parts_at_fault().iter().filter_map(name).collect();
        (!names.is_empty()).then(|| format!("this is about {}", first_few(&names)))
    }

    pub(super) fn risk(&self, tool: &OfferedTool) -> Risk {
        self.assessment.risk.unwrap_or(tool.tool.outline.risk)
    }
}
