// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What the view of all accounts and the view of one have in common.

use hub_api::{AccessOverview, Gap};
use wording::count;

use super::search::Search;
use crate::Result;
use crate::page::{Fields, Frame};

/// A request for either view, and the hub's answer.
pub(super) struct Listing {
    pub(super) frame: Frame,
    pub(super) fields: Fields,
    /// Every account, to choose from.
    pub(super) accounts: Vec<String>,
    pub(super) overview: AccessOverview,
    pub(super) page_rows: usize,
}

/// The part of a list that is on this page.
pub(super) struct Part<T> {
    pub(super) items: Vec<T>,
    pub(super) total: usize,
    /// "155 tools", or "1 to 100 of 155 tools".
    pub(super) count: String,
    /// The link to the next part.
    pub(super) more: Option<String>,
}

/// A service of which the page may not tell all.
pub(super) struct Warning<'a> {
    pub(super) service: &'a str,
    /// Completes "the service ...".
    pub(super) text: &'static str,
    pub(super) is_starting: bool,
    /// Each account that has grants on it, and those.
    pub(super) holders: Vec<String>,
}

impl Listing {
    pub(super) fn search(&self) -> Search {
        Search::new(self.fields.text("find"))
    }

    /// The part of a list of `noun`s that starts where the query's `field` says.
    pub(super) fn part<T>(&self, all: Vec<T>, noun: &str, field: &str) -> Result<Part<T>> {
        let from = self.fields.parsed(field, str::parse::<usize>)?;
        // The list may have shrunk since the link was made.
        let from = from.filter(|from| *from < all.len()).unwrap_or_default();
        let (total, end) = (all.len(), all.len().min(from.saturating_add(self.page_rows)));
        let mut count = count(total, noun);
        if end - from < total {
            count = format!("{} to {end} of {count}", from + 1);
        }
        let more = (end < total).then(|| format!("{}#{noun}s", self.fields.link_with(field, end)));
        Ok(Part { items: all.into_iter().take(end).skip(from).collect(), total, count, more })
    }

    pub(super) fn warnings(&self) -> Vec<Warning<'_>> {
        let mut warnings = Vec::new();
        for (service, gap) in &self.overview.gaps {
            let mut holders = Vec::new();
            for held in &self.overview.accounts {
                let grants = held.grants.iter().filter(|it| it.service == *service);
                let grants = Vec::from_iter(grants.map(|it| it.grant.as_str())).join(", ");
                if !grants.is_empty() {
                    holders.push(format!("{} ({grants})", held.account));
                }
            }
            let text = match gap {
                Gap::Starting => "is still starting, so some of what it offers may be missing here",
                Gap::NeverUp => "has never been up, so what its grants cover is not known yet",
                Gap::Elsewhere => "is connected to another process, so only its tools are listed",
                Gap::Archived if holders.is_empty() => continue,
                Gap::Archived => "is archived, so its grants cover nothing for now",
                _ => "is down, so what it last offered is listed and cannot be used now",
            };
            // Elsewhere the table says who holds what.
            if !matches!(gap, Gap::Starting | Gap::NeverUp | Gap::Archived) {
                holders.clear();
            }
            warnings.push(Warning { service, text, is_starting: *gap == Gap::Starting, holders });
        }
        warnings
    }
}
