// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Who is signed in. A handler that takes an [`Owner`] or an [`Action`] runs for nobody else.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::HeaderMap;
use axum::http::header::COOKIE;
use axum::http::request::Parts;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use cookie::Cookie;
use hub::Hub;
use hub_api::{Session, SessionEnd};
use ring::digest::{SHA256, digest};

use crate::page::Fields;
use crate::{Console, Problem, Result, State, sign_in};

const SESSION_COOKIE: &str = "housekey";
/// Tells a browser's other tabs why they have no session.
const SIGNED_OUT_COOKIE: &str = "housekey-signed-out";
/// Over TLS, browsers bind a cookie whose name starts so to one host.
const SECURE_PREFIX: &str = "__Host-";

/// How long a cookie outlives its session, so that the form can say why that has ended.
const EXPLAINED_FOR: Duration = Duration::from_hours(30 * 24);

/// A request from a session whose token is still the owner's.
pub(crate) struct Owner(pub(super) Session);

/// A form that the owner sent from one of the console's own pages.
pub(crate) struct Action {
    pub(crate) fields: Fields,
}

/// A form from the owner's browser, perhaps from a page of an earlier session. It may be shown to
/// the owner, but carried out only as an [`Action`].
pub(crate) struct Unconfirmed {
    pub(crate) owner: Owner,
    pub(crate) fields: Fields,
}

/// Why a request has no session.
#[derive(Clone, Copy)]
pub(crate) enum Absence {
    NoCookie,
    SignedOut,
    Ended(SessionEnd),
}

impl Owner {
    /// Compares hashes, so that the time taken says nothing of the secret.
    pub(crate) fn is_named_by(&self, form_token: &str) -> bool {
        let hash = |text: &str| digest(&SHA256, text.as_bytes());
        hash(form_token).as_ref() == hash(&self.0.form_token).as_ref()
    }
}

impl Unconfirmed {
    /// Whether it is from a page of this very session.
    pub(crate) fn is_action(&self) -> bool {
        self.owner.is_named_by(self.fields.text("csrf"))
    }
}

impl Console {
    /// Opens a session if `token` is the owner's, and returns it with its `Set-Cookie` header.
    pub(crate) async fn open_session(
        &self,
        token: &str,
        is_secure: bool,
    ) -> Result<Option<(Owner, String)>> {
        let (lifetime, most) = (self.limits.session_lifetime, self.limits.sessions);
        let Some(cookie) = self.hub.open_session(token, lifetime, most).await? else {
            return Ok(None);
        };
        let header = set_cookie(SESSION_COOKIE, &cookie, lifetime + EXPLAINED_FOR, is_secure);
        Ok(self.hub.session(&cookie, lifetime)?.ok().map(|session| (Owner(session), header)))
    }

    /// Ends the sessions whose cookies a request has.
    pub(crate) async fn close_sessions(&self, headers: &HeaderMap) -> Result<()> {
        for cookie in cookies(headers, SESSION_COOKIE) {
            self.hub.close_session(&cookie).await?;
        }
        Ok(())
    }

    pub(crate) fn owner(&self, headers: &HeaderMap) -> Result<Result<Owner, Absence>> {
        let mut ended = None;
        for cookie in cookies(headers, SESSION_COOKIE) {
            match self.hub.session(&cookie, self.limits.session_lifetime)? {
                Ok(session) => return Ok(Ok(Owner(session))),
                Err(end) => ended = ended.or(Some(end)),
            }
        }
        Ok(Err(match ended {
            Some(end) => Absence::Ended(end),
            None if cookies(headers, SIGNED_OUT_COOKIE).is_empty() => Absence::NoCookie,
            None => Absence::SignedOut,
        }))
    }
}

/// Has the records of whatever a form changes name the token that its session was opened with.
pub(crate) async fn name_token(console: State, request: Request, next: Next) -> Response {
    let is_form = !request.method().is_safe();
    match is_form.then(|| console.owner(request.headers())) {
        Some(Ok(Ok(owner))) => Hub::acting_with(&owner.0.token.id, next.run(request)).await,
        _ => next.run(request).await,
    }
}

impl FromRequestParts<Arc<Console>> for Owner {
    type Rejection = Response;

    async fn from_request_parts(
        parts: &mut Parts,
        console: &Arc<Console>,
    ) -> Result<Self, Response> {
        let owner = console.owner(&parts.headers).map_err(Problem::into_response)?;
        owner.map_err(|absence| sign_in::ask_to_sign_in(parts, absence, &Fields::default()))
    }
}

impl FromRequest<Arc<Console>> for Unconfirmed {
    type Rejection = Response;

    async fn from_request(request: Request, console: &Arc<Console>) -> Result<Self, Response> {
        // The body comes first, so that a slow one cannot outlast its session.
        let (parts, body) = request.into_parts();
        let fields = Fields::read(body, console.limits).await.map_err(Problem::into_response)?;
        match console.owner(&parts.headers).map_err(Problem::into_response)? {
            Ok(owner) => Ok(Self { owner, fields }),
            Err(absence) => Err(sign_in::ask_to_sign_in(&parts, absence, &fields)),
        }
    }
}

impl FromRequest<Arc<Console>> for Action {
    type Rejection = Response;

    async fn from_request(request: Request, console: &Arc<Console>) -> Result<Self, Response> {
        let form = Unconfirmed::from_request(request, console).await?;
        if !form.is_action() {
            let why = "that page is older than your sign-in, so nothing was changed; reload it";
            return Err(Problem::forbidden(why).into_response());
        }
        Ok(Self { fields: form.fields })
    }
}

/// The `Set-Cookie` headers for a browser that has signed out.
pub(crate) fn signed_out_cookies(is_secure: bool) -> [String; 2] {
    [
        set_cookie(SESSION_COOKIE, "", Duration::ZERO, is_secure),
        set_cookie(SIGNED_OUT_COOKIE, "yes", EXPLAINED_FOR, is_secure),
    ]
}

/// The value of the cookie `name` in its secure form and in its plain one, where they were sent.
pub(crate) fn cookies(headers: &HeaderMap, name: &str) -> Vec<String> {
    let lines = headers.get_all(COOKIE).iter().map(|it| String::from_utf8_lossy(it.as_bytes()));
    let line = Vec::from_iter(lines).join(";");
    let value_of = |name: &str| {
        let mut all = Cookie::split_parse(line.as_str()).flatten();
        all.find(|cookie| cookie.name() == name).map(|cookie| cookie.value().to_owned())
    };
    [&format!("{SECURE_PREFIX}{name}"), name].into_iter().filter_map(value_of).collect()
}

fn set_cookie(name: &str, value: &str, lifetime: Duration, is_secure: bool) -> String {
    let (prefix, secure) = if is_secure { (SECURE_PREFIX, "; Secure") } else { ("", "") };
    let seconds = lifetime.as_secs();
    format!("{prefix}{name}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Strict{secure}")
}
