// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The one function that says what happens to a call, and why.
//!
//! The dispatch, `explain`, the lists of tools and the access in `diff` all ask [`judge`]. They
//! differ only in how much they know: a list knows no arguments, and a plan no running service.

use std::fmt;

use authority::{
    Budget, Coverage, Facts, Family, Grant, Mode, Reason, Roles, Selection, Terms, Unmet,
};
use hub_api::{Approval, ApprovalStatus, Time};
use mcp_catalog::ToolResult;

use crate::backend::{Asks, Assessment, Outline};
use crate::base::Config;

/// JSON is read to a depth of 128, and the store and the admin tools wrap an approval's arguments in
/// several levels more.
const MAX_APPROVAL_DEPTH: usize = 100;

/// Judges a call. It changes nothing: acting on the verdict is up to the caller.
pub(crate) fn judge(case: &Case<'_>) -> Judgement {
    let mut reasons = Reasons::default();
    let verdict = verdict(case, &mut reasons).unwrap_or_else(Verdict::Refuse);
    Judgement { verdict, reasons }
}

/// What is known of a call.
pub(crate) struct Case<'a> {
    pub(crate) subject: Subject<'a>,
    pub(crate) arguments: Arguments<'a>,
    /// Completes "the service ...", if it cannot be called now.
    pub(crate) outage: Option<&'a str>,
    /// Whether the account has as many calls in flight as it may.
    pub(crate) has_too_many_calls: bool,
}

/// What is called.
#[derive(Clone, Copy)]
pub(crate) enum Subject<'a> {
    /// A name that leads nowhere.
    Unknown,
    /// The hub's own `find_tools`, for an account that holds tools on demand.
    FindTools,
    /// The hub's own `call_tool`, likewise. The call that it names is a case of its own.
    CallTool,
    /// A tool, prompt or resource of a service.
    OfService(Item<'a>),
}

/// One of a service's tools, prompts or resources, with what the account holds on that service.
#[derive(Clone, Copy)]
pub(crate) struct Item<'a> {
    grants: &'a [Grant],
    roles: &'a Roles,
    family: Family,
    /// The service's own name for it.
    name: &'a str,
    asks: &'a Asks,
    /// Set for a house's tool if roles pick entities: what they stand for, and what the tool works on.
    entities: Option<(&'a Selection, &'a [String])>,
}

/// What is known of a call's arguments.
#[derive(Clone, Copy)]
pub(crate) enum Arguments<'a> {
    /// Nothing, so the verdict is on calls of the tool in general.
    Unknown,
    /// The schema or the service refuses them, with this answer.
    Invalid(&'a ToolResult),
    /// They are valid, and amount to this. `approvals` reads the store, so it is called only for a
    /// call that needs the owner, or that a rule or a limit lets through.
    Valid {
        /// The call, or each of its [parts](Assessment::parts).
        parts: &'a [authority::Call<'a>],
        assessment: &'a Assessment,
        approvals: &'a dyn Fn() -> hub_api::Result<Approvals<'a>>,
    },
}

/// What bears on a call that needs the owner.
pub(crate) struct Approvals<'a> {
    /// The approval of this very call, if one is pending or has been decided for it.
    pub(crate) open: Option<Approval>,
    /// The owner's last decision on this very call, if that was to reject it.
    pub(crate) rejection: Option<Approval>,
    pub(crate) now: Time,
    /// How many approvals the account has pending.
    pub(crate) pending: u32,
    /// The size of the arguments, which the owner is shown whole.
    pub(crate) argument_bytes: usize,
    /// How deeply they are nested.
    pub(crate) argument_depth: usize,
    pub(crate) limits: &'a Config,
}

/// A verdict with its reasons.
pub(crate) struct Judgement {
    pub(crate) verdict: Verdict,
    reasons: Reasons,
}

/// What happens to a call.
pub(crate) enum Verdict {
    /// It runs, because a grant or a rule allows it.
    Run,
    /// It runs, and uses up the approval with this id.
    RunOnce(String),
    /// It waits for the owner, who may have been asked already.
    Ask(Option<Box<Approval>>),
    /// It does not run.
    Refuse(Cause),
}

