// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Why an HTTP request has no response, in words that leave out its URL.

use std::error::Error as StdError;

use hyper_util::client::legacy;
use mcp_catalog::internal::{causes, with_causes};
use url::Url;

use super::net;
use crate::{Error, ErrorKind};

pub(super) type BoxError = Box<dyn StdError + Send + Sync>;

/// Why an HTTP request has no response.
#[derive(Debug)]
pub struct Failure {
    /// Whether the server may have seen the request.
    pub was_sent: bool,
    /// The reason. It holds no URL's path or query.
    pub cause: String,
}

impl Failure {
    pub(super) fn unsent(error: &(dyn StdError + 'static)) -> Self {
        Self { was_sent: false, cause: with_causes(error) }
    }

    /// Keeps all that the host's own client says. Of hyper's errors, which only repeat each other,
    /// it keeps the innermost.
    pub(super) fn new(error: &(dyn StdError + 'static), url: &Url) -> Self {
        let chain: Vec<_> = causes(error).collect();
        let hypers =
            chain.iter().position(|it| it.is::<legacy::Error>() || it.is::<hyper::Error>());
        let (outer, inner) = chain.split_at(hypers.unwrap_or(chain.len()));
        let mut words: Vec<_> = outer.iter().map(|it| without_url(it.to_string(), url)).collect();
        words.extend(inner.last().map(ToString::to_string));
        let never_connected =
            inner.iter().any(|error| error.downcast_ref().is_some_and(legacy::Error::is_connect));
        Self { was_sent: !never_connected, cause: words.join(": ") }
    }

    pub(crate) fn into_error(self, url: &Url) -> Error {
        let (origin, cause) = (net::origin(url), self.cause);
        if self.was_sent {
            Error::disconnected(format!("the connection to {origin} broke: {cause}"))
                .with_may_have_acted(true)
        } else {
            Error::new(ErrorKind::Unreachable, format!("cannot reach {origin}: {cause}"))
        }
    }
}

/// Leaves only the origin of `url` in `text`.
fn without_url(text: String, url: &Url) -> String {
    let mut text = text.replace(url.as_str(), &net::origin(url));
    for part in [url.path(), url.query().unwrap_or_default()] {
        if part.len() > "/".len() {
            text = text.replace(part, "***");
        }
    }
    text
}
