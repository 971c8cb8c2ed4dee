// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What an HTTP response that is not a success means.

use http::header::CONTENT_TYPE;
use mcp_core::code::{INVALID_PARAMS, METHOD_NOT_FOUND, RESOURCE_NOT_FOUND};
use mcp_core::internal::check_density;
use serde_json::Value;
use url::Url;

use super::client::Response;
use super::{Challenge, net};
use crate::router::Router;
use crate::{Error, ErrorKind};

pub(super) fn is_event_stream(response: &Response) -> bool {
    let kind = response.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    kind.is_some_and(|kind| kind.trim_start().to_ascii_lowercase().starts_with("text/event-stream"))
}

/// The body is never quoted, only a JSON-RPC error in it: error pages repeat the request.
pub(super) async fn describe_refusal(response: Response, router: &Router) -> Error {
    let status = response.status;
    let answered = format!("{} answered {status}", net::origin(&response.url));
    let error = match status.as_u16() {
        401 | 403 => Error::new(ErrorKind::Unauthorized, answered)
            .with_challenge(Challenge::read(&response.headers)),
        300..=399 => Error::new(ErrorKind::Http, answered + &describe_redirect(&response)),
        _ => {
            let body = response.read_body(router.options.limits.message_bytes).await;
            let body = body.unwrap_or_default();
            let checked = check_density(&body, router.options.limits.parsed_bytes()).ok();
            let json = checked.and_then(|()| serde_json::from_slice::<Value>(&body).ok());
            let reply = json.and_then(|mut json| json.get_mut("error").map(Value::take));
            let error = match reply.filter(|reply| reply.get("code").is_some_and(Value::is_i64)) {
                Some(reply) => Error::from_reply(reply, &router.secrets),
                None => Error::new(ErrorKind::Http, answered).with_may_have_acted(true),
            };
            let is_about_request = matches!(
                error.code(),
                Some(METHOD_NOT_FOUND | INVALID_PARAMS | RESOURCE_NOT_FOUND)
            );
            // The specification says 404, but servers built on the SDK's examples say 400.
            let may_be_session = !is_about_request
                && (status == 404 || status == 400 && complains_of_session(&body));
            let may_have_acted = status.is_server_error() && error.may_have_acted();
            error.with_may_have_acted(may_have_acted).about_session(may_be_session)
        }
    };
    error.with_status(status.as_u16())
}

fn describe_redirect(response: &Response) -> String {
    let (url, target) = (&response.url, response.location());
    if let Some(target) = target.as_ref().filter(|target| target.origin() != url.origin()) {
        let origin = net::origin(target);
        return format!(", a redirect to another origin, {origin}, which is not followed");
    }
    let advice = target.and_then(|target| advise_on_path(url, &target));
    let advice = advice.as_deref().unwrap_or("use the server's final URL");
    format!(", a redirect that cannot be followed: {advice}")
}

/// How to get from `url` to `target`. Only the usual endings are quoted, since a path may hold a key.
fn advise_on_path(url: &Url, target: &Url) -> Option<String> {
    let (old, new) = (url.path(), target.path());
    let is_new_ending = |ending: &&str| new.ends_with(ending) && !old.ends_with(ending);
    if let Some(ending) = ["/mcp", "/mcp/", "/sse", "/sse/"].into_iter().find(is_new_ending) {
        Some(format!("end the URL's path with `{ending}`"))
    } else if new.strip_suffix('/') == Some(old) {
        Some("add `/` to the end of the URL's path".to_owned())
    } else if old.strip_suffix('/') == Some(new) {
        Some("remove the `/` at the end of the URL's path".to_owned())
    } else {
        None
    }
}

fn complains_of_session(body: &[u8]) -> bool {
    let text = String::from_utf8_lossy(body).to_ascii_lowercase();
    ["session id", "session not found", "invalid session", "unknown session", "not initialized"]
        .iter()
        .any(|phrase| text.contains(phrase))
}