/// Why a call is refused.
pub(crate) enum Cause {
    NoSuchTool,
    /// The agent is answered as if there were no such tool.
    NotGranted,
    /// The account holds the tool, but not for this call. The grants' reasons say why.
    OutsideTerms,
    InvalidArguments(ToolResult),
    TooManyCalls,
    /// Completes "the service ...". It may hold a credential.
    Outage(String),
    TooLargeToAsk {
        limit: usize,
    },
    TooDeepToAsk,
    TooManyPending {
        limit: u32,
    },
    Rejected {
        approval: String,
        reason: Option<String>,
    },
    StoreFailed(hub_api::Error),
}

#[derive(Default)]
struct Reasons {
    /// The grants, patterns and rules that count.
    of_grants: Vec<Reason>,
    /// What the call takes a turn from if it runs.
    budget: Option<Budget>,
    /// The account's terms for the tool, where they explain the verdict.
    terms: Option<Terms>,
    /// What else is true of the tool.
    of_tool: Option<String>,
    /// Why this call asks whatever the grants and rules say.
    always_asks: Option<String>,
    /// Which of several parts ask or are refused.
    parts_at_fault: Vec<usize>,
}

/// The checks, in the order in which a call meets them.
fn verdict(case: &Case<'_>, reasons: &mut Reasons) -> Result<Verdict, Cause> {
    let needs_owner = match case.subject {
        Subject::Unknown => return Err(Cause::NoSuchTool),
        Subject::FindTools => {
            reasons.of_tool = Some("it only searches the tools that the account holds".to_owned());
            false
        }
        Subject::CallTool => {
            reasons.of_tool = Some("it is judged as a call of the tool that it names".to_owned());
            false
        }
        Subject::OfService(item) => check_grants(item, case.arguments, reasons)?,
    };
    if let Arguments::Invalid(answer) = case.arguments {
        return Err(Cause::InvalidArguments(answer.clone()));
    }
    if case.has_too_many_calls {
        return Err(Cause::TooManyCalls);
    }
    if let Some(outage) = case.outage {
        return Err(Cause::Outage(outage.to_owned()));
    }
    let Arguments::Valid { approvals, .. } = case.arguments else {
        return Ok(if needs_owner { Verdict::Ask(None) } else { Verdict::Run });
    };
    if !needs_owner && !reasons.may_have_asked() {
        return Ok(Verdict::Run);
    }
    let approvals = approvals().map_err(Cause::StoreFailed)?;
    let rejection = approvals.rejection.as_ref();
    let is_held = |at: Time| approvals.now < at.plus(approvals.limits.rejection_hold);
    if let Some(held) = rejection.filter(|it| it.rejected_at.is_some_and(is_held)) {
        return Err(rejected(held.clone()));
    }
    if !needs_owner {
        // A rule is about calls in general, and a rejection about this one.
        let stands = |it: &&Approval| approvals.now < it.expires_at && reasons.rests_on_a_rule();
        let Some(Approval { id, .. }) = rejection.filter(stands) else { return Ok(Verdict::Run) };
        reasons.of_tool = Some(format!(
            "the owner has rejected this very call (approval `{id}`), so no rule counts"
        ));
    }
    check_approvals(approvals)
}

