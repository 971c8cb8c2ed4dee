// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The list of tokens.

use hub_api::Token;

use super::{headed_table, style};
use crate::time;

/// What `token list` prints.
pub fn tokens(tokens: &[Token]) -> String {
    let rows = tokens.iter().map(|token| {
        let holder = match (&token.account, &token.service) {
            (Some(account), _) => format!("account {account}"),
            (_, Some(service)) => format!("tunnel {service}"),
            _ if token.owner => "the owner".to_owned(),
            _ => "a monitor".to_owned(),
        };
        [
            style::accent(&token.id),
            style::plain(holder),
            style::plain(token.label.as_deref().unwrap_or("-")),
            style::plain(time::local(token.created_at)),
            // A token from before uses were noted may well have been used.
            style::plain(token.last_used_at.map_or_else(|| "not seen".to_owned(), time::relative)),
            style::plain(time::expiry(token.expires_at)),
        ]
    });
    headed_table(["ID", "FOR", "LABEL", "ISSUED", "LAST USED", "EXPIRES"], rows)
        .unwrap_or_else(|| "No tokens.".to_owned())
}
