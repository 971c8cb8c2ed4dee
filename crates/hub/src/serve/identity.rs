// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! From a request's bearer token to who is calling.

use std::sync::Arc;

use http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use http::request::Parts;
use http::{HeaderMap, HeaderValue, StatusCode};
use mcp_transport_http::{Identify, Rejection};

use super::routes::Route;
use crate::base::Caller;
use crate::call::Core;
use crate::state::{KnownToken, Snapshot};

/// Lets in the tokens of accounts.
pub(super) struct Agents(pub(super) Arc<Core>);

/// Whoever may call admin tools over HTTP, and read the metrics.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Operator {
    pub(super) token_id: Arc<str>,
    /// Otherwise it is a monitor.
    pub(super) is_owner: bool,
}

/// The valid token that a request came with.
#[derive(Debug)]
pub(crate) struct Bearer {
    pub(crate) token: Arc<KnownToken>,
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
        let token = snapshot.use_token(&hash, &core.shared.store).cloned().ok_or_else(|| {
            let challenge = HeaderValue::from_static(r#"Bearer error="invalid_token""#);
            Rejection::unauthorized("the token is unknown, revoked or expired")
                .with_header(WWW_AUTHENTICATE, challenge)
        })?;
        Ok(Self { token, snapshot })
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
    let Bearer { token, snapshot } = Bearer::of(core, &request.headers)?;
    let account = token.about.account.as_deref();
    let account = account.ok_or_else(|| forbidden("this path takes an account's token"))?;
    let mut caller = Caller {
        token: Some(token.hash.clone()),
        token_id: Some(token.id.clone()),
        ..Caller::new(account)
    };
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
    if !token.about.owner && !token.about.monitor {
        return Err(forbidden("this path takes the owner's token, or a monitor's"));
    }
    Ok(Operator { token_id: token.id.clone(), is_owner: token.about.owner })
}

fn forbidden(message: &str) -> Rejection {
    Rejection::new(StatusCode::FORBIDDEN, message)
}