/// Returns whether the call needs the owner.
fn check_grants(
    item: Item<'_>,
    arguments: Arguments<'_>,
    reasons: &mut Reasons,
) -> Result<bool, Cause> {
    let mut facts = Facts::new(item.roles, item.family, item.name);
    let verdict = if let Arguments::Valid { parts, assessment, .. } = arguments {
        if let Some(unattended) = &assessment.critical {
            facts = facts.critical(unattended);
        }
        if let Some(coverage) = &assessment.coverage {
            facts = facts.shell_line(coverage);
        }
        reasons.always_asks =
            assessment.always_asks.as_ref().map(|why| format!("{why}, which always asks"));
        let cases = match (item.entities, &assessment.entities[..]) {
            (None, _) => Vec::from_iter((0..parts.len()).map(|index| (index, facts))),
            // A read that can show no entity needs no more than the tool.
            (Some((selection, _)), []) => vec![(0, facts.on_entities(selection, &[]))],
            (Some((selection, _)), named) => named
                .iter()
                .map(|(index, ids)| (*index, facts.on_entities(selection, ids)))
                .collect(),
        };
        decide_parts(item.grants, &cases, parts, reasons)
    } else {
        if let Some((selection, targets)) = item.entities {
            facts = facts.on_entities(selection, targets);
        }
        let decision = authority::decide(item.grants, &facts.any_call());
        (reasons.of_grants, reasons.budget) = (decision.reasons, decision.budget);
        decision.verdict
    };
    if verdict == authority::Verdict::Deny {
        (reasons.always_asks, reasons.budget) = (None, None);
        if !reasons.of_grants.iter().any(is_outside_terms) {
            return Err(Cause::NotGranted);
        }
        reasons.of_grants.retain(is_outside_terms);
        // The other reasons say what is allowed, but this one only what is not.
        let is_unnamed = |reason: &Reason| {
            matches!(reason, Reason::ConditionsUnmet { unmet: Unmet::Unnamed { .. }, .. })
        };
        reasons.terms = item.terms().filter(|_| reasons.of_grants.iter().any(is_unnamed));
        return Err(Cause::OutsideTerms);
    }

    // Without arguments there is no assessment, and the tool's outline stands in for one.
    if matches!(arguments, Arguments::Unknown) {
        reasons.terms = item.terms();
        match item.asks {
            Asks::Never => {}
            Asks::When(when) => reasons.of_tool = Some(format!("it asks when {when}")),
            Asks::Always => {
                reasons.of_tool = Some("every call of it is critical, and asks".to_owned());
                return Ok(true);
            }
        }
    }
    Ok(verdict == authority::Verdict::Ask || reasons.always_asks.is_some())
}

