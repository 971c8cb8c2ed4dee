// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Looks for a metadata document, and tells one that is absent from one that cannot be had.

use url::Url;

use super::failure;
use super::web::{Answer, GuardedClient};
use crate::Error;
use crate::http::net;

pub(super) enum Lookup {
    Found(Answer),
    Absent,
    /// There may be one, so nothing must be guessed in its place.
    Failed(Error),
}

impl Lookup {
    /// The first of `urls` that has a JSON document with `key`.
    pub(super) async fn run(
        web: &GuardedClient,
        mut urls: Vec<Url>,
        key: &str,
    ) -> Result<Self, Error> {
        urls.dedup();
        let mut problem = None;
        for url in urls {
            let origin = net::origin(&url);
            let answer = web.get(url).await?;
            let status = answer.status;
            if status.is_success() && answer.text(key).is_some() {
                return Ok(Self::Found(answer));
            }
            if matches!(status.as_u16(), 408 | 429 | 500 | 502..) {
                problem.get_or_insert(format!("{origin} answered {status} for its OAuth metadata"));
            } else if status.is_success() && is_metadata(&answer) {
                problem.get_or_insert(format!("the OAuth metadata of {origin} has no `{key}`"));
            }
        }
        Ok(problem.map_or(Self::Absent, |problem| Self::Failed(failure(problem))))
    }
}

/// Some servers answer every path with success.
fn is_metadata(answer: &Answer) -> bool {
    ["authorization_servers", "token_endpoint"].iter().any(|key| answer.json.get(key).is_some())
}
