// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Learned rules and proposals: the two lists from which the owner removes rows.
//!
//! A removal never leads straight back to its list, where the next row would have moved under the
//! finger and a double tap would remove that too. It leads to a page with no such button. The script
//! spares the owner that page, and leaves the row in its place.

use askama::Template;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Redirect};
use hub_api::LearnedRule;
use hub_api::request::{DismissProposal, ListProposals, ListRules, Request, RevokeRule};
use wording::{Proposed, time};

use crate::exact::Exact;
use crate::page::{Frame, filters, html};
use crate::session::{Action, Owner};
use crate::{Console, Problem, Result, State};

/// The query of the page that a removal leads to.
const REMOVED: &str = "removed";

/// One of the two lists, and what is said after a removal from it.
struct List {
    path: &'static str,
    heading: &'static str,
    text: &'static str,
    back: &'static str,
    /// For a row that has gone, as it has for the second of two quick taps.
    absent: &'static str,
}

const RULES: List = List {
    path: "/rules",
    heading: "The rule is revoked",
    text: "It covers no more calls.",
    back: "Back to the learned rules",
    absent: "that rule is no longer there: it was revoked already, has expired, or was learned anew",
};

const PROPOSALS: List = List {
    path: "/proposals",
    heading: "The proposal is dismissed",
    text: "The agent can propose the tool again.",
    back: "Back to the proposals",
    absent: "that proposal is no longer there: it was dismissed already, or the tool was added",
};

#[derive(Template)]
#[template(path = "rules.html")]
struct Rules {
    frame: Frame,
    rules: Vec<LearnedRule>,
}

#[derive(Template)]
#[template(path = "proposals.html")]
struct Proposals {
    frame: Frame,
    proposals: Vec<Proposed>,
}

#[derive(Template)]
#[template(path = "removed.html")]
struct Removed {
    frame: Frame,
    list: List,
}

pub(crate) async fn rules(console: State, owner: Owner, uri: Uri) -> Result {
    let frame = console.frame(&owner, "access").await?;
    if uri.query() == Some(REMOVED) {
        return Ok(html(&Removed { frame, list: RULES }));
    }
    Ok(html(&Rules { frame, rules: console.admin(ListRules {}).await? }))
}

pub(crate) async fn proposals(console: State, owner: Owner, uri: Uri) -> Result {
    let frame = console.frame(&owner, "access").await?;
    if uri.query() == Some(REMOVED) {
        return Ok(html(&Removed { frame, list: PROPOSALS }));
    }
    let proposals = console.admin(ListProposals::default()).await?;
    Ok(html(&Proposals { frame, proposals: proposals.into_iter().map(Proposed::from).collect() }))
}

pub(crate) async fn revoke_rule(console: State, Action { fields, .. }: Action) -> Result {
    RULES.remove(&console, RevokeRule { id: fields.text("id").to_owned() }).await
}

pub(crate) async fn dismiss_proposal(console: State, Action { fields, .. }: Action) -> Result {
    let (service, name) = (fields.text("service").to_owned(), fields.text("name").to_owned());
    let account = fields.get("account").map(str::to_owned);
    PROPOSALS.remove(&console, DismissProposal { service, name, account }).await
}

impl List {
    async fn remove(&self, console: &Console, request: impl Request) -> Result {
        match console.hub.admin().send(request).await {
            Ok(_) => Ok(Redirect::to(&format!("{}?{REMOVED}", self.path)).into_response()),
            Err(hub::Error::Refused(_)) => Err(Problem::new(StatusCode::CONFLICT, self.absent)),
            Err(error) => Err(error.into()),
        }
    }
}
