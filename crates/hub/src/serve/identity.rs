// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! From a request's bearer token to who is calling.

use std::sync::Arc;

use http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use http::request::Parts;
use http::{HeaderMap, HeaderValue, StatusCode};
use hub_api::Token;
use mcp_transport_http::{Identify, Rejection};

use super::routes::Route;
use crate::base::Caller;
use crate::call::Core;
use crate::state::Snapshot;

/// Lets in the tokens of accounts.
pub(super) struct Agents(pub(super) Arc<Core>);

/// Whoever calls the admin tools over HTTP.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Operator {
    pub(super) token_id: Arc<str>,
}

/// The valid token that a request came with.
#[derive(Debug)]
pub(crate) struct Bearer {
    /// Look it up in a later snapshot to see whether it has been revoked.
    pub(crate) hash: Arc<str>,
    pub(crate) token: Token,
    pub(crate) snapshot: Arc<Snapshot>,
}

impl Bearer {
    pub(crate) fn of(core: &Core, headers: &HeaderMap) -> Result<Self, Rejection> {
        let mut values = headers.get_all(AUTHORIZATION).iter();
        let only = values.next().filter(|_| values.next().is_none());
        let token = only
            .and_then(|value| value.to_str().ok()?.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .map(|(_, token)| token.trim())
            .ok_or_else(|| {
                Rejection::unauthorized("send one `Authorization: Bearer TOKEN` header")
            })?;
        let snapshot = core.snapshot().map_err(|error| {
            tracing::error!(%error, "cannot check a token");
            Rejection::unavailable("the hub cannot read its store")
        })?;
        let hash = hub_store::hash_token(token);
        let token = snapshot.token(&hash).cloned().ok_or_else(|| {
            let challenge = HeaderValue::from_static(r#"Bearer error="invalid_token""#);
            Rejection::unauthorized("the token is unknown, revoked or expired")
                .with_header(WWW_AUTHENTICATE, challenge)
        })?;
        Ok(Self { hash: hash.into(), token, snapshot })
    }
}

impl Identify<Caller> for Agents {
    async fn identify(&self, request: &Parts) -> Result<Caller, Rejection> {
        agent(&self.0, request)
    }

    /// An account gains no larger share by holding more tokens.
    fn group<'a>(&self, caller: &'a Caller) -> Option<&'a str> {
        Some(caller.account())
    }
}

fn agent(core: &Core, request: &Parts) -> Result<Caller, Rejection> {
    let Bearer { hash, token, snapshot } = Bearer::of(core, &request.headers)?;
    let account = token.account.ok_or_else(|| forbidden("this path takes an account's token"))?;
    let mut caller =
        Caller { token: Some(hash), token_id: Some(token.id.into()), ..Caller::new(&account) };
    if let Route::Service(slug) = Route::of(request.uri.path()) {
        // One that the account holds nothing on answers exactly like one that does not exist.
        if snapshot.grants(&caller, slug).is_empty() {
            return Err(Rejection::new(StatusCode::NOT_FOUND, "there is no such service"));
        }
        caller.service = Some(slug.into());
    }
    Ok(caller)
}

pub(super) fn operator(core: &Core, request: &Parts) -> Result<Operator, Rejection> {
    let Bearer { token, .. } = Bearer::of(core, &request.headers)?;
    if !token.owner {
        return Err(forbidden("this path takes the owner's token"));
    }
    Ok(Operator { token_id: token.id.into() })
}

fn forbidden(message: &str) -> Rejection {
    Rejection::new(StatusCode::FORBIDDEN, message)
}
