// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Values in the file that a stored secret of the same name takes the place of.

use authority::Problem;
use house_tools::env;

use crate::{Kind, ProxySettings, Service};

impl Service {
    /// A problem for each variable or header that would be sent as one of the `stored` secrets, and
    /// not as it is written. It is an error, unless the service has that value in `current` already.
    pub fn overridden_by(&self, stored: &[String], current: Option<&Self>) -> Vec<Problem> {
        if current.is_some_and(|current| self.wipes_credentials_of(current)) {
            return Vec::new();
        }
        let known = current.map(|current| losers(&current.kind, stored)).unwrap_or_default();
        let mut problems = Vec::new();
        for loser in losers(&self.kind, stored) {
            let (slug, secret) = (&self.slug, loser.secret);
            let message = format!("the stored secret `{secret}` is used in place of this value");
            let problem = if known.contains(&loser) {
                Problem::warning(message)
            } else {
                Problem::error(message)
            };
            let help = format!("run `housekey secret delete {slug} {secret}`, or remove the value");
            problems.push(problem.help(help).at(loser.path));
        }
        problems
    }
}

impl ProxySettings {
    /// Whether `endpoint` or `headers` refers to this secret. Any other is a header of its own.
    pub fn refers_to(&self, secret: &str) -> bool {
        let texts = self.headers.values().chain([&self.endpoint]);
        texts.flat_map(|text| env::names(text)).any(|name| name == secret)
    }
}

#[derive(PartialEq)]
struct Loser<'a> {
    path: [&'a str; 2],
    value: &'a str,
    secret: &'a str,
}

/// In a `process` service the file's value wins, so it has none.
fn losers<'a>(kind: &'a Kind, stored: &'a [String]) -> Vec<Loser<'a>> {
    let mut losers = Vec::new();
    for secret in stored {
        match kind {
            Kind::Stdio(stdio) => {
                let Some(value) = stdio.env.get(secret) else { continue };
                let is_the_secret = env::references(value).eq([value.as_str()])
                    && env::names(value).eq([secret.as_str()]);
                if !is_the_secret {
                    losers.push(Loser { path: ["env", secret], value, secret });
                }
            }
            Kind::Proxy(proxy) if !proxy.refers_to(secret) => {
                for (name, value) in &proxy.headers {
                    if name.eq_ignore_ascii_case(secret) {
                        losers.push(Loser { path: ["headers", name], value, secret });
                    }
                }
            }
            _ => {}
        }
    }
    losers
}
