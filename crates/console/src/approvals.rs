// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The calls that wait for the owner, and the decisions on them.

mod argument;
mod card;

use std::collections::HashMap;

use askama::Template;
use axum::Json;
use axum::extract::Path;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Redirect};
use hub_api::request::{Approve, GetApprovals, ListApprovals, ListTools, Reject, Withdraw};
use hub_api::{Approval, ApprovalStatus, Decided};
use wording::{parse, rule_seconds};

use self::card::{Card, Verdict, suggested_rules};
use crate::draft::Draft;
use crate::exact::Exact;
use crate::page::{Fields, Frame, filters, html};
use crate::session::{Owner, Unconfirmed};
use crate::{Console, Problem, Result, State};

/// How many approvals that are over the inbox lists. The audit trail has the rest.
const EARLIER: usize = 20;

#[derive(Template)]
#[template(path = "approvals.html")]
struct Approvals {
    frame: Frame,
    cards: Vec<Card>,
    /// Those that are over, newest first.
    earlier: Vec<Card>,
    /// Whether new approvals join the page, which they do unless it is about one.
    is_inbox: bool,
    /// Why a decision was not carried out.
    problem: Option<String>,
}

/// Cards without a page, for the script to add to one.
#[derive(Template)]
#[template(path = "cards.html")]
struct Cards {
    frame: Frame,
    cards: Vec<Card>,
}

/// The part of each card that changes, for the script to keep it current.
#[derive(Template)]
#[template(source = "{% for verdict in self.0 %}{{ verdict|safe }}{% endfor %}", ext = "html")]
struct Verdicts(Vec<Verdict>);

/// What is pending comes first, and then what is approved and has not run.
pub(crate) async fn all(console: State, owner: Owner) -> Result {
    let all = console.admin(ListApprovals { all: true }).await?;
    let (mut open, over): (Vec<_>, Vec<_>) = all
        .into_iter()
        .partition(|it| matches!(it.status, ApprovalStatus::Pending | ApprovalStatus::Approved));
    open.sort_by_key(|approval| approval.status != ApprovalStatus::Pending);
    let open_count = open.len();
    open.extend(over.into_iter().rev().take(EARLIER));
    let mut cards = console.cards(open).await?;
    let earlier = cards.split_off(open_count);
    let frame = console.frame(&owner, "approvals").await?;
    Ok(html(&Approvals { frame, cards, earlier, is_inbox: true, problem: None }))
}

/// The page of one approval, which a webhook's notice links to.
pub(crate) async fn one(console: State, owner: Owner, Path(id): Path<String>, uri: Uri) -> Result {
    let draft = console.drafts.take(&owner, uri.path()).unwrap_or_default();
    console.page_of(&owner, id, draft, None).await
}

pub(crate) async fn pending_ids(console: State, _: Owner) -> Result {
    let ids = console.pending().await?.into_iter().map(|approval| approval.id);
    Ok(Json(Vec::from_iter(ids)).into_response())
}

pub(crate) async fn cards(console: State, owner: Owner, uri: Uri) -> Result {
    let cards = console.cards(console.admin(named_in(&uri)).await?).await?;
    Ok(html(&Cards { frame: console.frame(&owner, "approvals").await?, cards }))
}

pub(crate) async fn standings(console: State, _: Owner, uri: Uri) -> Result {
    let approvals = console.admin(named_in(&uri)).await?;
    Ok(html(&Verdicts(approvals.iter().map(Verdict::of).collect())))
}

/// The rule that "Always allow" would store, with the arguments in `free` left free.
pub(crate) async fn rule(console: State, _: Owner, Path(id): Path<String>, uri: Uri) -> Result {
    let rules = suggested_rules(&console.approval(id).await?, &Fields::of(&uri).all("free"));
    Ok(html(&Exact::sentence(&rules.join(", "))))
}

/// Leads to the approval's own page, where a second tap cannot land on another request.
pub(crate) async fn decide(console: State, Path(id): Path<String>, form: Unconfirmed) -> Result {
    let (status, draft, problem) = if form.is_action() {
        match console.carry_out(id.clone(), &form.fields).await? {
            Ok(_) => return Ok(Redirect::to(&format!("/approvals/{id}")).into_response()),
            Err(hub::Error::Refused(why)) => (StatusCode::CONFLICT, Draft::default(), Some(why)),
            Err(error) => return Err(error.into()),
        }
    } else {
        (StatusCode::FORBIDDEN, Draft::of(&form.fields), None)
    };
    Ok((status, console.page_of(&form.owner, id, draft, problem).await?).into_response())
}

fn named_in(uri: &Uri) -> GetApprovals {
    GetApprovals { ids: Fields::of(uri).text("ids").split(',').map(str::to_owned).collect() }
}

impl Console {
    pub(crate) async fn pending(&self) -> Result<Vec<Approval>> {
        self.admin(ListApprovals { all: false }).await
    }

    async fn approval(&self, id: String) -> Result<Approval> {
        self.admin(GetApprovals { ids: vec![id] }).await?.pop().ok_or_else(|| {
            Problem::not_found(
                "there is no such approval. It may be over a day old, or its account or service \
                 may have been deleted. The audit trail keeps what was decided.",
            )
        })
    }

    /// The inner error is the hub's answer to the decision.
    async fn carry_out(&self, id: String, form: &Fields) -> Result<hub::Result<Decided>> {
        // The page may be older than a rejection, which the owner must not take back unawares.
        if self.approval(id.clone()).await?.status == ApprovalStatus::Rejected {
            let advice = format!("it was rejected; `housekey approve {id}` approves it after all");
            return Ok(Err(hub::Error::Refused(advice)));
        }
        let admin = self.hub.admin_without_waiting();
        Ok(match form.text("decision") {
            "approve" => admin.send(Approve { id, ..Approve::default() }).await,
            "reject" => admin.send(Reject { id, reason: form.get("reason").map(Into::into) }).await,
            "withdraw" => admin.send(Withdraw { id }).await,
            decision @ ("always" | "wide") => {
                let for_seconds = form.parsed("for", parse::duration)?.map(rule_seconds);
                let (wide, free) = (decision == "wide", form.all("free"));
                admin.send(Approve { id, always: true, wide, for_seconds, free }).await
            }
            _ => {
                let choices = "the decision is approve, always, wide, reject or withdraw";
                return Err(Problem::bad_request(choices));
            }
        })
    }

    async fn page_of(
        &self,
        owner: &Owner,
        id: String,
        draft: Draft,
        problem: Option<String>,
    ) -> Result {
        let cards = self.cards(vec![self.approval(id).await?]).await?;
        let cards = cards.into_iter().map(|card| card.with_draft(draft.clone())).collect();
        let frame = self.frame(owner, "approvals").await?;
        Ok(html(&Approvals { frame, cards, earlier: Vec::new(), is_inbox: false, problem }))
    }

    async fn cards(&self, approvals: Vec<Approval>) -> Result<Vec<Card>> {
        let mut descriptions = HashMap::new();
        if approvals.iter().any(|approval| approval.summary.is_none()) {
            let tools = self.admin(ListTools::default()).await?;
            descriptions
                .extend(tools.into_iter().filter_map(|it| Some((it.name, it.description?))));
        }
        let card = |approval: Approval| {
            let description = descriptions.get(&approval.tool).map(String::as_str);
            Card::new(approval, description)
        };
        Ok(approvals.into_iter().map(card).collect())
    }
}
