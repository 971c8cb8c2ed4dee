// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Who may do what: accounts against tools, all that one account holds, learned rules and proposals.

mod account;
mod listing;
mod matrix;
mod note;
mod removal;
mod row;
mod search;

use axum::http::Uri;
use hub_api::request::{GetState, ListAccess};

use self::listing::Listing;
pub(crate) use self::removal::{dismiss_proposal, proposals, revoke_rule, rules};
use crate::page::Fields;
use crate::session::Owner;
use crate::{Result, State};

/// Everybody's access, or that of the account which the query names.
pub(crate) async fn overview(console: State, owner: Owner, uri: Uri) -> Result {
    let fields = Fields::of(&uri);
    let account = fields.get("account").map(str::to_owned);
    let overview = console.admin(ListAccess { account }).await?;
    let listing = Listing {
        accounts: console.admin(GetState {}).await?.state.accounts.into_keys().collect(),
        frame: console.frame(&owner, "access").await?,
        page_rows: console.limits.rows as usize,
        fields,
        overview,
    };
    match listing.fields.get("account") {
        Some(_) => account::page(&console, listing).await,
        None => matrix::page(listing),
    }
}
