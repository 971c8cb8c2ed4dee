// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Who is signed in. A handler that takes an [`Owner`] or an [`Action`] runs for nobody else.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::header::COOKIE;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use cookie::Cookie;
use hub::{Clock, Hub};
use hub_api::Time;
use ring::digest::{SHA256, digest};
use ring::rand::SystemRandom;

use crate::page::Fields;
use crate::{Console, Limits, Problem, Result, State, sign_in};

/// The cookie's name over plain HTTP, and over TLS, where browsers bind the prefix to one host.
const PLAIN_COOKIE: &str = "housekey";
const SECURE_COOKIE: &str = "__Host-housekey";

/// The open sessions, oldest first. They are kept in memory alone.
pub(crate) struct Sessions {
    open: Mutex<VecDeque<Arc<Session>>>,
    limits: Limits,
    clock: Clock,
}

pub(crate) struct Session {
    cookie: String,
    /// What the session's forms must carry.
    pub(crate) csrf: String,
    /// Checked on every request, so that the session ends with it.
    token: String,
    ends_at: Time,
}

/// A request from a session whose token is still the owner's.
pub(crate) struct Owner(pub(super) Arc<Session>);

/// A form that the owner sent from one of the console's own pages.
pub(crate) struct Action {
    pub(crate) owner: Owner,
    pub(crate) fields: Fields,
}

impl Sessions {
    pub(crate) fn new(limits: Limits, clock: Clock) -> Self {
        Self { open: Mutex::default(), limits, clock }
    }

    /// Opens a session for the owner's `token`, and returns its `Set-Cookie` header.
    pub(crate) fn open(&self, token: &str, is_secure: bool) -> Result<String> {
        let lifetime = self.limits.session_lifetime;
        let ends_at = self.clock.now().plus(lifetime);
        let session = Session { cookie: random()?, csrf: random()?, token: token.into(), ends_at };
        let header = set_cookie(&session.cookie, lifetime.as_secs(), is_secure);
        let mut open = self.lock();
        if open.len() >= self.limits.sessions {
            open.pop_front();
        }
        open.push_back(Arc::new(session));
        Ok(header)
    }

    /// Ends a session, and returns the `Set-Cookie` header that removes its cookie.
    pub(crate) fn close(&self, session: &Arc<Session>, is_secure: bool) -> String {
        self.lock().retain(|other| !Arc::ptr_eq(other, session));
        set_cookie("", 0, is_secure)
    }

    fn find(&self, headers: &HeaderMap) -> Option<Arc<Session>> {
        let lines = headers.get_all(COOKIE).iter().map(|it| String::from_utf8_lossy(it.as_bytes()));
        let cookies = Vec::from_iter(lines).join(";");
        let value_of = |name: &str| {
            let mut all = Cookie::split_parse(cookies.as_str()).flatten();
            all.find(|cookie| cookie.name() == name).map(|cookie| cookie.value().to_owned())
        };
        let sent = [SECURE_COOKIE, PLAIN_COOKIE].map(value_of);
        let mut open = self.lock();
        open.retain(|session| self.clock.now() < session.ends_at);
        let is_sent = |it: &&Arc<Session>| sent.iter().flatten().any(|v| is_same(v, &it.cookie));
        open.iter().find(is_sent).cloned()
    }

    fn lock(&self) -> MutexGuard<'_, VecDeque<Arc<Session>>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Console {
    pub(crate) fn is_owner_token(&self, token: &str) -> Result<bool> {
        Ok(self.hub.authenticate(token)?.is_some_and(|token| token.owner))
    }
}

/// Has the records of whatever a form changes name the token that its session was opened with.
pub(crate) async fn name_token(console: State, request: Request, next: Next) -> Response {
    let is_form = !request.method().is_safe();
    let session = is_form.then(|| console.sessions.find(request.headers())).flatten();
    match session.and_then(|session| console.hub.authenticate(&session.token).ok()?) {
        Some(token) => Hub::acting_with(&token.id, next.run(request)).await,
        None => next.run(request).await,
    }
}

impl FromRequestParts<Arc<Console>> for Owner {
    type Rejection = Response;

    async fn from_request_parts(
        parts: &mut Parts,
        console: &Arc<Console>,
    ) -> Result<Self, Response> {
        let session = console.sessions.find(&parts.headers);
        match session.map(|session| (console.is_owner_token(&session.token), session)) {
            Some((Ok(true), session)) => Ok(Self(session)),
            Some((Err(problem), _)) => Err(problem.into_response()),
            Some((Ok(false), _)) | None => Err(sign_in::ask_to_sign_in(parts)),
        }
    }
}

impl FromRequest<Arc<Console>> for Action {
    type Rejection = Response;

    async fn from_request(request: Request, console: &Arc<Console>) -> Result<Self, Response> {
        // The body comes first, so that a slow one cannot outlast its session.
        let (mut parts, body) = request.into_parts();
        let fields = Fields::read(body, console.limits).await.map_err(Problem::into_response)?;
        let owner = Owner::from_request_parts(&mut parts, console).await?;
        if !is_same(fields.text("csrf"), &owner.0.csrf) {
            let problem = Problem::forbidden("this form is not from your session; reload the page");
            return Err(problem.into_response());
        }
        Ok(Self { owner, fields })
    }
}

fn set_cookie(value: &str, seconds: u64, is_secure: bool) -> String {
    let (name, secure) = if is_secure { (SECURE_COOKIE, "; Secure") } else { (PLAIN_COOKIE, "") };
    format!("{name}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Strict{secure}")
}

/// Compares hashes, so that the time taken says nothing of the secret.
fn is_same(sent: &str, secret: &str) -> bool {
    digest(&SHA256, sent.as_bytes()).as_ref() == digest(&SHA256, secret.as_bytes()).as_ref()
}

fn random() -> Result<String> {
    let bytes = ring::rand::generate::<[u8; 32]>(&SystemRandom::new()).map_err(|_| {
        Problem::new(StatusCode::INTERNAL_SERVER_ERROR, "the system gave no random numbers")
    })?;
    Ok(BASE64.encode(bytes.expose()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_ends_with_its_lifetime() {
        let (limits, clock) = (Limits::default(), Clock::default());
        let sessions = Sessions::new(limits, clock.clone());
        let Ok(set_cookie) = sessions.open("token", false) else { panic!("no session") };
        let cookie = set_cookie.split(';').next().unwrap().parse().unwrap();
        let headers = HeaderMap::from_iter([(COOKIE, cookie)]);

        clock.advance(limits.session_lifetime / 2);
        assert!(sessions.find(&headers).is_some());
        clock.advance(limits.session_lifetime / 2);
        assert!(sessions.find(&headers).is_none());
    }
}
