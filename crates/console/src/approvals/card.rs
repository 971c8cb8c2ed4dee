// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What the card of one approval shows.

use askama::Template;
use authority::{Risk, ToolRule};
use hub_api::{Approval, ApprovalStatus, Outcome};
use wording::{Shown, Standing, Tone, brief, rule_with_end, wider_rules};

use super::argument::{Argument, drawn_lines};
use crate::draft::{Draft, button_label};
use crate::exact::Exact;

const HEADLINE_CHARS: usize = 120;
const GIST_CHARS: usize = 120;
/// With more lines than this above them, a card's buttons follow the screen.
const LINES_ON_A_SCREEN: usize = 20;
const LIFETIMES: [(&str, &str); 4] =
    [("1h", "for an hour"), ("1d", "for a day"), ("7d", "for a week"), ("", "for good")];

pub(super) struct Card {
    pub(super) approval: Approval,
    pub(super) headline: String,
    pub(super) arguments: Vec<Argument>,
    pub(super) draft: Draft,
}

/// Where an approval stands, and what was learned from it.
#[derive(Template)]
#[template(path = "verdict.html")]
pub(super) struct Verdict {
    id: String,
    status: ApprovalStatus,
    /// Whether the script can stop asking about it.
    is_final: bool,
    standing: Standing,
    learned: Vec<Exact>,
    /// What the owner told the agent with a rejection.
    reason: Option<Exact>,
}

impl Card {
    /// Its headline is the call's summary, or else the start of its tool's `description`.
    pub(super) fn new(approval: Approval, description: Option<&str>) -> Self {
        let headline = approval.summary.clone().or_else(|| description.map(first_sentence));
        let headline = headline.filter(|it| !it.is_empty());
        let headline = headline.unwrap_or_else(|| format!("Call {}", approval.tool));
        Self {
            headline: Shown::sentence(&headline).text().to_owned(),
            arguments: Argument::all_of(&approval.arguments),
            draft: Draft::default(),
            approval,
        }
    }

    pub(super) fn with_draft(self, draft: Draft) -> Self {
        Self { draft, ..self }
    }

    pub(super) fn is_pending(&self) -> bool {
        self.approval.status == ApprovalStatus::Pending
    }

    pub(super) fn is_tall(&self) -> bool {
        let Approval { reasons, hidden, .. } = &self.approval;
        let sentences = [&self.headline].into_iter().chain(hidden);
        let sentences = sentences.chain(reasons.iter().filter(|_| self.why().is_some()));
        let arguments: usize = self.arguments.iter().map(Argument::lines_in_view).sum();
        arguments + sentences.map(|text| drawn_lines(text)).sum::<usize>() > LINES_ON_A_SCREEN
    }

    /// The start of the arguments, short ones first, to know a decided card by.
    pub(super) fn gist(&self) -> Exact {
        let value_of = |argument: &Argument| self.approval.arguments.get(&argument.key).cloned();
        let gist = self
            .arguments
            .iter()
            .filter_map(value_of)
            .take(GIST_CHARS)
            .map(|value| Shown::json(&value).cut(GIST_CHARS).text().to_owned());
        let gist = Vec::from_iter(gist).join(", ");
        Exact::new(
            Shown::sentence(if gist.is_empty() { "No arguments" } else { &gist }).cut(GIST_CHARS),
        )
    }

    /// The decisions that learn rules: the form's value, the button's label, and the rules.
    pub(super) fn offers(&self) -> Vec<(&str, &str, Vec<String>)> {
        let suggested = suggested_rules(&self.approval, &self.draft.0.all("free"));
        let wider = wider_rules(&self.approval).unwrap_or_default().to_vec();
        let offers = [("always", suggested), ("wide", wider)].into_iter();
        offers
            .filter(|(_, rules)| !rules.is_empty())
            .filter_map(|(decision, rules)| Some((decision, button_label(decision)?, rules)))
            .collect()
    }

