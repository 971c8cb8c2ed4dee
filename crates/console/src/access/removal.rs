// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Learned rules and proposals: the two lists from which the owner removes rows.
//!
//! A removal never leads straight back to its list, where the next row would have moved under the
//! finger and a double tap would remove that too. It leads to a page with no such button. The script
//! spares the owner that page, and leaves the row in its place.

use askama::Template;
use axum::http::Uri;
use axum::response::{IntoResponse, Redirect};
use hub_api::LearnedRule;
use hub_api::request::{DismissProposal, ListProposals, ListRules, Request, RevokeRule};
use wording::{Proposed, time};

use crate::exact::Exact;
use crate::page::{Fields, Frame, filters, html};
use crate::session::{Action, Owner};
use crate::{Console, Result, State};

/// One of the two lists, and what is said after a removal from it.
struct List {
    path: &'static str,
    back: &'static str,
    removed: [&'static str; 2],
    absent: [&'static str; 2],
}

const RULES: List = List {
    path: "/rules",
    back: "Back to the learned rules",
    removed: ["The rule is revoked", "It covers no more calls."],
    absent: [
        "That rule is no longer there",
        "It was revoked already, has expired, or was learned anew. The list shows what is in force.",
    ],
};

const PROPOSALS: List = List {
    path: "/proposals",
    back: "Back to the proposals",
    removed: ["The proposal is dismissed", "The agent can propose the tool again."],
    absent: [
        "That proposal is no longer there",
        "It was dismissed already, or the tool was added.",
    ],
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
struct Outcome {
    frame: Frame,
    list: List,
    heading: &'static str,
    text: &'static str,
}

pub(crate) async fn rules(console: State, owner: Owner, uri: Uri) -> Result {
    let frame = console.frame(&owner, "access").await?;
    match RULES.outcome(&uri) {
        Some([heading, text]) => Ok(html(&Outcome { frame, list: RULES, heading, text })),
        None => Ok(html(&Rules { frame, rules: console.admin(ListRules {}).await? })),
    }
}

pub(crate) async fn proposals(console: State, owner: Owner, uri: Uri) -> Result {
    let frame = console.frame(&owner, "access").await?;
    if let Some([heading, text]) = PROPOSALS.outcome(&uri) {
        return Ok(html(&Outcome { frame, list: PROPOSALS, heading, text }));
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
    /// A row that has gone is no error: the first of two taps may have removed it.
    async fn remove(&self, console: &Console, request: impl Request) -> Result {
        let outcome = match console.hub.admin().send(request).await {
            Ok(_) => "removed",
            Err(hub::Error::Refused(_)) => "absent",
            Err(error) => return Err(error.into()),
        };
        Ok(Redirect::to(&format!("{}?row={outcome}", self.path)).into_response())
    }

    /// The heading and the text, if `uri` is where [`Self::remove`] leads.
    fn outcome(&self, uri: &Uri) -> Option<[&'static str; 2]> {
        match Fields::of(uri).get("row")? {
            "removed" => Some(self.removed),
            "absent" => Some(self.absent),
            _ => None,
        }
    }
}
