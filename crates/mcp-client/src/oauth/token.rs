// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The token endpoint.

use std::time::{SystemTime, UNIX_EPOCH};

use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderValue};
use serde::{Deserialize, Serialize};
use url::form_urlencoded::{Serializer, byte_serialize};

use super::registration::Method;
use super::web::{Answer, GuardedClient};
use super::{Record, failure};
use crate::http::net;
use crate::secrets::Secrets;
use crate::{Error, ErrorKind};

/// A token is replaced this long before it expires, or in the last tenth of a shorter life.
const EARLY_MS: u64 = 60_000;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Tokens {
    pub(super) access: String,
    pub(super) refresh: Option<String>,
    /// When to replace the access token, in milliseconds since 1970.
    due_at: Option<u64>,
    /// When it ends, in the same unit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    expires_at: Option<u64>,
}

impl Tokens {
    /// Whether it is time to refresh. With nothing to refresh by, the server alone says when a
    /// token has ended.
    pub(super) fn are_due(&self) -> bool {
        self.refresh.is_some() && self.due_at.is_some_and(|due_at| due_at <= now_ms())
    }

    /// Whether the life that the access token was given is known to be over.
    pub(super) fn have_expired(&self) -> bool {
        self.expires_at.is_some_and(|expires_at| expires_at <= now_ms())
    }

    pub(super) fn are_short_lived(&self) -> bool {
        self.refresh.is_none() && self.expires_at.is_some()
    }

    /// Redeems a code or a refresh token. The error is [`ErrorKind::SignIn`] if the server refuses
    /// it for good.
    pub(super) async fn request(
        web: &GuardedClient,
        record: &Record,
        parameters: &[(&str, &str)],
    ) -> Result<Self, Error> {
        let (headers, body) = encode(record, parameters);
        let url = net::parse(&record.token_endpoint)?;
        let origin = net::origin(&url);
        let answer = web.post(&url, headers, "application/x-www-form-urlencoded", body).await;
        // The guard's refusal says nothing of the token, and the next lookup may be right again.
        let answer = answer.map_err(|error| error.with_kind(ErrorKind::Unreachable))?;
        if let Some(access) = answer.text("access_token").filter(|_| answer.status.is_success()) {
            return Self::read(access, &answer);
        }
        let mut secrets = Secrets::default();
        let sent =
            parameters.iter().filter(|(name, _)| *name != "grant_type").map(|(_, value)| *value);
        sent.chain(record.secrets()).for_each(|secret| secrets.add(secret));
        let message =
            format!("{origin} gave no token: {}", answer.refusal(|text| secrets.hide(text)));
        let is_final = match answer.text("error") {
            Some("temporarily_unavailable" | "server_error" | "slow_down") => false,
            Some(_) => matches!(answer.status.as_u16(), 200 | 400 | 401 | 403),
            None => matches!(answer.status.as_u16(), 400 | 401),
        };
        Err(if is_final { failure(message) } else { Error::new(ErrorKind::Unreachable, message) })
    }

    fn read(access: &str, answer: &Answer) -> Result<Self, Error> {
        let is_bearer =
            answer.text("token_type").is_none_or(|kind| kind.eq_ignore_ascii_case("bearer"));
        if !is_bearer || !access.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(failure("the authorization server's token is not a bearer token"));
        }
        let seconds = answer.json.get("expires_in");
        let seconds =
            seconds.and_then(|value| value.as_f64().or_else(|| value.as_str()?.parse().ok()));
        let life_ms =
            seconds.filter(|seconds| *seconds > 0.0).map(|seconds| (seconds * 1000.0) as u64);
        Ok(Self {
            access: access.to_owned(),
            refresh: answer.text("refresh_token").map(str::to_owned),
            due_at: life_ms.map(|life| now_ms().saturating_add(life - EARLY_MS.min(life / 10))),
            expires_at: life_ms.map(|life| now_ms().saturating_add(life)),
        })
    }
}

fn encode(record: &Record, parameters: &[(&str, &str)]) -> (HeaderMap, String) {
    let client = &record.client;
    let mut headers = HeaderMap::new();
    let mut form = Serializer::new(String::new());
    form.extend_pairs(parameters);
    if !record.omits_resource {
        form.append_pair("resource", &record.resource);
    }
    match (client.method, &client.secret) {
        (Method::Basic, Some(secret)) => {
            // RFC 6749, section 2.3.1: each half is form-encoded first.
            let pair =
                [&client.id, secret].map(|half| String::from_iter(byte_serialize(half.as_bytes())));
            let value =
                HeaderValue::try_from(format!("Basic {}", BASE64_STANDARD.encode(pair.join(":"))));
            headers.extend(value.map(|value| (AUTHORIZATION, value)));
        }
        (Method::Post, Some(secret)) => {
            form.append_pair("client_id", &client.id).append_pair("client_secret", secret);
        }
        _ => _ = form.append_pair("client_id", &client.id),
    }
    (headers, form.finish())
}

fn now_ms() -> u64 {
    let elapsed = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    u64::try_from(elapsed.as_millis()).unwrap_or(u64::MAX)
}