    /// How long a rule may last: the form's value, its label, and whether it is selected. Nobody
    /// should allow a critical call for good without having chosen that.
    pub(super) fn lifetimes(&self) -> [(&str, &str, bool); 4] {
        let usual = if self.approval.risk == Risk::Critical { "1h" } else { "" };
        let chosen = self.draft.0.all("for").pop();
        let selected = chosen.as_deref().unwrap_or(usual);
        LIFETIMES.map(|(value, label)| (value, label, value == selected))
    }

    /// The arguments that the owner can free in the offered rule: each name, how it is shown, and
    /// whether it is ticked.
    pub(super) fn tied_arguments(&self) -> Vec<(&str, Exact, bool)> {
        let free = self.draft.0.all("free");
        let names = self.approval.tool_rule.iter().flat_map(ToolRule::tied_arguments);
        names.map(|name| (name, Exact::name(name), free.iter().any(|it| it == name))).collect()
    }

    /// Why a call of a tool asks, where there is more to say than that its grant does.
    pub(super) fn why(&self) -> Option<Exact> {
        let Approval { tool_rule, reasons, .. } = &self.approval;
        let has_more = tool_rule.is_some() && reasons.len() > 1;
        has_more.then(|| Exact::sentence(&format!("It asks because {}.", reasons.join("; "))))
    }

    /// What to say of a decision that is still to be confirmed.
    pub(super) fn reminder(&self) -> Option<String> {
        let button = self.draft.button()?;
        let needs = match self.draft.0.text("decision") {
            "withdraw" => ApprovalStatus::Approved,
            _ => ApprovalStatus::Pending,
        };
        Some(if self.approval.status == needs {
            format!("You chose “{button}” without a current sign-in. Press it again to confirm.")
        } else {
            format!("Your “{button}” was not carried out, and it is too late for it now.")
        })
    }

    /// The attribute that marks the button which is still to be confirmed.
    pub(super) fn mark(&self, decision: &str) -> &str {
        if self.draft.0.has("decision", decision) { " data-chosen" } else { "" }
    }

    pub(super) fn verdict(&self) -> Verdict {
        Verdict::of(&self.approval)
    }
}

impl Verdict {
    pub(super) fn of(approval: &Approval) -> Self {
        let learned = approval.learned.iter().map(|rule| Exact::sentence(&rule_with_end(rule)));
        let is_final = match approval.status {
            ApprovalStatus::Used => matches!(approval.outcome, Some(Outcome::Ok | Outcome::Error)),
            status => matches!(status, ApprovalStatus::Expired | ApprovalStatus::Allowed),
        };
        Self {
            is_final,
            id: approval.id.clone(),
            status: approval.status,
            standing: Standing::of(approval),
            learned: learned.collect(),
            reason: approval.rejection_reason.as_deref().map(Exact::sentence),
        }
    }

    fn tone(&self) -> &str {
        match self.standing.tone {
            Tone::Good => "good",
            Tone::Caution => "caution",
            Tone::Bad => "bad",
            Tone::Plain => "plain",
        }
    }
}

/// The rules that "Always allow" would store, with any value for the arguments in `free`. The hub
/// refuses a name that cannot be freed, so no rule is stored that was not shown.
pub(super) fn suggested_rules(approval: &Approval, free: &[String]) -> Vec<String> {
    let tied = approval.tool_rule.clone().filter(|_| !approval.suggest.is_empty());
    let freed = tied.and_then(|rule| free.iter().try_fold(rule, |it, name| it.freeing(name).ok()));
    freed.map_or_else(|| approval.suggest.clone(), |rule| vec![rule.to_string()])
}

/// A description's first sentence says what the tool does. The rest is advice for the model.
fn first_sentence(text: &str) -> String {
    brief(text.split_once(". ").map_or(text, |(first, _)| first), HEADLINE_CHARS)
}
