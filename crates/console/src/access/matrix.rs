// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Every tool against every account.

use std::collections::HashMap;

use askama::Template;
use wording::Access;

use super::listing::{Listing, Part};
use super::row::{Row, Rows};
use crate::Result;
use crate::exact::Exact;
use crate::page::{Fields, Frame, filters, html};

/// How many columns fit across the page with a word in each cell, and how many with a mark.
const WORD_COLUMNS: usize = 8;
const MARK_COLUMNS: usize = 22;
/// A longer name would make the row of names, which stays in view, too tall.
const COLUMN_NAME_CHARS: usize = 26;

#[derive(Template)]
#[template(path = "access.html")]
struct Matrix<'a> {
    frame: &'a Frame,
    fields: &'a Fields,
    listing: &'a Listing,
    /// `words`, `marks` or `lists`. In a narrow window the style sheet shows lists whatever it is.
    layout: &'static str,
    tools: Part<Row<'a>>,
}

pub(super) fn page(listing: Listing) -> Result {
    let Listing { frame, fields, overview, accounts, .. } = &listing;
    let columns = Vec::from_iter(overview.accounts.iter().map(|held| {
        let by_name: HashMap<_, _> = held.tools.iter().map(|tool| (&tool.name, tool)).collect();
        (held.account.as_str(), by_name)
    }));
    let rows = Rows { overview, search: &listing.search() };
    let found = overview.tools.iter().filter_map(|tool| {
        let held = columns.iter().map(|(account, held)| (*account, held.get(&tool.name).copied()));
        rows.for_all(tool, held)
    });
    let layout = match columns.len() {
        _ if accounts.iter().any(|name| name.len() > COLUMN_NAME_CHARS) => "lists",
        many if many > MARK_COLUMNS => "lists",
        many if many > WORD_COLUMNS => "marks",
        _ => "words",
    };
    let tools = listing.part(found.collect(), "tool", "from")?;
    Ok(html(&Matrix { frame, fields, listing: &listing, layout, tools }))
}
