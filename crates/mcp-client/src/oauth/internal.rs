// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What only the hub needs of a sign-in. The crate exports it under `internal`.

pub use super::choices::Remedy;
use super::token::Tokens;
use super::{OAuth, Record, SignIn};

/// Like [`OAuth::with_client`], with the secret that the store remembers for this client at this
/// issuer, if any.
pub fn with_client_id(oauth: OAuth, id: &str) -> OAuth {
    OAuth { keeps_secret: true, ..oauth.with_client(id, None) }
}

/// Of the scopes that the server wants, asks only for those that `may_ask` accepts. If it accepts
/// none of them, all are asked for. It has no effect after [`OAuth::with_scopes`].
pub fn with_scope_filter(mut oauth: OAuth, may_ask: fn(&str) -> bool) -> OAuth {
    oauth.choices.scope_filter = Some(may_ask);
    oauth
}

/// Ends each error that has a [`Remedy`] with what `advice` says of it, such as the name of the
/// program's own setting.
pub fn with_advice(mut oauth: OAuth, advice: fn(Remedy<'_>) -> Option<String>) -> OAuth {
    oauth.choices.advice = Some(advice);
    oauth
}

/// Whether `oauth` can still use `record`: its token is valid or can be refreshed, and it has no
/// more scopes than are [chosen](OAuth::with_scopes). Only the server knows whether it was revoked.
pub fn can_use(oauth: &OAuth, record: &Record) -> bool {
    let tokens = record.tokens.as_ref();
    tokens.is_some_and(|tokens| tokens.refresh.is_some() || !tokens.have_expired())
        && !oauth.choices.is_exceeded_by(record)
}

/// Whether the sign-in ends with its access token, which expires and cannot be refreshed.
pub fn is_short_lived(record: &Record) -> bool {
    record.tokens.as_ref().is_some_and(Tokens::are_short_lived)
}

/// The scopes that the server wants, and that [the filter](with_scope_filter) left out.
pub fn withheld_scopes(sign_in: &SignIn) -> impl Iterator<Item = &str> {
    sign_in.withheld.iter().map(String::as_str)
}
