// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The calls that wait for the owner, and the decisions on them.

use std::collections::HashMap;

use askama::Template;
use authority::ToolRule;
use axum::Json;
use axum::extract::Path;
use axum::http::Uri;
use axum::response::{IntoResponse, Redirect};
use hub_api::request::{Approve, ListApprovals, ListTools, Reject};
use hub_api::{Approval, ApprovalStatus};
use wording::{Shown, brief, parse, rule_seconds, rule_with_end, time, wider_rules};

use crate::exact::Exact;
use crate::page::{Fields, Frame, filters, html};
use crate::session::{Action, Owner};
use crate::{Console, Problem, Result, State};

const HEADLINE_CHARS: usize = 120;

#[derive(Template)]
#[template(path = "approvals.html")]
struct Approvals {
    frame: Frame,
    cards: Vec<Card>,
    /// Whether new approvals join the page, which they do unless it is about one.
    is_inbox: bool,
}

/// Cards without a page, for the script to add to one.
#[derive(Template)]
#[template(path = "cards.html")]
struct Cards {
    frame: Frame,
    cards: Vec<Card>,
}

struct Card {
    approval: Approval,
    headline: String,
}

pub(crate) async fn all(console: State, owner: Owner) -> Result {
    let cards = console.cards(console.pending().await?).await?;
    Ok(html(&Approvals { frame: console.frame(&owner, "approvals").await?, cards, is_inbox: true }))
}

/// The page of one approval, which a webhook's notice links to.
pub(crate) async fn one(console: State, owner: Owner, Path(id): Path<String>) -> Result {
    let cards = console.cards_of(&[&id]).await?;
    if cards.is_empty() {
        return Err(Problem::not_found("there is no such approval; it may have expired long ago"));
    }
    let frame = console.frame(&owner, "approvals").await?;
    Ok(html(&Approvals { frame, cards, is_inbox: false }))
}

pub(crate) async fn pending_ids(console: State, _: Owner) -> Result {
    let ids = console.pending().await?.into_iter().map(|approval| approval.id);
    Ok(Json(Vec::from_iter(ids)).into_response())
}

pub(crate) async fn cards(console: State, owner: Owner, uri: Uri) -> Result {
    let fields = Fields::of(&uri);
    let cards = console.cards_of(&Vec::from_iter(fields.text("ids").split(','))).await?;
    Ok(html(&Cards { frame: console.frame(&owner, "approvals").await?, cards }))
}

/// Leads to the approval's own page, where a second tap cannot land on another request.
pub(crate) async fn decide(console: State, Path(id): Path<String>, action: Action) -> Result {
    // The page may be older than a rejection, which the owner must not take back unawares.
    let all = console.admin(ListApprovals { all: true }).await?;
    if all.iter().any(|known| known.id == id && known.status == ApprovalStatus::Rejected) {
        let advice = format!("it was rejected; `housekey approve {id}` approves it after all");
        return Err(hub::Error::Refused(advice).into());
    }
    let decided = match action.fields.text("decision") {
        "approve" => console.admin(Approve { id, ..Approve::default() }).await?,
        "reject" => {
            let reason = action.fields.get("reason").map(str::to_owned);
            console.admin(Reject { id, reason }).await?
        }
        decision @ ("always" | "wide") => {
            let lifetime = action.fields.parsed("for", parse::duration)?;
            let for_seconds = lifetime.map(rule_seconds);
            let (wide, free) = (decision == "wide", action.fields.all("free"));
            console.admin(Approve { id, always: true, wide, for_seconds, free }).await?
        }
        _ => return Err(Problem::bad_request("the decision is approve, always, wide or reject")),
    };
    Ok(Redirect::to(&format!("/approvals/{}", decided.approval.id)).into_response())
}

impl Console {
    pub(crate) async fn pending(&self) -> Result<Vec<Approval>> {
        self.admin(ListApprovals { all: false }).await
    }

    async fn cards_of(&self, ids: &[&str]) -> Result<Vec<Card>> {
        let mut all = self.admin(ListApprovals { all: true }).await?;
        all.retain(|approval| ids.contains(&approval.id.as_str()));
        self.cards(all).await
    }

    /// A card's headline is the call's summary, or else the start of its tool's description.
    async fn cards(&self, approvals: Vec<Approval>) -> Result<Vec<Card>> {
        let mut descriptions = HashMap::new();
        if approvals.iter().any(|approval| approval.summary.is_none()) {
            let tools = self.admin(ListTools::default()).await?;
            descriptions
                .extend(tools.into_iter().filter_map(|it| Some((it.name, it.description?))));
        }
        let card = |approval: Approval| {
            let described = descriptions.get(&approval.tool).map(|text| first_sentence(text));
            let headline = approval.summary.clone().or(described).filter(|it| !it.is_empty());
            let headline = headline.unwrap_or_else(|| format!("Call {}", approval.tool));
            Card { headline: Shown::sentence(&headline).text().to_owned(), approval }
        };
        Ok(approvals.into_iter().map(card).collect())
    }
}

impl Card {
    fn is_pending(&self) -> bool {
        self.approval.status == ApprovalStatus::Pending
    }

    /// Each argument's name and whole value, and whether that is text.
    fn arguments(&self) -> Vec<(Exact, Exact, bool)> {
        let arguments = self.approval.arguments.as_object().into_iter().flatten();
        arguments
            .map(|(name, value)| (Exact::name(name), Exact::value(value), value.is_string()))
            .collect()
    }

    /// The decisions that learn rules: the form's value, the button's label, and the rules.
    fn offers(&self) -> Vec<(&str, &str, &[String])> {
        let mut offers = Vec::new();
        if !self.approval.suggest.is_empty() {
            offers.push(("always", "Always allow", self.approval.suggest.as_slice()));
        }
        if let Some(rules) = wider_rules(&self.approval) {
            offers.push(("wide", "Allow wider", rules));
        }
        offers
    }

    /// The arguments that the owner can free in the offered rule: each name, and how it is shown.
    fn tied_arguments(&self) -> Vec<(&str, Exact)> {
        let names = self.approval.tool_rule.iter().flat_map(ToolRule::tied_arguments);
        names.map(|name| (name, Exact::name(name))).collect()
    }

    /// Why a call of a tool asks, where there is more to say than that its grant does.
    fn why(&self) -> Option<Exact> {
        let Approval { tool_rule, reasons, .. } = &self.approval;
        let has_more = tool_rule.is_some() && reasons.len() > 1;
        has_more.then(|| Exact::sentence(&format!("It asks because {}.", reasons.join("; "))))
    }

    fn learned(&self) -> Vec<Exact> {
        self.approval.learned.iter().map(|rule| Exact::sentence(&rule_with_end(rule))).collect()
    }

    fn verdict(&self) -> &str {
        match self.approval.status {
            ApprovalStatus::Pending => "",
            ApprovalStatus::Approved | ApprovalStatus::Used => "Approved",
            ApprovalStatus::Rejected => "Rejected",
            ApprovalStatus::Allowed => "Allowed by a rule or grant",
            _ => "Expired",
        }
    }
}

/// A description's first sentence says what the tool does. The rest is advice for the model.
fn first_sentence(text: &str) -> String {
    brief(text.split_once(". ").map_or(text, |(first, _)| first), HEADLINE_CHARS)
}