/// The strictest verdict on any part, with the reasons of the parts that have it. A call takes one turn,
/// however many parts it has. Each of `cases` is the index of a part, and the facts to decide it on.
fn decide_parts(
    grants: &[Grant],
    cases: &[(usize, Facts<'_>)],
    parts: &[authority::Call<'_>],
    reasons: &mut Reasons,
) -> authority::Verdict {
    let decide = |(index, facts): &(usize, _)| {
        Some((*index, authority::decide_call(grants, facts, parts.get(*index)?)))
    };
    let decisions: Vec<_> = cases.iter().map(decide).collect::<Option<_>>().unwrap_or_default();
    let strictest =
        decisions.iter().map(|(_, it)| it.verdict).min().unwrap_or(authority::Verdict::Deny);
    for (index, decision) in decisions {
        match (&reasons.budget, decision.budget) {
            (None, budget) => reasons.budget = budget,
            (Some(first), Some(other)) if *first != other => {
                reasons.always_asks = Some("its parts count against different limits".to_owned());
            }
            _ => {}
        }
        if decision.verdict != strictest {
            continue;
        }
        if parts.len() > 1 && strictest != authority::Verdict::Allow {
            reasons.parts_at_fault.push(index);
        }
        for reason in decision.reasons {
            if !reasons.of_grants.contains(&reason) {
                reasons.of_grants.push(reason);
            }
        }
    }
    strictest
}

fn check_approvals(approvals: Approvals<'_>) -> Result<Verdict, Cause> {
    let Approvals { open, pending, argument_bytes, argument_depth, limits, .. } = approvals;
    if argument_depth > MAX_APPROVAL_DEPTH {
        return Err(Cause::TooDeepToAsk);
    }
    if argument_bytes > limits.max_approval_bytes {
        return Err(Cause::TooLargeToAsk { limit: limits.max_approval_bytes });
    }
    match open {
        Some(open) if open.status == ApprovalStatus::Approved => Ok(Verdict::RunOnce(open.id)),
        Some(open) if open.status == ApprovalStatus::Pending => {
            Ok(Verdict::Ask(Some(Box::new(open))))
        }
        Some(open) => Err(rejected(open)),
        None if pending >= limits.max_pending_approvals => {
            Err(Cause::TooManyPending { limit: limits.max_pending_approvals })
        }
        None => Ok(Verdict::Ask(None)),
    }
}

fn rejected(approval: Approval) -> Cause {
    Cause::Rejected { approval: approval.id, reason: approval.rejection_reason }
}

fn is_outside_terms(reason: &Reason) -> bool {
    matches!(
        reason,
        Reason::ConditionsUnmet { .. } | Reason::Spent { .. } | Reason::OtherEntity { .. }
    )
}

impl Reasons {
    /// Whether a call that may run now could have asked a moment ago, under the same grants.
    fn may_have_asked(&self) -> bool {
        self.budget.is_some() || self.rests_on_a_rule()
    }

    fn rests_on_a_rule(&self) -> bool {
        self.of_grants.iter().any(|it| matches!(it, Reason::Line(_) | Reason::Learned { .. }))
    }
}

impl<'a> Case<'a> {
    /// Any call of `subject`, with nothing in its way.
    pub(crate) fn any_call_of(subject: Subject<'a>) -> Self {
        Self { subject, arguments: Arguments::Unknown, outage: None, has_too_many_calls: false }
    }
}

impl<'a> Item<'a> {
    /// A tool that is known by its outline.
    pub(crate) fn tool(grants: &'a [Grant], roles: &'a Roles, tool: &'a Outline) -> Self {
        let entities = tool.selection().map(|selection| (selection, &tool.targets[..]));
        Self { grants, roles, family: Family::Tools, name: &tool.name, asks: &tool.asks, entities }
    }

    /// Something of which only the name is known.
    pub(crate) fn named(
        grants: &'a [Grant],
        roles: &'a Roles,
        family: Family,
        name: &'a str,
    ) -> Self {
        Self { grants, roles, family, name, asks: &Asks::Never, entities: None }
    }

    /// How the account holds it, if at all: the verdict on any call, as a list shows it.
    pub(crate) fn mode(self) -> Option<Mode> {
        match judge(&Case::any_call_of(Subject::OfService(self))).verdict {
            Verdict::Run | Verdict::RunOnce(_) => Some(Mode::Allow),
            Verdict::Ask(_) => Some(Mode::Approval),
            Verdict::Refuse(_) => None,
        }
    }

    /// The conditions and limits that the account holds a tool under, if any.
    pub(crate) fn terms(self) -> Option<Terms> {
        let terms = match self.entities {
            Some((selection, targets)) => {
                Terms::for_entities(self.grants, self.roles, self.name, selection, targets)?
            }
            None => Terms::of(self.grants, self.roles, self.name)?,
        };
        if *self.asks == Asks::Always { terms.always_asking() } else { Some(terms) }
    }
}

impl Judgement {
    /// The verdict as `explain` reports it.
    pub(crate) fn decision(&self) -> authority::Verdict {
        match self.verdict {
            Verdict::Run | Verdict::RunOnce(_) => authority::Verdict::Allow,
            Verdict::Ask(_) => authority::Verdict::Ask,
            Verdict::Refuse(_) => authority::Verdict::Deny,
        }
    }

    /// What the call takes a turn from if it runs.
    pub(crate) fn budget(&self) -> Option<&Budget> {
        self.reasons.budget.as_ref()
    }

    /// Which of the call's parts ask or are refused, if it has several.
    pub(crate) fn parts_at_fault(&self) -> &[usize] {
        &self.reasons.parts_at_fault
    }

    /// Whether the call may have an approval open, although it needs none now.
    pub(crate) fn may_have_asked(&self) -> bool {
        self.reasons.may_have_asked()
    }

    /// Whether a condition, a limit or a learned rule for the tool had a part in it.
    pub(crate) fn depends_on_terms(&self) -> bool {
        self.reasons.of_grants.iter().any(|reason| {
            is_outside_terms(reason)
                || matches!(
                    reason,
                    Reason::ConditionsMet { .. } | Reason::Counted(_) | Reason::Learned { .. }
                )
        })
    }

    /// Why a call asks that another of the same tool would not, for the agent. It quotes nothing but a
    /// shell line or a protected path.
    pub(crate) fn why_it_asks(&self) -> Option<String> {
        let mut reasons = self.reasons.of_grants.iter();
        let reason = reasons.find(|reason| {
            matches!(
                reason,
                Reason::Line(Coverage::Uncovered { .. })
                    | Reason::DeclaredRulesNeedAllow
                    | Reason::TrustNeedsAllow
            )
        });
        let of_terms = self.reasons.of_grants.iter().filter(|reason| is_outside_terms(reason));
        let mut why: Vec<_> = of_terms.chain(reason).map(ToString::to_string).collect();
        why.extend(self.reasons.always_asks.clone());
        (!why.is_empty()).then(|| why.join("; "))
    }

    /// The learned rule for a tool that lets the call run, in words.
    pub(crate) fn learned_rule(&self) -> Option<String> {
        let mut reasons = self.reasons.of_grants.iter();
        reasons.find(|reason| matches!(reason, Reason::Learned { .. })).map(ToString::to_string)
    }

    /// Whether a role would have covered the call but for its limit.
    pub(crate) fn is_over_a_limit(&self) -> bool {
        self.reasons.of_grants.iter().any(|reason| matches!(reason, Reason::Spent { .. }))
    }

    /// The reasons in words, in order. Mask them before they are shown.
    pub(crate) fn reasons(&self) -> Vec<String> {
        let mut reasons: Vec<_> = self.reasons.of_grants.iter().map(ToString::to_string).collect();
        reasons.extend(self.reasons.terms.as_ref().map(|terms| format!("its terms: {terms}")));
        reasons.extend(self.reasons.of_tool.clone());
        reasons.extend(self.reasons.always_asks.clone());
        match &self.verdict {
            // The reasons of the grants say it all.
            Verdict::Run
            | Verdict::Ask(None)
            | Verdict::Refuse(Cause::NotGranted | Cause::OutsideTerms) => {}
            Verdict::RunOnce(id) => {
                reasons.push(format!(
                    "the owner has approved this call (approval `{id}`), so it runs once"
                ));
            }
            Verdict::Ask(Some(approval)) => {
                reasons.push(format!("approval `{}` is waiting for the owner", approval.id));
            }
            Verdict::Refuse(cause) => reasons.push(cause.to_string()),
        }
        reasons
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoSuchTool => write!(f, "there is no such tool"),
            Self::NotGranted => write!(f, "no grant covers the tool"),
            Self::OutsideTerms => write!(f, "no grant covers this call of the tool"),
            Self::InvalidArguments(answer) => write!(f, "{}", answer.to_text()),
            Self::TooManyCalls => {
                write!(f, "this account has too many calls in flight; try again when one has ended")
            }
            Self::Outage(outage) => write!(f, "the service {outage}"),
            Self::TooLargeToAsk { limit } => {
                write!(f, "the call needs approval, but its arguments are over {limit} bytes")
            }
            Self::TooDeepToAsk => write!(
                f,
                "the call needs approval, but its arguments are over {MAX_APPROVAL_DEPTH} levels deep"
            ),
            Self::TooManyPending { limit } => write!(
                f,
                "the call needs approval, but this account has {limit} pending already; \
                 try again when the owner has decided some"
            ),
            Self::Rejected { approval, reason } => {
                write!(f, "the owner has rejected this call (approval `{approval}`)")?;
                reason.iter().try_for_each(|reason| write!(f, ": {reason}"))
            }
            Self::StoreFailed(error) => write!(f, "{error}"),
        }
    }
}
