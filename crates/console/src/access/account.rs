// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! All that one account holds, and nothing else.

use askama::Template;
use hub_api::request::ListRules;
use hub_api::{GrantInfo, ItemInfo, LearnedRule};

use super::listing::{Listing, Part};
use super::row::{Row, Rows, short_description};
use crate::exact::Exact;
use crate::page::{Fields, Frame, filters, html};
use crate::{Console, Problem, Result};

#[derive(Template)]
#[template(path = "account.html")]
struct Account<'a> {
    frame: &'a Frame,
    fields: &'a Fields,
    listing: &'a Listing,
    name: &'a str,
    tools: Part<Row<'a>>,
    prompts: Part<ItemInfo>,
    resources: Part<ItemInfo>,
    rules: Part<LearnedRule>,
    grants: Part<&'a GrantInfo>,
}

pub(super) async fn page(console: &Console, listing: Listing) -> Result {
    let mut rules = console.admin(ListRules {}).await?;
    let Listing { frame, fields, overview, .. } = &listing;
    let held = overview.accounts.first();
    let held = held.ok_or_else(|| Problem::not_found("there is no such account"))?;
    let (name, search) = (held.account.as_str(), listing.search());

    let rows = Rows { overview, search: &search };
    let tools = held.tools.iter().filter_map(|tool| rows.for_one(name, tool));
    let found = |items: &[ItemInfo]| {
        let mut items = items.to_vec();
        items.retain_mut(|item| {
            item.description = item.description.as_deref().map(short_description);
            search.finds(&[&item.name, &item.service, item.description.as_deref().unwrap_or("")])
        });
        items
    };
    rules.retain(|rule| rule.account == name && search.finds(&[&rule.rule, &rule.service]));
    let grants =
        held.grants.iter().filter(|it| search.finds(&[&it.service, &it.grant, &it.covers]));
    Ok(html(&Account {
        frame,
        fields,
        listing: &listing,
        name,
        tools: listing.part(tools.collect(), "tool", "from")?,
        prompts: listing.part(found(&held.prompts), "prompt", "prompts-from")?,
        resources: listing.part(found(&held.resources), "resource", "resources-from")?,
        rules: listing.part(rules, "rule", "rules-from")?,
        grants: listing.part(grants.collect(), "grant", "grants-from")?,
    }))
}
