// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Who may do what: accounts against capabilities, learned rules, and proposals.

use std::collections::HashMap;

use askama::Template;
use axum::http::Uri;
use axum::response::{IntoResponse, Redirect};
use hub_api::request::{
    DismissProposal, GetState, ListProposals, ListRules, ListTools, RevokeRule,
};
use hub_api::{LearnedRule, StoredState, ToolInfo};
use wording::{Access, Proposed, brief, capability_group, terms_of, time};

use crate::exact::Exact;
use crate::page::{Fields, Frame, filters, html};
use crate::session::{Action, Owner};
use crate::{Result, State};

const DESCRIPTION_CHARS: usize = 100;

#[derive(Template)]
#[template(path = "access.html")]
struct Matrix {
    frame: Frame,
    fields: Fields,
    accounts: Vec<String>,
    rows: Vec<Row>,
    more: Option<String>,
}

struct Row {
    tool: ToolInfo,
    /// Its `scope.domain`, if it is the first of that group.
    heading: Option<String>,
    /// Each account, and how it holds the tool.
    cells: Vec<(String, &'static str)>,
    /// Each account's conditions, limits and learned rules for it, in words.
    conditions: Vec<(String, String)>,
}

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

pub(crate) async fn matrix(console: State, owner: Owner, uri: Uri) -> Result {
    let fields = Fields::of(&uri);
    let StoredState { state, .. } = console.admin(GetState {}).await?;
    let accounts = Vec::from_iter(state.accounts.into_keys());
    let mut columns = Vec::new();
    for account in accounts.iter().filter(|it| fields.get("account").is_none_or(|one| one == *it)) {
        let request = ListTools { account: Some(account.clone()), capability: None };
        let held = console.admin(request).await?;
        let held = held.into_iter().map(|tool| (tool.name.clone(), tool));
        columns.push((account, held.collect::<HashMap<_, _>>()));
    }

    let mut tools = console.admin(ListTools::default()).await?;
    let sought = fields.text("find").to_lowercase();
    tools
        .retain(|it| [&it.capability, &it.name].iter().any(|x| x.to_lowercase().contains(&sought)));
    let from: usize = fields.parsed("from", str::parse)?.unwrap_or_default();
    let page = console.limits.rows as usize;
    let more =
        (tools.len().saturating_sub(from) > page).then(|| fields.link_with("from", from + page));

    let mut last_group = String::new();
    let row = |tool: ToolInfo| {
        let group = capability_group(&tool);
        let is_first = std::mem::replace(&mut last_group, group.to_owned()) != group;
        let cells = columns.iter().map(|(account, held)| {
            let access = held.get(&tool.name).and_then(Access::to);
            (account.to_string(), access.map_or("none", Access::label))
        });
        let conditions = columns.iter().flat_map(|(account, held)| {
            let terms = held.get(&tool.name).map(terms_of).unwrap_or_default();
            terms.into_iter().map(|terms| (account.to_string(), terms))
        });
        let (cells, conditions) = (cells.collect(), conditions.collect());
        Row { heading: is_first.then(|| group.to_owned()), cells, conditions, tool }
    };
    let rows = tools.into_iter().skip(from).take(page).map(row).collect();
    Ok(html(&Matrix {
        frame: console.frame(&owner, "access").await?,
        fields,
        accounts,
        rows,
        more,
    }))
}

pub(crate) async fn rules(console: State, owner: Owner) -> Result {
    let rules = console.admin(ListRules {}).await?;
    Ok(html(&Rules { frame: console.frame(&owner, "access").await?, rules }))
}

pub(crate) async fn revoke_rule(console: State, Action { fields, .. }: Action) -> Result {
    console.admin(RevokeRule { id: fields.text("id").to_owned() }).await?;
    Ok(Redirect::to("/rules").into_response())
}

pub(crate) async fn proposals(console: State, owner: Owner) -> Result {
    let proposals = console.admin(ListProposals::default()).await?;
    let proposals = proposals.into_iter().map(Proposed::from).collect();
    Ok(html(&Proposals { frame: console.frame(&owner, "access").await?, proposals }))
}

pub(crate) async fn dismiss_proposal(console: State, Action { fields, .. }: Action) -> Result {
    let (service, name) = (fields.text("service").to_owned(), fields.text("name").to_owned());
    console.admin(DismissProposal { service, name }).await?;
    Ok(Redirect::to("/proposals").into_response())
}
