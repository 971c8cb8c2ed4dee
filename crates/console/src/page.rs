// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What all pages share: their frame, their errors, and the fields that they are sent.
//!
//! Templates escape HTML. Text from an agent or a service also goes through [`filters`], which
//! spell out the characters that could hide or reorder it.

use std::fmt::Display;

use askama::Template;
use axum::Extension;
use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::http::{StatusCode, Uri};
use axum::middleware::Next;
use axum::response::{Html, IntoResponse, Response};
use url::form_urlencoded;

use crate::session::Owner;
use crate::{Console, Limits};

pub(crate) type Result<T = Response, E = Problem> = std::result::Result<T, E>;

/// What surrounds a signed-in page.
pub(crate) struct Frame {
    pub(crate) csrf: String,
    /// The tab that the page is under.
    pub(crate) tab: &'static str,
    /// How many approvals are pending.
    pub(crate) waiting: usize,
}

impl Console {
    pub(crate) async fn frame(&self, owner: &Owner, tab: &'static str) -> Result<Frame> {
        Ok(Frame { csrf: owner.0.form_token.clone(), tab, waiting: self.pending().await?.len() })
    }
}

pub(crate) fn html(page: &impl Template) -> Response {
    match page.render() {
        Ok(text) => Html(text).into_response(),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    }
}

/// Why a request was not served.
#[derive(Clone, Template)]
#[template(path = "problem.html")]
pub(crate) struct Problem {
    status: StatusCode,
    message: String,
    /// Where its button leads, and what that page is called.
    back: (&'static str, &'static str),
}

impl Problem {
    pub(crate) fn new(status: StatusCode, message: impl Display) -> Self {
        Self { status, message: message.to_string(), back: ("/", "the approvals") }
    }

    pub(crate) fn bad_request(message: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub(crate) fn forbidden(message: &str) -> Self {
        Self::new(StatusCode::FORBIDDEN, message)
    }

    pub(crate) fn not_found(message: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }

    fn heading(&self) -> &'static str {
        match self.status {
            StatusCode::NOT_FOUND => "There is nothing here",
            StatusCode::FORBIDDEN => "That was not accepted",
            StatusCode::CONFLICT => "That cannot be done",
            status if status.is_client_error() => "That could not be read",
            _ => "The hub cannot do that just now",
        }
    }
}

impl From<hub::Error> for Problem {
    fn from(error: hub::Error) -> Self {
        let is_refusal = matches!(error, hub::Error::Refused(_));
        let status =
            if is_refusal { StatusCode::CONFLICT } else { StatusCode::SERVICE_UNAVAILABLE };
        Self::new(status, error)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let page = html(&self);
        (self.status, Extension(self), page).into_response()
    }
}

/// Has a [`Problem`] lead back to the page that it arose on, without the query that may have caused it.
pub(crate) async fn lead_back(request: Request, next: Next) -> Response {
    const PAGES: [(&str, &str); 6] = [
        ("/access", "the access"),
        ("/rules", "the learned rules"),
        ("/proposals", "the proposals"),
        ("/activity", "the activity"),
        ("/audit", "the audit trail"),
        ("/status", "the status"),
    ];
    let back = PAGES.into_iter().find(|(path, _)| *path == request.uri().path());
    let mut response = next.run(request).await;
    match response.extensions_mut().remove::<Problem>().zip(back) {
        Some((problem, back)) => Problem { back, ..problem }.into_response(),
        None => response,
    }
}

/// The fields of a form or a query. One that is left blank counts as absent.
#[derive(Clone, Default)]
pub(crate) struct Fields(Vec<(String, String)>);

impl Fields {
    pub(crate) fn of(uri: &Uri) -> Self {
        Self::parse(uri.query().unwrap_or_default().as_bytes())
    }

    pub(crate) async fn read(body: Body, limits: Limits) -> Result<Self> {
        match tokio::time::timeout(limits.form_wait, to_bytes(body, limits.form_bytes)).await {
            Ok(Ok(bytes)) => Ok(Self::parse(&bytes)),
            Ok(Err(_)) => Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "the form is too large")),
            Err(_) => Err(Problem::new(StatusCode::REQUEST_TIMEOUT, "the form came too slowly")),
        }
    }

    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        let found = self.0.iter().find(|(known, _)| known == name);
        found.map(|(_, value)| value.trim()).filter(|value| !value.is_empty())
    }

    /// Each value of a field that may be repeated, exactly as it was sent.
    pub(crate) fn all(&self, name: &str) -> Vec<String> {
        let found = self.0.iter().filter(|(known, _)| known == name);
        found.map(|(_, value)| value.clone()).collect()
    }

    pub(crate) fn text(&self, name: &str) -> &str {
        self.get(name).unwrap_or_default()
    }

    pub(crate) fn has(&self, name: &str, value: impl Display) -> bool {
        self.text(name) == value.to_string()
    }

    /// The field as `read` reads it. The error names the field.
    pub(crate) fn parsed<T, E: Display>(
        &self,
        name: &str,
        read: impl FnOnce(&str) -> Result<T, E>,
    ) -> Result<Option<T>> {
        let value = self.get(name).map(read).transpose();
        value.map_err(|error| Problem::bad_request(format!("the field `{name}` is wrong: {error}")))
    }

    /// Only the fields with these names.
    pub(crate) fn only(&self, names: &[&str]) -> Self {
        Self(self.0.iter().filter(|(name, _)| names.contains(&name.as_str())).cloned().collect())
    }

    pub(crate) fn pairs(&self) -> &[(String, String)] {
        &self.0
    }

    /// A link to the same page, with one field changed.
    pub(crate) fn link_with(&self, name: &str, value: impl Display) -> String {
        let others = self.0.iter().filter(|(known, value)| known != name && !value.is_empty());
        let mut query = form_urlencoded::Serializer::new(String::new());
        format!("?{}", query.extend_pairs(others).append_pair(name, &value.to_string()).finish())
    }

    fn parse(bytes: &[u8]) -> Self {
        Self(form_urlencoded::parse(bytes).into_owned().collect())
    }
}

pub(crate) mod filters {
    use std::fmt::Display;

    use authority::escape;

    /// Escapes one line of text from an agent or a service.
    #[askama::filter_fn]
    pub(crate) fn shown(text: impl Display, _: &dyn askama::Values) -> askama::Result<String> {
        Ok(escape(&text.to_string()).into_owned())
    }

    /// Escapes such text, and keeps its line breaks.
    #[askama::filter_fn]
    pub(crate) fn shown_lines(
        text: impl Display,
        _: &dyn askama::Values,
    ) -> askama::Result<String> {
        Ok(Vec::from_iter(text.to_string().split('\n').map(escape)).join("\n"))
    }
}
