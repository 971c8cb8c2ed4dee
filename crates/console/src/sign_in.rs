// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Signing in with the owner's token, and out again.

use askama::Template;
use axum::body::Body;
use axum::http::header::{ORIGIN, SET_COOKIE};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use hub_api::SessionEnd;

use crate::draft::Draft;
use crate::page::{Fields, html};
use crate::session::{Absence, signed_out_cookies};
use crate::{Console, Result, State};

#[derive(Template, Default)]
#[template(path = "sign_in.html")]
struct SignIn<'a> {
    next: &'a str,
    /// Why the browser is not signed in any more.
    why: Option<&'static str>,
    /// Whether this is the answer to another form, which was therefore not carried out.
    is_instead_of_action: bool,
    draft: Draft,
    was_refused: bool,
}

pub(crate) async fn form(console: State, headers: HeaderMap, uri: Uri) -> Result {
    let (fields, why) = (Fields::of(&uri), console.owner(&headers)?.err().and_then(explain));
    Ok(html(&SignIn { next: own_path(fields.text("next")), why, ..SignIn::default() }))
}

/// The answer to a request without a session: the form, which then leads to what was asked for.
/// It keeps a decision that is among the fields that were `sent`.
pub(crate) fn ask_to_sign_in(request: &Parts, absence: Absence, sent: &Fields) -> Response {
    let asked_for = request.uri.path_and_query().map_or("/", |path| path.as_str());
    let form = html(&SignIn {
        next: own_path(asked_for),
        why: explain(absence),
        is_instead_of_action: !request.method.is_safe(),
        draft: Draft::of(sent),
        was_refused: false,
    });
    let is_start_page = request.method.is_safe() && request.uri.path() == "/";
    if is_start_page { form } else { (StatusCode::UNAUTHORIZED, form).into_response() }
}

pub(crate) async fn sign_in(console: State, headers: HeaderMap, body: Body) -> Result {
    let fields = Fields::read(body, console.limits).await?;
    let (next, draft) = (own_path(fields.text("next")), Draft::of(&fields));
    let opened = console.open_session(fields.text("token"), is_secure(&console, &headers)).await?;
    let Some((owner, cookie)) = opened else {
        let form = html(&SignIn { next, draft, was_refused: true, ..SignIn::default() });
        return Ok((StatusCode::UNAUTHORIZED, form).into_response());
    };
    // The browser is about to lose the cookie, and could then never sign that session out.
    console.close_sessions(&headers).await?;
    if draft.button().is_some() {
        console.drafts.keep(&owner, next, draft);
    }
    Ok(([(SET_COOKIE, cookie)], Redirect::to(next)).into_response())
}

/// It needs no form token, so that a tab from an earlier session can sign out too. The guard keeps
/// other sites from it.
pub(crate) async fn sign_out(console: State, headers: HeaderMap) -> Result {
    console.close_sessions(&headers).await?;
    let cookies = signed_out_cookies(is_secure(&console, &headers)).map(|it| (SET_COOKIE, it));
    Ok((AppendHeaders(cookies), Redirect::to("/")).into_response())
}

fn explain(absence: Absence) -> Option<&'static str> {
    Some(match absence {
        Absence::NoCookie => return None,
        Absence::SignedOut => "You have signed out.",
        Absence::Ended(SessionEnd::TooOld) => "Your sign-in was too old, and has ended.",
        Absence::Ended(SessionEnd::TokenRevoked) => {
            "The token that you signed in with has been revoked. You need another one."
        }
        Absence::Ended(SessionEnd::TokenExpired) => {
            "The token that you signed in with has expired. You need another one."
        }
        Absence::Ended(SessionEnd::Unknown) => {
            "The hub no longer has your sign-in. Newer ones may have taken its place."
        }
    })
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
