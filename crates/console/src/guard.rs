// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What every request must pass, and what every response carries.

use axum::extract::Request;
use axum::http::header::{HOST, ORIGIN};
use axum::http::{HeaderMap, HeaderValue};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use crate::{Console, Problem, Result, State};

const HEADERS: [(&str, &str); 7] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
         connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    // Under `no-referrer`, browsers would hide the `Origin` of our own forms.
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
];

pub(crate) async fn protect(console: State, request: Request, next: Next) -> Response {
    let mut response = match check(&console, &request) {
        Ok(()) => next.run(request).await,
        Err(problem) => problem.into_response(),
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

fn check(console: &Console, request: &Request) -> Result<()> {
    // Only `Host` goes to the guard of the MCP routes. Its rule for `Origin` does not fit here:
    // it trusts every local port, and no proxy.
    let hosts = request.headers().get_all(HOST).iter().map(|host| (HOST, host.clone()));
    if console.hosts.check(request.uri(), &hosts.collect()).is_err() {
        return Err(Problem::forbidden(
            "the hub is not served under this name; `serve --allow-host NAME` adds one",
        ));
    }
    if request.method().is_safe() || is_same_origin(request.headers()) {
        return Ok(());
    }
    Err(Problem::forbidden("this request came from another site"))
}

/// A browser says where a request comes from. A request that does not say passes here, and still
/// needs the form's token to do more than sign out.
fn is_same_origin(headers: &HeaderMap) -> bool {
    let header = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    if let Some(site) = header("sec-fetch-site") {
        return site == "same-origin";
    }
    header(ORIGIN.as_str()).is_none_or(|origin| {
        let site = origin.strip_prefix("https://").or_else(|| origin.strip_prefix("http://"));
        let mut hosts = ["host", "x-forwarded-host"].into_iter().filter_map(header);
        site.is_some_and(|site| hosts.any(|host| host.eq_ignore_ascii_case(site)))
    })
}
