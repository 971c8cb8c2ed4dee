// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Signing in with the owner's token, and out again.

use askama::Template;
use axum::body::Body;
use axum::http::header::{ORIGIN, SET_COOKIE};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};

use crate::page::{Fields, html};
use crate::session::Action;
use crate::{Console, Result, State};

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignIn<'a> {
    next: &'a str,
    was_refused: bool,
}

pub(crate) async fn form(uri: Uri) -> Response {
    html(&SignIn { next: own_path(Fields::of(&uri).text("next")), was_refused: false })
}

/// The answer to a request without a session: the form, which then leads to what was asked for.
pub(crate) fn ask_to_sign_in(request: &Parts) -> Response {
    let asked_for = request.uri.path_and_query().map_or("/", |path| path.as_str());
    let form = html(&SignIn { next: own_path(asked_for), was_refused: false });
    let is_start_page = request.method.is_safe() && request.uri.path() == "/";
    if is_start_page { form } else { (StatusCode::UNAUTHORIZED, form).into_response() }
}

pub(crate) async fn sign_in(console: State, headers: HeaderMap, body: Body) -> Result {
    let fields = Fields::read(body, console.limits).await?;
    let (token, next) = (fields.text("token"), own_path(fields.text("next")));
    if !console.is_owner_token(token)? {
        let form = html(&SignIn { next, was_refused: true });
        return Ok((StatusCode::UNAUTHORIZED, form).into_response());
    }
    let cookie = console.sessions.open(token, is_secure(&console, &headers))?;
    Ok(([(SET_COOKIE, cookie)], Redirect::to(next)).into_response())
}

pub(crate) async fn sign_out(console: State, headers: HeaderMap, action: Action) -> Response {
    let cookie = console.sessions.close(&action.owner.0, is_secure(&console, &headers));
    ([(SET_COOKIE, cookie)], Redirect::to("/")).into_response()
}

/// Whether the browser uses TLS. A proxy on the same machine needs no `--behind-proxy`, so then
/// only the browser's `Origin` shows it.
fn is_secure(console: &Console, headers: &HeaderMap) -> bool {
    console.has_tls || headers.get(ORIGIN).is_some_and(|it| it.as_bytes().starts_with(b"https:"))
}

/// `path` if it leads to a page here, and not to another site.
fn own_path(path: &str) -> &str {
    let is_own = path.starts_with('/')
        && !["//", "/sign-", "/live/"].iter().any(|start| path.starts_with(start))
        && path.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    if is_own { path } else { "/" }
}
